r"""In env, compose, CNI, YAML, JSON and unit files, the output of each `{{ }}` reaches the reader as it is.

- A value that arrives without help is written as Jinja prints it, so `port: {{ port }}` is a number.
- One that the reader would alter is quoted. The template's own `${NAME}` is still expanded.
- One that may be meant as syntax is refused. End the expression with `| safe` if it is syntax, and with the filter in
  this table if it is text.

| In | May be meant as syntax | Filter |
|---|---|---|
| any format | a whole value in quotes; `\\`, `\"`, `\n` or `\u00e9` within the template's double quotes | |
| env files | `${NAME}`, `$NAME` in capitals at the start of a word, `$(command)`, `$$` | `env_quote` |
| compose files | the same; `[a, b]` or `{a: b}`, but not as a variable or a command's word | `compose_quote` |
| YAML | outside quotes: `0644`, `1e3`, `yes`, `null`, `[a, b]`, `{a: b}`, `!tag value`, `*anchor` | `tojson` |
| JSON, CNI | outside quotes: `0644`, the text `True`, a value followed by further keys | `tojson` |
| units | `%i`, `%%`; in a command also `${NAME}` and `$$` | `env_quote` |

Our two filters also work in a file of any other kind. `env_quote`, or `env_quote(["shell", "systemd"])`, gives what to
put after the `=`. `compose_quote` gives a value, list or map on one line.

### Where a value stands

Values are followed through loops, macros, blocks, includes and `join`.

- Text that a filter has quoted is not quoted twice. If that was not enough, as JSON is not for `$`, the filter's input
  arrives.
- A list or map in YAML or JSON stays structure, and its strings arrive as they are. As a variable or label of Compose,
  it arrives as text.
- Whole lines, as in `{{ logging | indent(4) }}`, count as the template's own text. They are refused if the reader would
  expand or cut some of them, or if an expression such as `name ~ "=" ~ value` built them from values that need quotes.
- In a unit's setting other than `Environment` and a command, a value with a newline or a specifier is refused.
- A value in a comment stays in the comment. One that needs quotes is refused as a variable's name, and within the
  template's `${NAME:-...}`.

### In a command

Compose splits a `command` or `entrypoint` that is not a list into words, as systemd does `ExecStart`.

- A value in quotes or joined to a word, as in `--password={{ password }}`, arrives as one word.
- One that stands alone is a list of words, as `{{ options }}` must be.
- After an option, one that does not start with `-` is kept as one word. It is refused if it is only plain words such as
  `a b`, or if it is empty. An empty `join` is no words, and so is an empty variable whose name ends in `args`, `opts`,
  `options`, `flags` or `params`.
- In the script of `sh -c` or of a health check, a value that the shell would alter is refused, unless it stands where a
  command begins. Put it in the shell's single quotes, or pass it as a variable. The service's `entrypoint` counts, but
  that of its image is not known.
"""

# Only this package imports Jinja.

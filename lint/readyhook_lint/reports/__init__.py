"""Findings are sorted by path, line and column, and printed as text, JSON, SARIF 2.1.0 or GitHub's annotations.

In text, advice that three or more findings share is given once, under a number. A terminal also gets the line of
source, in colour unless `NO_COLOR` is set. With another format, with `--diff`, and when nothing is found, the summary
goes to stderr.

| JSON key | Value |
|---|---|
| `rule`, `path`, `line`, `column`, `message` | lines and columns count from 1 |
| `fixable` | whether `--fix` would repair it |
| `fix_held_back` | why a fix is not made, or null |
| `suggestion` | the task that replaces a pause or a poll, or that gets its time; or null. It lacks any `vars` |
| `seconds` | the length of a pause, or null |

What looks secret is masked in messages and in lines of source. A suggested task that may hold a secret is not shown. A
patch is the file's own bytes and cannot be masked: its context shrinks to avoid a secret, and stderr says so if one
seems to remain.
"""

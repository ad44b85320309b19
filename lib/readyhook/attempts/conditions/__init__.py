"""`expect` and `fail_if` test the JSON of an HTTP body, a file, a command's output or a Kubernetes object.

They add to the target's own test: a command must still exit with 0, and a URL must give an accepted status. `fail_if`
is tried first, and also on the output of a command or a request that has failed.

The syntax is Python's, but an expression is never run as Python. Anything outside this table is a usage error.

| For | Write |
|---|---|
| a path | `status.phase`, `nodes[0].name`, `nodes[-1]` |
| the whole document | `self`, as in `len(self)` |
| a key that is no plain name | `self["Agent Type"]`, `labels["app.kubernetes.io/name"]` |
| a value | `3`, `0.5`, `"UP"`, `true`, `false`, `null`, `["green", "yellow"]`; also `True`, `False`, `None` |
| a comparison | `==`, `!=`, `<`, `<=`, `>`, `>=`, `1 <= n < 5`, `is null`, `is not null` |
| a member, a key or part of a text | `status in ["green", "yellow"]`, `"error" not in self`, `"clean" in state` |
| logic | `and`, `or`, `not` |
| arithmetic | `+`, `-`, `*`, `/`, `//`, `%`, `**` |
| every member, or one | `all(n.ready for n in nodes)`, `any(n.ready for n in nodes if n.zone == "a")` |
| a count | `len(nodes)`, `len([n for n in nodes if n.ready])` |
| the members of an object | `all(checks[name].ok for name in checks)` |

- A missing path is waited for, even under `!=` or `not`, and never meets `fail_if`. The other side of an `or` can still
  decide: `"error" not in self or error == null`.
- `NaN`, a division by zero, and a `null` that is ordered or calculated with are like a missing path.
- Content that is not JSON is waited for. So is a value of the wrong kind, as in `"3" >= 3`.
- `"3" == 3` and `true == 1` are false. The texts `"false"`, `"no"`, `"off"` and `"0"` are neither true nor false:
  compare them with `==`.
- `all` of an empty list is true, so ask for a `len` beside it.
- With `gone`, a file or a command has gone when `expect` is false, but not when a path is missing.
- In a reason, the value under any name that looks secret is masked.

An expression has at most 2,000 characters and 40 levels, and builds lists of at most a million members in all. The JSON
may have 1 MiB over HTTP, and 16 MiB in a file or a command's output.
"""

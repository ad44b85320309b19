"""Reports, logs, diffs, Ansible's results and the linter's excerpts all mask the same things.

- Passwords and tokens in URLs, and the values of flags, variables, headers and keys whose names look secret.
- The password flags of curl, `docker login`, `sshpass` and the MySQL, Redis, MongoDB, RabbitMQ and LDAP clients.
- The password in a quoted line of SQL, or of the config of Redis, HAProxy, keepalived or OpenLDAP.
- Private keys, password hashes, JSON web tokens, and the path of a Slack, Discord or Teams web hook.
- What a template inserts from a variable such as `db_password`, and the keys and values in `secrets`.
- Every known secret, also with the escapes of a URL, JSON, HTML, a shell, Compose or systemd. One of under six
  characters is masked only as a whole word.
- A value of four characters or more that is masked elsewhere in the same output.

A diff also masks a key in base64, a `value` beside a `name` that looks secret, the `data` of a Kubernetes Secret, and
the whole of a file such as `tls.key` or `.pgpass`.

Names and forms cannot tell every secret. Put one that has neither in `secrets`.
"""

# Expressions here are compiled when a text first needs them, which spares a short wait their cost. The time taken grows
# in proportion to the text.

from .commands import harmless_words
from .lines import Line, mask_lines, mask_quotations, masked_values
from .names import header_secrets, looks_secret, variable_secrets
from .shapes import HASH
from .text import MASK, mask, mask_start, mask_tokens, mask_url, secrets_in

__all__ = [
    "HASH",
    "MASK",
    "Line",
    "harmless_words",
    "header_secrets",
    "looks_secret",
    "mask",
    "mask_lines",
    "mask_quotations",
    "mask_start",
    "mask_tokens",
    "mask_url",
    "masked_values",
    "secrets_in",
    "variable_secrets",
]

"""A new file is 0600 if it holds a secret, and otherwise follows the umask.

That goes for every env and compose file, for a name such as `tls.key` or `.pgpass`, and for a file that holds:

- a private key, a password, a password hash or a token;
- a random key, such as Consul's `encrypt`, unless its name says that it is public or a checksum;
- a key or value in `secrets`, or what a template has inserted from a variable such as `db_password`.

If its service runs as another user, give it an `owner`, or a `mode` and a `group`. An existing file keeps its mode.
There is a warning when a change lets every user read a private key.
"""

# These rules ask for more than the masking of a diff does, since a private file can stop its service.

from __future__ import annotations

import re
from typing import Sequence

from . import shapes, values
from .names import looks_secret
from .text import is_distinctive

PRIVATE_KEY = r"-----BEGIN (?:[A-Z0-9 ]{0,20}PRIVATE KEY|OpenVPN Static key)"

_NAME = (
    r"(?:pass(?:word|wd|phrase)s?|(?<!proxy_)(?<!cgi_)(?<!sgi_)(?<!grpc_)(?<!by)pass|pwd|secrets?|tokens?|credentials?"
    r"|(?<![a-z])(?:pw|psk)|rootpw|bindpw|masterauth|authorization|(?<![a-z])encrypt"
    r"|(?:api|app|access|auth|client|encryption|licen[sc]e|master|private|secret|shared|signing)[_.-]?key(?:[_-]data)?)"
)
_FILE_NAME = rf"(?i){_NAME}(?:\.\w+)?\Z|netrc\Z|(?:\.|-)key(?:\.pem)?\Z|\.(?:p12|pfx|jks|keytab)\Z"
# Such names also go with a public key, the list of users, and the settings of PAM.
_PUBLIC = r"PUBLIC KEY|\Aroot:x:|\bpam_\w+\.so\b|@include common-"
# After `=`, `:` or `>`; or after a blank, in a line that is no comment, where the value is in quotes or last.
_SETTING = (
    rf"""(?im){_NAME}["'\]]{{0,2}}[ \t]{{0,40}}(?:=>?|:|>|(?<=["']),)[ \t]{{0,40}}["']?([^\s"'<]{{1,200}})"""
    rf"""|^[ \t]{{0,40}}(?:[\w.-]{{1,60}} ){{0,4}}[\w.-]{{0,60}}{_NAME}[ \t]+"""
    r"""(?:["']([^"'\n]+)|([^\s"';]+);?(?:[ \t]+#.*)?\r?$)"""
)
_MYSQL_LOGIN = r"""\b(?:mysql|mariadb)[\w-]{0,20} [^\n;&|]{0,200}?(?<= )-p["']?[^\s"'$]"""
# A switch, a source in nsswitch.conf, a method in pg_hba.conf, a port, a path, or a reference to where the secret is.
_NO_SECRET = (
    r"(?i)(?:yes|no|on|off|true|false|null|none|files|compat|sss|scram-sha-256|\d+/(?:tcp|udp)|[~#\w]|\[\]|\{\}?|\[)[,;]?"
    r"|(?:\$\w+)?/[\w.-]+/[\w./-]*#?|\$\{\w+\}|\$\w+::\w+|\$\([a-z]+"
)
# What packages ship as samples: a placeholder in a comment, and the login of the demo server in openssl.cnf.
_SAMPLE = r"(?im)^[ \t]{0,40}[#;][ \t\w.-]{1,80}[=:] ?(?:secret|password|changeme)[ \t\r]*$|\bpass:insta\b"
# A setting whose whole value is long, and mixes letters and digits.
_RANDOM = (
    r"""(?<![\w.-])([\w.-]{1,60})["']?[ \t]{0,40}[=: \t][ \t]{0,40}["']?"""
    r"""((?=[a-zA-Z+/]{0,200}\d)[a-zA-Z0-9+/]{20,200}={0,2})(?![^"',;\s])"""
)
_NOT_PRIVATE = r"(?i)pub|(?<![a-z])id\b|sum\b|sha\d|md5|hash|digest|fingerprint|integrity"


def names_a_secret(variable: str) -> bool:
    return re.search(rf"(?i){_NAME}\Z", variable) is not None


def may_be_secret(value: str) -> bool:
    return is_distinctive(value) and not re.fullmatch(_NO_SECRET, value)


def holds_secret(name: str, text: str, marks: Sequence[str]) -> bool:
    """A key, a password, or one of the keys and values in `marks`. `name` is the file's own, without its folder."""
    if re.search(PRIVATE_KEY, text) or (re.search(_FILE_NAME, name) and not re.search(_PUBLIC, text)):
        return True
    lowered = text.lower()
    if any(mark and mark.lower() in lowered for mark in marks) or any(values.spans(text, marks)):
        return True
    text = re.sub(_SAMPLE, "", text)
    if re.search(r"pass|pw|psk|secret|token|credential|auth|key|encrypt", lowered):
        for found in re.finditer(_SETTING, text):
            if not re.fullmatch(_NO_SECRET, found[1] or found[2] or found[3]):
                return True
    if re.search(_MYSQL_LOGIN, text) or any(_is_a_key(*found.groups()) for found in re.finditer(_RANDOM, text)):
        return True
    return any(not re.fullmatch(_NO_SECRET, text[start:end]) for start, end in shapes.unnamed_spans(text))


def _is_a_key(name: str, value: str) -> bool:
    """Of a value that looks random: it has the form of a key, or a name that a diff would mask."""
    if re.search(_NOT_PRIVATE, name.replace("_", " ")) or re.fullmatch(_NO_SECRET, value):
        return False
    return looks_secret(name) or re.fullmatch(shapes.BASE64_KEY, value) is not None

"""Find secrets by where they stand: in a URL, after a name or a flag, in a key or a password's hash.

No expression may scan the same stretch again from each of many starts. So each stops at whatever could start it
anew, or has a bound, and a value is read only once its name has turned out to be secret.
"""

from __future__ import annotations

import re
from typing import Iterator, Tuple

from .names import looks_secret

Span = Tuple[int, int]

HASH = r"\$(?:apr1|argon2(?:id|i|d)|2[abxy]?|[156y]|pbkdf2[\w-]{0,20}|scrypt)\$"
# 16, 32 or 64 random bytes in base64, as keys are made. A checksum has its algorithm before it.
BASE64_KEY = r"(?<![\w+/|-])(?:[A-Za-z0-9+/]{21}(?:[A-Za-z0-9+/]{64})?[AQgw]==|[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)"

_QUOTED = r""""([^"\\\n]*(?:\\.[^"\\\n]*)*)|'([^'\n]*(?:'(?:\\'|"'")'[^'\n]*)*)"""
_VALUE = rf"""{_QUOTED}|([^\s'"]+(?:['"]\w[^\s'"]*)*)"""
# In `NAME=`, `"NAME":` and `NAME: `, and in code, where only a value in quotes is a literal: `NAME == "`.
_NAME = (
    r"""(?<![\w.-])([\w.-]+)(?:\]?=(?!=)|(\\?["'])\]?[ \t]*(?::|=>)[ \t]*|(:)[ \t]+(?:(?:Bearer|Basic) )?"""
    r"""|(?:["']\])?[ \t]{0,20}[=!]?=[ \t]{0,20}(?=["']))"""
)
_NO_SECRET = r"(?i)(?:yes|no|true|false|null|none)\W{0,3}"

# Between two words of a command: as it is typed, as a list in JSON or Python, or as one in YAML.
_GAP = r"""["']?,?(?:\s|\\\n){1,80}(?:- )?|["'],|="""
# Flags whose value is `NAME:SECRET`. Those of one letter may end a cluster, as in curl's `-fsSu`.
_LOGIN_FLAG = (
    r"""(?<![^\s'"\[,])(?:-[A-Za-z]{0,8}?[uUH]|--(?:proxy-)?(?:user|header))"""
    rf"""(?:{_GAP})?(["']?)[^\s:'",=\[]*:(?!//)"""
)
# Flags whose names do not give them away, and the programs that take a password with them.
_CUSTOMARY = {"-p": "mongo|rabbitmq|sshpass|login", "-a": r"-cli\b", "-w": "ldap", "-P": "sqlcmd|ipmitool|mosquitto"}
_REACH = 500

_WHOLE = {
    "-----BEGIN ": r"(?s)-----BEGIN (?:[A-Z ]{0,20}PRIVATE|OpenVPN)[^-]{0,40}-----\s*(.+?)(?:-----END |\Z)",
    "$": rf"""({HASH}[^\s'"]{{8,}})""",
    # The address of Go's database drivers.
    "@": r"(?<![\w/:])\w+:(?!//)([^\s@]{1,100})@(?:(?:tcp|unix)\(|[\w.-]{1,255}:[0-9]{1,5}\b)",
    # A web hook, whose path is its key.
    "/": r"(?:hooks\.slack\.com/\w{1,20}|/api/webhooks|\.webhook\.office\.com)/([\w/@%.-]+)",
    # A JSON web token.
    ".eyJ": r"(?<![\w-])(eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+)",
}
# A server may quote the line of its config, or the statement, that it rejects. There only a space follows the name.
_DIRECTIVE = (
    r"(?<![\w-])(?:requirepass|masterauth|auth_pass|rootpw|bindpw|(?:auth-pass|stats auth) [^\s:]{1,100}[ :]"
    r"""|(?:IDENTIFIED BY|PASSWORD)(?= ['"]))"""
)


def spans(text: str) -> Iterator[Span]:
    yield from unnamed_spans(text)
    if "=" in text or ":" in text:
        yield from _after_names(text)
    if "-" in text:
        yield from _after_flags(text)
        yield from _after_login_flags(text)


def unnamed_spans(text: str) -> Iterator[Span]:
    """Those that are known by their form, and not by a name that looks secret."""
    if "://" in text:
        yield from _in_urls(text)
    if any(word in text for word in ("pass", "auth", "pw ", "IDENTIFIED", "PASSWORD")):
        yield from _after_directives(text)
    for sign, pattern in _WHOLE.items():
        yield from (found.span(1) for found in (re.finditer(pattern, text) if sign in text else ()))


def in_one_url(url: str) -> Iterator[Span]:
    """Here a space or a "#" need not be where a secret ends."""
    # From the first colon that is not in an IPv6 address and begins no port.
    user = r"://(?:(?!\[[0-9A-Fa-f]*:[\w:.%-]{1,80}\])[^:/?#])*:(?!\d+[/?#])"
    found = re.compile(user).search(url, 0, url.rfind("@")) if "@" in url else None
    if found:
        yield found.end(), url.rfind("@")
    for found in re.finditer(r"[?&]([^=&?]+)=([^&]*)", url) if "=" in url else ():
        if looks_secret(found[1]):
            yield found.span(2)


def _in_urls(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    user = re.compile(r"""://[^\s:/\[]*:(?!\d+[/"])""")
    # Up to the last "@" of the word, since people paste passwords that hold "@", "/" or "#" without encoding them.
    for word in re.finditer(r"(?<!\S)\S*@", text):
        found = user.search(text, *word.span())
        if found:
            yield found.end(), word.end() - 1
    # A password with a space; and a lone name before the "@" of a web address, which is usually a token.
    for pattern in r"://[^\s:/\[]*:(?!\d+\b)([^/@\n]*)@", r"(?i)https?://([^\s:/@]+)@":
        yield from (found.span(1) for found in re.finditer(pattern, text))


def _after_names(text: str) -> Iterator[Span]:
    done = 0
    for found in re.finditer(_NAME, text):
        name, quoted_name, colon = found.groups()
        if found.start() < done or not looks_secret(name) or name.endswith(("Error", "Exception")):
            continue
        before = text[found.start() - 1 : found.start()]
        value = re.compile(r"([^\s&#]+)" if before in ("?", "&") else _VALUE).match(text, found.end())
        if not value or re.fullmatch(_NO_SECRET, value[0]):
            continue
        if colon and not value[0].startswith(("'", '"')) and not found[0].endswith(("Bearer ", "Basic ")):
            # In `auth: it is unhealthy` and `secret/token: Pending` the colon is that of a sentence.
            ends = value[0].endswith((",", "}")) or re.compile(r"""[ \t\r]*(?:$|['"\n])""").match(text, value.end())
            if before == "/" or not ends:
                continue
        done = value.end()
        if not (quoted_name and value[0].startswith(("{", "["))):
            yield value.span(value.lastindex or 0)


def _after_flags(text: str) -> Iterator[Span]:
    done = 0
    for found in re.finditer(r"""(?<![^\s'"\[,])--?[A-Za-z][\w-]*""", text):
        flag, start, end = found[0], found.start(), found.end()
        if start < done:
            continue
        before = text[max(0, start - _REACH) : start]
        gap = re.compile(_GAP).match(text, end)
        if flag.startswith("-p") and (flag != "-p" or not gap) and ("mysql" in before or "mariadb" in before):
            end = start + 2
        elif not gap or text.startswith("-", gap.end()):
            continue
        elif "\n" in gap[0] and "\\" not in gap[0] and before.rstrip(" -'\"")[-1:] not in ("", "\n"):
            continue  # only in a list is the next line the flag's value
        elif re.search(_CUSTOMARY[flag], before) if flag in _CUSTOMARY else looks_secret(flag) and "-no-" not in flag:
            end = gap.end()
        else:
            continue
        value = re.compile(_VALUE).match(text, end)
        if value:
            done = value.end()
            yield value.span(value.lastindex or 0)


def _after_directives(text: str) -> Iterator[Span]:
    for found in re.finditer(rf"{_DIRECTIVE}(?:(?<=[ :])| {{1,20}})(?:{_VALUE})", text):
        start, end = found.span(found.lastindex or 0)
        # Redis quotes a line whose password has blanks and lacks quotes. All the rest of it is the password.
        rest = text.endswith("'", 0, found.start()) and re.compile(r"[^'\n]*").match(text, end)
        yield start, rest.end() if rest else end


def _after_login_flags(text: str) -> Iterator[Span]:
    done = 0
    for found in re.finditer(_LOGIN_FLAG, text) if ":" in text else ():
        # In a list that has a line for each word, and within quotes, a space does not end it.
        rest = f"([^{found[1]}\n]+)" if found[1] or "\n" in found[0] else _VALUE
        value = found.start() >= done and re.compile(f" ?(?:(?:Bearer|Basic) )?(?:{rest})").match(text, found.end())
        if value:
            done = value.end()
            yield value.span(value.lastindex or 0)

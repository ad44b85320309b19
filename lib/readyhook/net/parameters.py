"""Give a wait the URL that your application has, with its parameters.

A parameter's case, hyphens and underscores do not matter, so `sslMode` is `ssl-mode`. Those that only tune a client,
such as its timeouts and its pool, are ignored. Any other unknown one is an error, since it may be a slip in one that
matters. For a unix socket, add `?unix_socket=PATH` to a URL with no host.

MySQL, Redis and AMQP take these for TLS. They cannot turn off what the scheme or the option `tls` asks for.

| To | Write |
|---|---|
| turn it on | `ssl=true`, `tls=true`, `useSSL=true`, `ssl-mode=VERIFY_IDENTITY`, or name a file |
| turn it on, and verify nothing | `ssl-mode=REQUIRED` with no CA file, `tls=skip-verify` |
| not verify | `ssl_cert_reqs=none`, `ssl_verify_cert=false`, `verifyServerCertificate=false`, `verify=verify_none` |
| verify the issuer but not the name | `ssl-mode=VERIFY_CA`, `ssl_check_hostname=false` |
| name the CA file | `ssl_ca`, `ssl_ca_certs`, `ssl_ca_file`, `cacertfile` |
| name a client certificate | `ssl_cert`, `ssl_certfile`, `certfile` |
| name its key | `ssl_key`, `ssl_keyfile`, `keyfile` |
"""

from __future__ import annotations

import contextlib
import re
from typing import Collection, Mapping, NamedTuple, TypeVar

from ..errors import UsageError
from . import urls

T = TypeVar("T")

# They tune a client, whatever the service, and have no say in whether it can connect.
TUNING = frozenset(
    {"*timeout*", "*pool*", "*keepalive*", "*cache*", "*retr*", "*reconnect*", "*idle*", "*lifetime*", "*buffer*"}
    | {"*max_conn*", "*min_conn*", "connection_limit", "max_overflow", "application_name", "client_name", "name"}
)

_YES_OR_NO = {**dict.fromkeys(["true", "1", "yes", "on"], True), **dict.fromkeys(["false", "0", "no", "off"], False)}
_OFF, _IF_OFFERED, _ENCRYPTED, _ISSUER, _ISSUER_AND_NAME = range(5)
_MODES = {
    **{word: _ISSUER_AND_NAME if yes else _OFF for word, yes in _YES_OR_NO.items()},
    **dict.fromkeys(["disabled", "disable"], _OFF),
    **dict.fromkeys(["preferred", "prefer"], _IF_OFFERED),
    **dict.fromkeys(["required", "require", "skip-verify", "trust"], _ENCRYPTED),
    "verify_ca": _ISSUER,
    **dict.fromkeys(["verify_identity", "verify-full"], _ISSUER_AND_NAME),
}
_VERIFIES = {
    **_YES_OR_NO,
    **dict.fromkeys(["required", "cert_required", "optional", "cert_optional", "verify_peer", "strict"], True),
    **dict.fromkeys(["none", "cert_none", "verify_none", "accept_invalid_certs"], False),
}

# Where a URL has several of one row, the first wins.
_MODE = ("ssl_mode", "tls", "ssl", "use_ssl")
_VERIFY = ("ssl_verify_cert", "ssl_cert_reqs", "verify", "verify_server_certificate", "ssl_accept")
_CHECK_NAME = ("ssl_verify_identity", "ssl_check_hostname")
_FILES = {
    "ca_file": ("ssl_ca", "ssl_ca_certs", "ssl_ca_file", "cacertfile"),
    "cert_file": ("ssl_cert", "ssl_certfile", "certfile"),
    "key_file": ("ssl_key", "ssl_keyfile", "keyfile"),
}
TLS = frozenset({"ssl_disabled", "require_ssl", "skip_verify"}).union(_MODE, _VERIFY, _CHECK_NAME, *_FILES.values())


class Tls(NamedTuple):
    """What a URL says of TLS. None is where it says nothing."""

    wanted: bool | None
    verify: bool | None
    check_name: bool
    # By the names of our options.
    files: dict[str, str]


def read(url: urls.Url, known: Collection[str], ignored: Collection[str] = ()) -> dict[str, str]:
    """Return the `known` ones under those names, whatever their case, hyphens and underscores.

    In `ignored`, a "*" stands for anything. Raises UsageError for any other, which may be a slip in one that matters.
    """
    names = {_bare(name): name for name in known}
    found = {}
    for name, value in url.pairs():
        if name in known or _bare(name) in names:
            found[name if name in known else names[_bare(name)]] = value
        elif not is_among(name, ignored):
            raise url.unknown_parameter(name, known, "leave it out if it has no say in connecting" if ignored else "")
    return found


def is_among(name: str, patterns: Collection[str]) -> bool:
    return any(re.fullmatch(_bare(pattern).replace("*", ".*"), _bare(name[:100])) for pattern in patterns)


def choice(given: Mapping[str, str], names: Collection[str], meanings: Mapping[str, T]) -> T | None:
    """Return the meaning of the first of these parameters that has a value. Raises UsageError."""
    for name in filter(given.get, names):
        for word, meaning in meanings.items():
            if _bare(word) == _bare(given[name]):
                return meaning
        raise UsageError(f"{name} is one of {', '.join(meanings)}, not {given[name]}")
    return None


def tls(given: Mapping[str, str]) -> Tls:
    """Raises UsageError."""
    files = {option: given[name] for option, names in _FILES.items() for name in reversed(names) if given.get(name)}
    mode = choice(given, _MODE, _MODES)
    verify = False if choice(given, ["skip_verify"], _YES_OR_NO) else choice(given, _VERIFY, _VERIFIES)
    check_name = choice(given, _CHECK_NAME, _YES_OR_NO)
    wanted = None
    if mode == _OFF or choice(given, ["ssl_disabled"], _YES_OR_NO):
        wanted = False
    elif mode not in (None, _IF_OFFERED) or files or verify or check_name or choice(given, ["require_ssl"], _YES_OR_NO):
        wanted = True
    if verify is None and mode == _ENCRYPTED and not check_name:
        # As in the mysql client, a CA file makes it verify the issuer.
        verify = None if "ca_file" in files else False
    return Tls(wanted, verify, mode not in (_ENCRYPTED, _ISSUER) if check_name is None else check_name, files)


def asks_for_tls(text: str) -> bool:
    """For a target that has not been checked yet."""
    with contextlib.suppress(UsageError):
        return bool(tls(read(urls.parse_several(text)[0], TLS, ["*"])).wanted)
    return False


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")

"""A target uses TLS if its scheme, a parameter of its URL or the option `tls` asks for it.

The certificate is verified against `ca_file`, or else the system's certificates, unless `insecure` is set. The CA file
may hold an intermediate, or the server's own certificate. `cert_file` and `key_file` give a client certificate. All are
in PEM form, and the key must not be encrypted.

These four options also turn TLS on for `redis://` and its kin, unless another target of the wait can use them. So
`readyhook wait https://api redis://cache --ca-file ca.pem` speaks plain text to Redis.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import ssl
import stat
import threading
from typing import Iterator, NamedTuple

from .. import textfiles
from ..attempts.options import Options
from ..attempts.outcome import NotYet
from ..errors import UsageError
from .faults import ClosedDuringTls, TlsFault, Untrusted

WANTS_CERTIFICATE = "the server may want a client certificate that it trusts: see cert_file and key_file"

_PARTIAL_CHAIN = 0x80000
_WRONG_NAME = {62, 64}
_WRONG_TIME = {9, 10}
_PLAIN_REPLY = {"WRONG_VERSION_NUMBER", "UNKNOWN_PROTOCOL", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"}
_CERTIFICATE_ALERTS = ("CERTIFICATE_REQUIRED", "BAD_CERTIFICATE", "UNKNOWN_CA", "HANDSHAKE_FAILURE")

_making = threading.Lock()


class Pem(NamedTuple):
    """Certificates or a key, and what messages call them."""

    title: str
    content: bytes

    def __repr__(self) -> str:
        return f"<{self.title}>"


def context_for(options: Options, *, check_name: bool = True, key_password: str = "") -> ssl.SSLContext:
    """Return the context for the files that these options name. Raises UsageError."""
    if options.key_file and not options.cert_file:
        raise UsageError("key_file needs cert_file")
    files = {"the CA file": options.ca_file, "the client certificate": options.cert_file, "the key": options.key_file}
    with _making:
        pems = [_read(title, path, _version(path)) if path else None for title, path in files.items()]
    return context(*pems, verify=not options.insecure, check_name=check_name, key_password=key_password)


def context(
    authority: Pem | None,
    certificate: Pem | None = None,
    key: Pem | None = None,
    *,
    verify: bool,
    check_name: bool = True,
    key_password: str = "",
) -> ssl.SSLContext:
    """Without an authority it trusts the system's; without a key it looks in the certificate. Raises UsageError."""
    system = tuple(_version(os.environ.get(name)) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    # Loading the system's certificates takes tens of milliseconds and a megabyte, so it is done once for all targets.
    with _making:
        return _made(authority, certificate, key or certificate, key_password, verify, check_name, system)


@functools.lru_cache(maxsize=64)
def _made(
    authority: Pem | None,
    certificate: Pem | None,
    key: Pem | None,
    key_password: str,
    verify: bool,
    check_name: bool,
    _system: object,
) -> ssl.SSLContext:
    # Not ssl.create_default_context, whose strictness since Python 3.13 rejects certificates that curl and Go accept.
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Lets a CA file hold an intermediate, or the server's own certificate.
    made.verify_flags |= _PARTIAL_CHAIN
    made.check_hostname = verify and check_name
    made.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    if authority:
        with _loading(authority.title):
            made.load_verify_locations(cadata=_blocks(authority, "CERTIFICATE"))
    elif verify:
        made.load_default_certs()
    if certificate and key:
        title = certificate.title if key is certificate else f"{certificate.title} with {key.title}"
        with _loading(title), _as_path(_blocks(certificate, "CERTIFICATE")) as chain, _as_path(
            _blocks(key, "KEY")
        ) as own:
            # With None for a password OpenSSL would prompt for one on the terminal.
            made.load_cert_chain(chain, own, password=key_password)
    return made


@functools.lru_cache(maxsize=64)
def _read(title: str, path: str, _version: object) -> Pem:
    return Pem(f"{title} {path}", textfiles.read_bytes(path, title=f"{title} {path}"))


def _version(path: str | None) -> object:
    with contextlib.suppress(OSError):
        status = os.stat(path or "")
        # A pipe changes as it is written, and can be read only once.
        changes = () if stat.S_ISFIFO(status.st_mode) else (status.st_size, status.st_ctime_ns)
        return status.st_dev, status.st_ino, changes
    return None


def _blocks(pem: Pem, kind: str) -> str:
    """Leave out the comments, the byte order mark and the line ends that OpenSSL trips over."""
    text = re.sub("\r\n?", "\n", textfiles.decode_leniently(pem.content))
    return "\n".join(re.findall(rf"-----BEGIN [A-Z ]*{kind}-----[^-]*-----END [A-Z ]*{kind}-----", text)) + "\n"


@contextlib.contextmanager
def _as_path(content: str) -> Iterator[str]:
    """The ssl module loads a key only from a path, and a pipe's keeps it off the disk."""
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb", buffering=0):
            os.set_blocking(sink, False)
            if os.write(sink, content.encode("ascii")) < len(content):
                raise ValueError
        yield f"/dev/fd/{source}"


@contextlib.contextmanager
def _loading(title: str) -> Iterator[None]:
    try:
        yield
    except (ssl.SSLError, ValueError):
        raise UsageError(
            f"cannot use {title}: it must be in PEM form, and a key must match and be unencrypted"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot hand {title} to OpenSSL through /dev/fd: {error.strerror}") from None


def explained(error: OSError) -> NotYet:
    """Put an error of the ssl module in the user's words."""
    code = getattr(error, "reason", None) or ""
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _WRONG_NAME:
            advice = "use a name that the certificate has"
        elif error.verify_code in _WRONG_TIME:
            advice = "renew it, or check this machine's clock"
        else:
            advice = "pass its issuer's certificate as the CA file"
        return Untrusted(f"the TLS certificate is not trusted: {error.verify_message.rstrip('.')}", advice)
    if isinstance(error, (ssl.SSLEOFError, ssl.SSLZeroReturnError)) or "EOF" in code:
        return ClosedDuringTls("the connection was closed during TLS")
    if code in _PLAIN_REPLY:
        return TlsFault(
            "the reply is not TLS", "this port speaks plain text: leave out TLS, as in http:// for https://"
        )
    hint = WANTS_CERTIFICATE if code.endswith(_CERTIFICATE_ALERTS) else ""
    return TlsFault(f"TLS failed: {code.lower().replace('_', ' ') or error.strerror}", hint)

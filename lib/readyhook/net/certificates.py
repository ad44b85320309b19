"""Read just enough of a certificate to say whom it is for: the ssl module shows nothing of one it has rejected."""

from __future__ import annotations

import contextlib
import socket
import ssl
import time
from typing import Callable, Iterator

from ..attempts.outcome import NotYet
from ..listing import first_of
from . import tls
from .connection import Connection
from .faults import Untrusted

_COMMON_NAME = bytes.fromhex("550403")
_ORGANIZATION = bytes.fromhex("55040a")
_ALTERNATIVE_NAMES = bytes.fromhex("551d11")
_VERSION, _EXTENSIONS, _DNS_NAME, _IP_ADDRESS = 0xA0, 0xA3, 0x82, 0x87


class Inspector:
    """Looks at a server's certificate over a second connection, which carries nothing, every few seconds at most."""

    def __init__(self) -> None:
        self._valid_until = 0.0
        self._description: str | None = None

    def describe(self, connect: Callable[[], contextlib.AbstractContextManager[Connection]], name: str) -> str | None:
        """Return the certificate's names and issuer, or None if the server does not speak TLS."""
        if time.monotonic() >= self._valid_until:
            self._valid_until = time.monotonic() + 5
            self._description = None
            with contextlib.suppress(NotYet), connect() as connection, connection.step_limit(0.5):
                connection.start_tls(tls.context(None, verify=False), name)
                if isinstance(connection.sock, ssl.SSLSocket):
                    self._description = _describe(connection.sock.getpeercert(binary_form=True) or b"")
        return self._description

    @contextlib.contextmanager
    def explaining(
        self, connect: Callable[[], contextlib.AbstractContextManager[Connection]], name: str
    ) -> Iterator[None]:
        """Add the certificate's names and issuer to the hint of a failed verification."""
        try:
            yield
        except Untrusted as error:
            hints = self.describe(connect, name), str(error.outcome.hint)
            raise Untrusted(error.outcome.reason, "; ".join(filter(None, hints))) from None


def _describe(der: bytes) -> str:
    """Return the names and the issuer of a DER certificate, or "" if it cannot be read."""
    try:
        fields = [field for field in _elements(_first(_first(der))) if field[0] != _VERSION]
        names = [name for tag, content in fields if tag == _EXTENSIONS for name in _alternative_names(content)]
        names = names or [_name(fields[4][1])]
        return f"the certificate is for {', '.join(first_of(names, 8))}, issued by {_name(fields[2][1])}"
    except (IndexError, ValueError):
        return ""


def _elements(data: bytes) -> list[tuple[int, bytes]]:
    found, at = [], 0
    while at < len(data):
        tag, length, at = data[at], data[at + 1], at + 2
        if length & 0x80:
            length, at = int.from_bytes(data[at : at + length - 0x80], "big"), at + length - 0x80
        found.append((tag, data[at : at + length]))
        at += length
    return found


def _first(data: bytes) -> bytes:
    return _elements(data)[0][1]


def _name(distinguished: bytes) -> str:
    attributes = (_elements(_first(content)) for _, content in _elements(distinguished))
    values = {kind: value.decode("utf-8", "replace") for (_, kind), (_, value) in attributes}
    return values.get(_COMMON_NAME) or values.get(_ORGANIZATION) or "an unnamed party"


def _alternative_names(extensions: bytes) -> Iterator[str]:
    for _, extension in _elements(_first(extensions)):
        if _first(extension) == _ALTERNATIVE_NAMES:
            for tag, name in _elements(_first(_elements(extension)[-1][1])):
                if tag == _DNS_NAME:
                    yield name.decode("ascii", "replace")
                elif tag == _IP_ADDRESS:
                    yield socket.inet_ntop(socket.AF_INET if len(name) == 4 else socket.AF_INET6, name)

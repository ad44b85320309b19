"""The ways in which a connection fails that callers tell apart."""

from __future__ import annotations

from ..attempts.outcome import NotYet


class Denied(NotYet):
    """This user may not use the socket."""


class Closed(NotYet):
    """The other side closed or reset the connection."""


class Silent(NotYet):
    """The other side said nothing for as long as we would listen."""


class TlsFault(NotYet):
    """TLS was not offered, or its handshake failed."""


class ClosedDuringTls(Closed, TlsFault):
    pass


class Untrusted(TlsFault):
    """The server's certificate failed verification."""


def wrong_protocol(protocol: str) -> NotYet:
    return NotYet(f"the reply is not {protocol}")

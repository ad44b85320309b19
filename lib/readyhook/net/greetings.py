"""Servers that speak first, and hold it against a client if it keeps leaving without a word.

| Server | What it does |
|---|---|
| MySQL, MariaDB | block the host after `max_connect_errors` broken handshakes, by default 100, until it is flushed |
| OpenSSH from 9.8 | adds a second of penalty for each connection with no login, and refuses the host once 15 are owed |
| VNC | refuses the host after five connections with no login, for a time that doubles |
| mail and FTP servers | log each lost connection, which fail2ban and sshguard count; some limit the rate |
"""

from __future__ import annotations

import re
from typing import NamedTuple


class Greeter(NamedTuple):
    # How its greeting begins.
    pattern: bytes
    # The least seconds between two connections.
    rest: float
    # What ends a session properly, once the greeting has matched `complete`.
    goodbye: bytes = b""
    complete: bytes = rb"\n\Z"


# A packet's length, its number 0, protocol 10 and the server's version.
MYSQL = Greeter(rb"(?s).[\0\1]\0\0\x0a[0-9]", 1.0)
_GREETERS = (
    MYSQL,
    # A penalty wears off as fast as it is counted, so this leaves room for a second waiter.
    Greeter(rb"SSH-", 2.0),
    Greeter(rb"RFB 0", 10.0),
    # To speak before the last line of this greeting is what spammers do.
    Greeter(rb"220[ -]", 2.0, b"QUIT\r\n", rb"(?m)^220 [^\n]*\n\Z"),
    Greeter(rb"\+OK", 2.0, b"QUIT\r\n"),
    Greeter(rb"\* (OK|PREAUTH)", 2.0, b"a LOGOUT\r\n"),
)
# For a target that has met one of them with another protocol, which breaks the handshake whatever we do then.
REST_AFTER_A_MISTAKE = 10.0


def greeter_of(greeting: bytes) -> Greeter | None:
    return next((each for each in _GREETERS if re.match(each.pattern, greeting)), None)

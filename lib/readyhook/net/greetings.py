"""Some servers punish a client that keeps connecting and leaving, so a wait knows them by their greeting.

| Server | Would | So a wait for its port |
|---|---|---|
| MySQL, MariaDB | block the host after 100 broken handshakes | tries a login as `readyhook`, once a second |
| OpenSSH from 9.8 | refuse the host after some 15 quick connections | connects every 2 s |
| SMTP, FTP, POP3, IMAP | log a lost connection, which fail2ban counts | says goodbye, and connects every 2 s |
| VNC | refuse the host for a while after five connections | connects every 10 s |

A target of another protocol that meets one of these rests for 10 s. No rest delays the first sight of an open port.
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

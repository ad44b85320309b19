"""A service that is slow to start: it refuses connections, then answers 503, and only then is ready.

usage: service.py PORT PID_FILE
"""

from __future__ import annotations

import http.server
import os
import sys
import time
from pathlib import Path

LISTENS_AFTER, READY_AFTER, GIVES_UP_AFTER = 3.0, 4.0, 300.0
started = time.monotonic()


class Health(http.server.BaseHTTPRequestHandler):
    # The first answer is 503 however late it is asked for, as on a slow machine.
    has_answered = False

    def do_GET(self) -> None:
        self.send_response(200 if Health.has_answered and time.monotonic() - started >= READY_AFTER else 503)
        Health.has_answered = True
        self.end_headers()


def main(port: int, pid_file: Path) -> None:
    # Like `systemctl start`, it returns long before the service is of any use.
    child = os.fork()
    if child:
        pid_file.write_text(str(child))
        return
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    time.sleep(LISTENS_AFTER)
    with http.server.HTTPServer(("127.0.0.1", port), Health) as server:
        server.timeout = 1
        while time.monotonic() - started < GIVES_UP_AFTER:
            server.handle_request()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))

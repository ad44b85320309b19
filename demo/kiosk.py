"""A service that stops its old self, returns at once, and dies a moment later if it cannot use its settings.

usage: kiosk.py SETTINGS PID_FILE
"""

from __future__ import annotations

import configparser
import contextlib
import os
import signal
import socket
import sys
import time
from pathlib import Path

GIVES_UP_AFTER = 300.0


def main(settings_file: str, pid_file: Path) -> None:
    with contextlib.suppress(OSError):
        os.kill(int(pid_file.read_text()), signal.SIGTERM)
    time.sleep(0.2)
    child = os.fork()
    if child:
        pid_file.write_text(str(child))
        return
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    settings = configparser.ConfigParser()
    settings.read(settings_file)
    with socket.create_server(("127.0.0.1", settings.getint("kiosk", "port"))):
        time.sleep(GIVES_UP_AFTER)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

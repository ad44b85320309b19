# SPDX-License-Identifier: Apache-2.0
"""The command that carries a module's progress from its host, beside the call that runs the module.

A connection plugin returns output only when its command has ended, and is not safe to share between threads. So the
relay is a process of its own, made from the connection's options. It needs no `become`, and never asks for a password.
"""

from __future__ import annotations

import os
import shlex
import sys
from typing import Any, Mapping

from ansible.utils.path import unfrackpath

# It says that it has begun, and ends with the module or with its own input, and so with the controller.
_PROGRAM = """
import os, select, socket, sys
os.write(1, b"{}\\n")
line = socket.socket(socket.AF_UNIX)
while line.connect_ex("\\0" + address["name"]):
    if select.select([0], [], [], 0.25)[0]:
        sys.exit()
line.sendall(address["secret"].encode())
while 0 not in select.select([0, line], [], [])[0] and os.write(1, line.recv(4096)):
    pass
"""
# The program comes on standard input, since a command line would show the secret to every user.
_ARGUMENTS = ["-I", "-S", "-c", "exec(input())"]
# The first value of an option wins. It may use the master connection, but nothing must come to depend on it.
_SSH_SETTINGS = ["BatchMode=yes", "ControlMaster=no", "ClearAllForwardings=yes", "PermitLocalCommand=no"]


def program(address: Mapping[str, str]) -> bytes:
    """The line to give to the command."""
    return f"address = {dict(address)!r}; exec({_PROGRAM!r})\n".encode()


def command(connection: Any, interpreter: str) -> list[str] | None:
    """None for a kind of connection that has no relay. `interpreter` is shell text, as it is to Ansible."""
    if connection.transport == "local":
        return [sys.executable, *_ARGUMENTS]
    if connection.transport != "ssh":
        return None
    # The login user may not be allowed to run the module's own.
    script = " || ".join(f"{python} {shlex.join(_ARGUMENTS)}" for python in filter(None, [interpreter, "python3"]))
    return [*_ssh(connection), "-T", "--", destination(connection), f"/bin/sh -c {shlex.quote(script)}"]


def destination(connection: Any) -> str:
    return str(connection.get_option("host")) if connection.transport == "ssh" else ""


def _ssh(connection: Any) -> list[str]:
    """The options in the order in which Ansible gives them."""
    option = connection.get_option
    key, user = option("private_key_file"), option("remote_user")
    settings = {
        "StrictHostKeyChecking": None if option("host_key_checking") else "no",
        "Port": option("port"),
        "IdentityFile": key and f'"{os.path.expanduser(key)}"',
        "User": user and f'"{user}"',
        "ConnectTimeout": option("timeout"),
    }
    words = [option("ssh_executable"), *(word for each in _SSH_SETTINGS for word in ("-o", each))]
    words += shlex.split(option("ssh_args") or "")
    words += [word for name, value in settings.items() if value for word in ("-o", f"{name}={value}")]
    words += [*shlex.split(option("ssh_common_args") or ""), *shlex.split(option("ssh_extra_args") or "")]
    # The plugin has worked this out for the module's call. Mitogen's has none.
    master = getattr(connection, "control_path", None)
    if master:
        words += ["-o", 'ControlPath="{}"'.format(master % {"directory": unfrackpath(option("control_path_dir"))})]
    return list(map(str, words))

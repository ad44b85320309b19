"""`make demo`: lint an old playbook, run its replacement twice, undo a bad change, and show a timeline.

It writes only to a temporary folder, and to READYHOOK_TIMELINE if that is set.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent


def heading(text: str) -> None:
    print(f"\n=== {text}\n", flush=True)


def free_ports(*services: str) -> dict[str, int]:
    with contextlib.ExitStack() as stack:
        held = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in services}
        return {f"{name}_port": server.getsockname()[1] for name, server in held.items()}


def play(playbook: str, folder: Path, ports: dict[str, int], **settings: str) -> None:
    env = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "playbooks/collections"),
        "ANSIBLE_HOME": str(folder / "ansible"),
        "ANSIBLE_REMOTE_TMP": str(folder / "ansible"),
        "ANSIBLE_LOCALHOST_WARNING": "0",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0",
        "PYTHONWARNINGS": "ignore",
        "READYHOOK_STATE_DIR": str(folder / "state"),
        **settings,
    }
    # Ansible refuses to start under any other encoding.
    if sys.flags.utf8_mode or sys.getfilesystemencoding() != "utf-8":
        env["LC_ALL"] = "C.UTF-8"
    variables = json.dumps({"folder": str(folder), **ports})
    command = [str(BIN / "ansible-playbook"), playbook, "--diff", "--extra-vars", variables]
    if subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL).returncode:
        sys.exit("the playbook failed")


def main() -> None:
    heading("The old playbook sleeps 45 seconds and hopes: readyhook-lint demo/before.yml")
    if subprocess.run([BIN / "readyhook-lint", "demo/before.yml"], cwd=ROOT).returncode != 1:
        sys.exit("the linter should have found the pause")
    ports = free_ports("shop")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            heading(
                "The new one renders two files, starts a service that takes 4 seconds, and waits for just that long"
            )
            play("demo/after.yml", folder, ports)
            for path in folder / "shop.env", folder / "compose.yaml":
                heading(f"{path.name}, quoted so that Compose reads exactly what was given")
                print(path.read_text(), end="")
            heading("A second run changes nothing and restarts nothing")
            play("demo/after.yml", folder, ports)
            heading("A change that breaks its service is undone, whichever module made it")
            play("demo/rollback.yml", folder, free_ports("kiosk"))
            heading("The timeline of a playbook that is halfway there; READYHOOK_TIMELINE=run.html makes a page too")
            ports = free_ports("search", "stock", "till")
            play("demo/halfway.yml", folder, ports, ANSIBLE_CALLBACKS_ENABLED="readyhook.deploy.timeline")
        finally:
            for pid_file in folder.glob("*pid"):
                with contextlib.suppress(OSError):
                    os.kill(int(pid_file.read_text()), signal.SIGTERM)


if __name__ == "__main__":
    main()

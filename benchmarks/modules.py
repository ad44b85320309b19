"""What a call costs when it has nothing to do: every command, and every module beside its built-in peer.

    python -m benchmarks.modules [--only commands|1|20]

Each call finds its file right, its service up or its port open. A command is timed from its start to its exit, and the
median of nine counts. Its peer is Python's own start, or for Compose the plain command.

The modules run over SSH on loopback, with pipelining and a master connection, on 1 host and on 20 with as many forks.
Each host has an sshd and a folder of its own; they share a private systemd and a private Docker engine. A task is timed
from its heading to the next. All tasks run once to make their files. Then the median of three rounds counts; of two for
large inputs, and one on 20 hosts. That leaves out the building of each module, which Ansible does once in a run.
"""

from __future__ import annotations

import argparse
import compileall
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from tests.support import docker, fakes, ssh, systemd
from tests.support.programs import BIN, ROOT, SEARCH_PATH, need

from . import waiters
from .ratios import ratio

_MANY = 50
_OWN = "{{ own_folder }}"
_SERVICE = {"image": docker.IMAGE, "command": ["sleep", "3600"], "network_mode": "none", "stop_signal": "SIGKILL"}
_PROJECT = {"services": {"app": _SERVICE}}
_NETWORK = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "loopback"}]}

Task = dict


class Stage(NamedTuple):
    """What the calls find."""

    folder: Path
    ports: list[int]
    url: str
    unit: str
    # A Python that runs where the private systemd does, and a folder that it may write to.
    python_of_systemd: Path
    folder_of_systemd: Path


class Comparison(NamedTuple):
    what: str
    ours: Task
    peer: str
    at_most: float | None = None


def settings(count: int) -> dict[str, Any]:
    return {
        f"pool{n}": {"url": f"https://db{n}.example.test/x?a={n}", "size": n, "tags": ["a", "b"]} for n in range(count)
    }


def variables(count: int) -> dict[str, str]:
    return {f"NAME_{n}": f"value {n}" for n in range(count)}


def set_up(stack: contextlib.ExitStack) -> Stage:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    patch.setenv("PATH", SEARCH_PATH)
    patch.setenv("READYHOOK_STATE_DIR", str(folder / "state"))
    stack.enter_context(docker.private_engine()).use(patch)
    Path(os.environ["DOCKER_CONFIG"], "cli-plugins/docker-compose").symlink_to(need("docker-compose"))
    (folder / "systemd").mkdir()
    system = stack.enter_context(systemd.systemd(folder / "systemd"))
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join(system.enter)} TMPDIR=/run {sys.executable} "$@"\n')
    python.chmod(0o755)
    (folder / "app.j2").write_text("name={{ inventory_hostname }}\n{% for n in range(20) %}key{{ n }}=x\n{% endfor %}")
    ports = [stack.enter_context(fakes.tcp_server(fakes.stay_silent)).port for _ in range(_MANY)]
    url = stack.enter_context(fakes.http_server(200)).url
    return Stage(folder, ports, url, system.start("exec sleep 3600"), python, system.folder)


def milliseconds(words: list[Any]) -> float:
    began = time.monotonic()
    subprocess.run(list(map(str, words)), check=True, capture_output=True)
    return 1000 * (time.monotonic() - began)


def time_commands(stage: Stage) -> None:
    folder = stage.folder / "commands"
    folder.mkdir()

    def data(name: str, content: object) -> Path:
        (folder / name).write_text(json.dumps(content))
        return folder / name

    def listed(count: int) -> Path:
        return data(f"{count}.list", [{"path": f"{folder}/{count}/{n}", "content": f"{n}\n"} for n in range(count)])

    project, stopped = data("compose.yaml", {"name": "up", **_PROJECT}), data("down.yaml", {"name": "down", **_PROJECT})
    calls: dict[str, list[Any]] = {
        "wait, for a port": ["wait", f"127.0.0.1:{stage.ports[0]}"],
        "wait, for a URL": ["wait", stage.url],
        "wait, for 1,000 files": ["wait", *["file:/"] * 1000],
        "observe, for 1 ms": ["observe", "--for", "0.001"],
        "files, 1": ["files", listed(1)],
        "files, 500": ["files", listed(500)],
        "restart": ["restart", "app", "--watch", project, "--", "true"],
        "completion": ["completion", "bash"],
        "up": ["up", project],
        "down": ["down", stopped],
    }
    for kind, make in ("env", variables), ("json", settings), ("yaml", settings):
        for count in 5, 5000:
            words = [kind, folder / f"{count}.{kind}", "--data", data(f"{count}-{kind}.json", make(count))]
            calls[f"render {kind}, {count:,} entries"] = ["render", *words]
    peers = {
        "up": ("docker compose up -d", ["docker", "compose", "-p", "plain", "-f", project, "up", "-d"]),
        "down": ("docker compose down", ["docker", "compose", "-f", stopped, "down"]),
    }
    for what, words in calls.items():
        name, peer = peers.get(what, ("Python's start", [sys.executable, "-c", "pass"]))
        rounds = [(milliseconds([BIN / "readyhook", *words]), milliseconds(peer)) for _ in range(10)]
        ours, theirs = map(statistics.median, zip(*rounds[1:]))
        ratio(f"readyhook {what}", ours, name, theirs)


def module(module_name: str, **options: Any) -> Task:
    return {f"readyhook.deploy.{module_name}": options}


def small_tasks(stage: Stage) -> tuple[list[Comparison], dict[str, Task]]:
    """Ours, and the peers by name."""
    source, port = str(stage.folder / "app.j2"), stage.ports[0]
    in_systemd = {"vars": {"ansible_python_interpreter": str(stage.python_of_systemd)}}
    with_docker = {"environment": {name: os.environ[name] for name in ("PATH", "DOCKER_HOST", "DOCKER_CONFIG")}}
    state = f"{stage.folder_of_systemd}/{{{{ inventory_hostname }}}}"
    restart = module("restart", name="app", unit=stage.unit, watch=[source], state_dir=state)
    unit = {"Service": {"Environment": variables(5)}}
    ours = [
        Comparison("wait, for a port", module("wait", targets=f"127.0.0.1:{port}"), "wait_for"),
        Comparison("wait, for a URL", module("wait", targets=stage.url), "uri"),
        Comparison("observe, for 1 s", {**module("observe", seconds=1), "no_log": True}, "pause"),
        Comparison("config_file", module("config_file", path=f"{_OWN}/a.conf", src=source), "template"),
        Comparison("files", module("files", files=[{"path": f"{_OWN}/b.conf", "src": source}]), "template"),
        Comparison("env_file", module("env_file", path=f"{_OWN}/a.env", variables=variables(5)), "copy"),
        Comparison("json_file", module("json_file", path=f"{_OWN}/a.json", data=settings(5)), "copy"),
        Comparison("yaml_file", module("yaml_file", path=f"{_OWN}/a.yaml", data=settings(5)), "copy"),
        Comparison("unit_file", module("unit_file", path=f"{_OWN}/a.service", data=unit), "copy"),
        Comparison("cni_config", module("cni_config", path=f"{_OWN}/net.d/a.conflist", config=_NETWORK), "copy"),
        Comparison("compose_file", module("compose_file", path=f"{_OWN}/compose.yaml", definition=_PROJECT), "copy"),
        Comparison(
            "compose", {**module("compose", path=f"{_OWN}/compose.yaml"), **with_docker}, "docker compose up -d"
        ),
        Comparison("restart", {**restart, **in_systemd}, "systemd_service"),
    ]
    plain_up = f"docker compose -p plain-{{{{ inventory_hostname }}}} -f {_OWN}/compose.yaml up -d"
    return ours, {
        "wait_for": {"wait_for": {"port": port}},
        "uri": {"uri": {"url": stage.url}},
        "pause": {"pause": {"seconds": 1}},
        "template": {"template": {"src": source, "dest": f"{_OWN}/template"}},
        "copy": {"copy": {"content": json.dumps(settings(5)), "dest": f"{_OWN}/copy"}},
        "docker compose up -d": {"command": plain_up, **with_docker},
        "systemd_service": {"systemd_service": {"name": stage.unit, "state": "started"}, **in_systemd},
    }


def large_tasks(stage: Stage) -> tuple[list[Comparison], dict[str, Task]]:
    source, data = str(stage.folder / "app.j2"), settings(2000)
    targets = [f"127.0.0.1:{port}" for port in stage.ports]
    files = [{"path": f"{_OWN}/many/{n}.conf", "src": source} for n in range(20)]
    ours = [
        Comparison(f"wait, for {_MANY} ports", module("wait", targets=targets), "a wait_for loop", 1 / 50),
        Comparison("files, 20", module("files", files=files), "a template loop"),
        Comparison("json_file, 2,000 entries", module("json_file", path=f"{_OWN}/b.json", data=data), "to_nice_json"),
        Comparison("yaml_file, 2,000 entries", module("yaml_file", path=f"{_OWN}/b.yaml", data=data), "to_nice_yaml"),
    ]
    peers = {
        "a wait_for loop": {"wait_for": {"port": "{{ item }}"}, "loop": stage.ports},
        "a template loop": {"template": {"src": source, "dest": _OWN + "/{{ item }}"}, "loop": list(range(20))},
    }
    for name in "to_nice_json", "to_nice_yaml":
        peers[name] = {
            "copy": {"content": f"{{{{ data | {name} }}}}", "dest": f"{_OWN}/{name}"},
            "vars": {"data": data},
        }
    return ours, peers


def time_modules(stage: Stage, count: int, ours: list[Comparison], peers: dict[str, Task], rounds: int) -> None:
    tasks = {**{each.what: each.ours for each in ours}, **peers}
    with contextlib.ExitStack() as stack:
        hosts = {}
        for number in range(count):
            folder = Path(tempfile.mkdtemp(dir=stage.folder))
            host = stack.enter_context(ssh.ssh_host(folder, sys.executable))
            hosts[f"host{number}-of-{count}"] = {**host, "own_folder": str(folder), "readyhook_progress": False}
        # Over SSH, a host would keep its state in the machine's own folder.
        state = {"READYHOOK_STATE_DIR": f"{_OWN}/state"}
        played = [{**task, "environment": {**state, **task.get("environment", {})}} for task in tasks.values()]
        with waiters.playing(played * (1 + rounds), hosts) as await_line:
            starts = [*(await_line("TASK") for _ in played * (1 + rounds)), await_line("PLAY RECAP")]
    spans = [later - earlier for earlier, later in zip(starts, starts[1:])][len(tasks) :]
    times = {name: statistics.median(spans[place :: len(tasks)]) for place, name in enumerate(tasks)}
    for what, _, peer, at_most in ours:
        ratio(f"{what}, on {count} host{'s' * (count > 1)}", times[what], peer, times[peer], at_most=at_most, unit="s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["commands", "1", "20"])
    only = parser.parse_args().only
    # As an install does.
    compileall.compile_dir(ROOT / "lib", quiet=1)
    with contextlib.ExitStack() as stack:
        stage = set_up(stack)
        if only in (None, "commands"):
            time_commands(stage)
        if only in (None, "1"):
            time_modules(stage, 1, *small_tasks(stage), rounds=3)
            time_modules(stage, 1, *large_tasks(stage), rounds=2)
        if only in (None, "20"):
            time_modules(stage, 20, *small_tasks(stage), rounds=1)


if __name__ == "__main__":
    main()

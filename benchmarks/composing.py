"""A call that finds 30 services unchanged, beside `docker compose up -d` on the same project.

Each side has a project of its own on one private engine, made by itself, and the two take turns. Both use Compose as
Docker's plugin. The figure is the median wall-clock time. Every service has an env file and a mounted config file.
"""

from __future__ import annotations

import argparse
import compileall
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

import readyhook
from tests.containers.projects import Project, server
from tests.support.docker import private_engine
from tests.support.programs import BIN, ROOT, SEARCH_PATH, need

from . import ratios

SERVICES = 30


def make(folder: Path) -> Path:
    project = Project(folder)
    (folder / "app.env").write_text("A=1\n")
    (folder / "app.conf").write_text("one\n")
    each = server(networks=["default"], env_file="app.env", volumes=["./app.conf:/app.conf:ro"])
    return project.write(**{f"service{number}": each for number in range(SERVICES)}).path


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return 1000 * (time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--compose", type=os.path.abspath, help="the program of another release of Compose")
    arguments = parser.parse_args()
    # As an install does.
    compileall.compile_dir(ROOT / "lib", quiet=1)
    with private_engine() as docker, tempfile.TemporaryDirectory() as folder:
        Path(folder, "cli-plugins").mkdir()
        Path(folder, "cli-plugins/docker-compose").symlink_to(arguments.compose or need("docker-compose"))
        os.environ.update(DOCKER_HOST=docker.host, DOCKER_CONFIG=folder, PATH=SEARCH_PATH)
        ours, plain = make(Path(folder, "ours")), make(Path(folder, "plain"))
        sides = {
            "compose_up": lambda: readyhook.compose_up(ours),
            "readyhook up, with Python's start": command(BIN / "readyhook", "up", ours),
            "docker compose up -d": command("docker", "compose", "-f", plain, "up", "-d"),
        }
        _first, *times = [list(map(milliseconds, sides.values())) for _ in range(arguments.trials + 1)]
    *own, (peer_name, peer) = zip(sides, map(statistics.median, zip(*times)))
    for name, median in own:
        ratios.ratio(f"{SERVICES} unchanged services, {name}", median, peer_name, peer, at_most=1)


if __name__ == "__main__":
    main()

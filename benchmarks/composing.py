"""A call that finds 30 services unchanged, beside `docker compose up -d` on the same project.

Each side has a project of its own on one private engine, made by itself, and the two take turns. Both use Compose as
Docker's plugin. The figure is the median wall-clock time. Every service has an env file and a mounted config file.

Then `down` of the same projects, with their containers and again without.

Then the outage of a release that ends as it starts: from the end of the good container to the start of its successor,
by the engine's clock. Its peer is the same by hand: `up --wait`, the old file, and `up --wait` again.
"""

from __future__ import annotations

import argparse
import compileall
import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

import readyhook
from readyhook.durations import timestamp
from tests.containers.projects import Project, check, one_shot, server
from tests.support.docker import Engine, private_engine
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


def downs(ours: Path, plain: Path, trials: int) -> None:
    ups = command(BIN / "readyhook", "up", ours, "--no-wait"), command("docker", "compose", "-f", plain, "up", "-d")
    sides = command(BIN / "readyhook", "down", ours), command("docker", "compose", "-f", plain, "down")
    times = []
    for _ in range(trials):
        # One project at a time, so that each finds the engine equally busy.
        times.append([milliseconds(work) for up, down in zip(ups, sides) for work in (up, down, down)])
    _, first, again, _, peers_first, peers_again = map(statistics.median, zip(*times))
    ratios.ratio(f"readyhook down of {SERVICES} services", first, "docker compose down", peers_first)
    ratios.ratio("readyhook down with nothing left", again, "docker compose down", peers_again)


def outages(docker: Engine, folder: Path, trials: int) -> tuple[float, float]:
    """The median seconds with `rollback`, and by hand."""
    ours, plain = Project(folder / "rolled"), Project(folder / "by-hand")
    good, bad = server(healthcheck=check("true")), one_shot("exit 1", healthcheck=check("false"))

    def with_rollback(service: object) -> None:
        with contextlib.suppress(readyhook.NotReady):
            readyhook.compose_up(ours.write(web=service).path, rollback=True)

    def by_hand(service: object) -> None:
        words = ["docker", "compose", "-f", str(plain.write(web=service).path), "up", "--wait"]
        if subprocess.run(words, capture_output=True).returncode and service is bad:
            by_hand(good)

    def outage(deploy: Callable[[object], None], name: str) -> float:
        deploy(good)
        old, began = docker.inspect(name)["Id"], time.time()
        deploy(bad)
        span = f"--since={began}", f"--until={time.time()}"
        ended = docker("events", *span, f"--filter=container={old}", "--filter=event=die", "--format={{.TimeNano}}")
        state = docker.inspect(name)["State"]
        assert state["Running"]
        return timestamp(state["StartedAt"]) - int(ended) / 1e9

    times = [(outage(with_rollback, "rolled-web-1"), outage(by_hand, "by-hand-web-1")) for _ in range(trials)]
    return statistics.median(each for each, _ in times), statistics.median(each for _, each in times)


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
        os.environ["READYHOOK_STATE_DIR"] = f"{folder}/state"
        ours, plain = make(Path(folder, "ours")), make(Path(folder, "plain"))
        sides = {
            "compose_up": lambda: readyhook.compose_up(ours),
            "readyhook up, with Python's start": command(BIN / "readyhook", "up", ours),
            "docker compose up -d": command("docker", "compose", "-f", plain, "up", "-d"),
        }
        _first, *times = [list(map(milliseconds, sides.values())) for _ in range(arguments.trials + 1)]
        downs(ours, plain, trials=5)
        rolled_back, by_hand = outages(docker, Path(folder), trials=9)
    *own, (peer_name, peer) = zip(sides, map(statistics.median, zip(*times)))
    for name, median in own:
        ratios.ratio(f"{SERVICES} unchanged services, {name}", median, peer_name, peer, at_most=1)
    ratios.ratio("the outage of a release that is rolled back", rolled_back, "by hand", by_hand, unit="s")


if __name__ == "__main__":
    main()

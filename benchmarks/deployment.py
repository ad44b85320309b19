"""A deployment of three real services, written with a pause and `until` loops, and written with Readyhook.

    python -m benchmarks.deployment [--trials N] [--delay SECONDS] [--pause SECONDS]

Each playbook starts a service and waits for it, three times over: PostgreSQL, which recovers from a crash; RabbitMQ;
and Redis, which loads its dump. Nothing slows them down but that work. Dead time runs from the instant at which a
service's own log says that it is ready to the start of the task after the wait. The playbooks take turns on this
machine, and the figures are medians.

The `until` loops ask with the service's own client. Their delay is 10 s, the median among the waiting tasks of eight
public repositories such as kubespray and kolla-ansible (model-labelled). The pause, for Redis, is given the same 10 s.
"""

from __future__ import annotations

import argparse
import contextlib
import datetime
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, ContextManager, Iterator, NamedTuple

from tests.support import services
from tests.support.processes import eventually, free_port, running
from tests.support.programs import missing, need

from . import waiters
from .ratios import figure, ratio

_ROWS = 3_000_000
_KEYS = 4_000_000
_RABBITMQ_CLIENT = "/usr/lib/rabbitmq/bin/rabbitmq-diagnostics"


class Started(NamedTuple):
    target: str
    # A command that exits 0 once it is ready, or None where the old playbook pauses.
    client: list[str] | None
    # When it became ready, in seconds since the epoch. Waits until the log says so.
    ready_at: Callable[[], float]


class Timing(NamedTuple):
    start_up: float
    dead: float


Service = Callable[[], ContextManager[Started]]


def logged_at(log: Path, words: str, layout: str) -> Callable[[], float]:
    def read() -> float:
        pattern = re.compile(rf"(\d+[- ]\w+[- ]\d+ [\d:]+\.\d+).*{words}")
        line = eventually(lambda: log.exists() and pattern.search(log.read_text()))
        return datetime.datetime.strptime(line[1], layout).timestamp()

    return read


def postgres(stack: contextlib.ExitStack) -> Service:
    folder, _, become = stack.enter_context(services.folder_of("postgres"))
    crashed, port = folder / "crashed", str(free_port())
    address = ["-h", "127.0.0.1", "-p", port, "-U", "postgres"]

    def server(data: Path, log: Path) -> ContextManager[Any]:
        settings = ["--listen_addresses=127.0.0.1", "--fsync=off", "--max_wal_size=10GB", "--autovacuum=off"]
        command = [*become, need("postgres"), "-D", data, "-p", port, "-k", folder, *settings]
        return running(command, log, stop=signal.SIGQUIT, cwd=folder)

    create = [need("initdb"), "-D", crashed, "-U", "postgres", "--no-sync", "--auth=trust", "--locale=C"]
    subprocess.run([*become, *create], check=True, capture_output=True, cwd=folder)
    ready = "ready to accept connections", "%Y-%m-%d %H:%M:%S.%f"
    with server(crashed, folder / "log"):
        logged_at(folder / "log", *ready)()
        fill = f"CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders SELECT generate_series(1, {_ROWS})"
        subprocess.run([need("psql"), *address, "-c", fill], check=True, capture_output=True)

    @contextlib.contextmanager
    def start() -> Iterator[Started]:
        data, log = folder / "data", folder / "log"
        log.unlink()
        with server(data, log):
            yield Started(
                f"postgres://postgres@127.0.0.1:{port}", [need("pg_isready"), *address], logged_at(log, *ready)
            )
        shutil.rmtree(data)
        copy()

    def copy() -> None:
        subprocess.run(["cp", "-a", crashed, folder / "data"], check=True)

    copy()
    return start


def rabbitmq(_stack: contextlib.ExitStack) -> Service:
    if not os.path.exists(_RABBITMQ_CLIENT):
        missing("rabbitmq-server")

    @contextlib.contextmanager
    def start() -> Iterator[Started]:
        with tempfile.TemporaryDirectory() as name, services.rabbitmq(Path(name)) as broker:
            variables = [f"{key}={value}" for key, value in broker.env.items() if os.environ.get(key) != value]
            client = ["env", *variables, _RABBITMQ_CLIENT, "check_port_listener", str(broker.port)]
            log = Path(name, "logs/rabbit@localhost.log")
            ready_at = logged_at(log, "started TCP listener", "%Y-%m-%d %H:%M:%S.%f")
            yield Started(f"amqp://127.0.0.1:{broker.port}", client, ready_at)

    return start


def redis(stack: contextlib.ExitStack) -> Service:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    with services.redis(folder, "--enable-debug-command", "local") as server:
        server.ask("debug", "populate", _KEYS)
        server.ask("save")

    @contextlib.contextmanager
    def start() -> Iterator[Started]:
        with services.redis(folder) as server:
            ready_at = logged_at(folder / f"redis-{server.port}.log", "Ready to accept", "%d %b %Y %H:%M:%S.%f")
            yield Started(f"redis://127.0.0.1:{server.port}", None, ready_at)

    return start


def deploy(starters: dict[str, Service], wait_for: Callable[[str], dict[str, Any]]) -> list[Timing]:
    """This process stands in for a service manager: the task that starts a service asks it through a pipe."""
    with contextlib.ExitStack() as stack:
        pipe = Path(stack.enter_context(tempfile.TemporaryDirectory()), "pipe")
        os.mkfifo(pipe)
        start = {"command": f"cat {pipe}", "register": "started"}
        tasks = [task for name in starters for task in (start, wait_for(name))]
        moments = []
        with waiters.playing([*tasks, {"debug": {"msg": "deployed"}}]) as await_line:
            await_line("TASK")
            for starter in starters.values():
                with pipe.open("w") as answer:
                    began, service = time.time(), stack.enter_context(starter())
                    print(service.target, shlex.join(service.client or ()), sep="\n", file=answer)
                await_line("TASK")
                await_line("TASK")
                moments.append((began, service.ready_at, time.time()))
        return [Timing(ready_at() - began, went_on - ready_at()) for began, ready_at, went_on in moments]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--delay", type=int, default=10)
    parser.add_argument("--pause", type=int, default=10)
    arguments = parser.parse_args()

    def with_readyhook(_name: str) -> dict[str, Any]:
        return {"readyhook.deploy.wait": {"targets": ["{{ started.stdout_lines[0] }}"]}}

    def by_hand(name: str) -> dict[str, Any]:
        if name == "Redis":
            return {"pause": {"seconds": arguments.pause}}
        retry = {"register": "reply", "until": "reply.rc == 0", "retries": 30, "delay": arguments.delay}
        return {"command": "{{ started.stdout_lines[1] }}", **retry}

    with contextlib.ExitStack() as stack:
        starters = {"PostgreSQL": postgres(stack), "RabbitMQ": rabbitmq(stack), "Redis": redis(stack)}
        trials = [(deploy(starters, with_readyhook), deploy(starters, by_hand)) for _ in range(arguments.trials)]
    ours, theirs = zip(*trials)
    if any(timing.dead < 0 for run in theirs for timing in run):
        raise SystemExit("the pause ended before Redis was ready; give a longer --pause")
    for index, name in enumerate(starters):
        figure(f"{name} starts in", statistics.median(run[index].start_up for run in ours + theirs), "s")
        own, peer = (statistics.median(run[index].dead for run in runs) for runs in (ours, theirs))
        ratio(f"dead time after {name}", own, "a pause" if name == "Redis" else "until", peer, unit="s")
    own, peer = (statistics.median(sum(timing.dead for timing in run) for run in runs) for runs in (ours, theirs))
    ratio("dead time of the deployment", own, "a pause and until loops", peer, at_most=0.02, unit="s")


if __name__ == "__main__":
    main()

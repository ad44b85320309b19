"""Waits beside wait_for, uri with until, wait-for-it and wait-on.

    python -m benchmarks.waiting [--trials N] [--plot FILE.svg]

Lag runs from the instant that a loopback server becomes ready to the waiter's return: the exit of a command, or the
printed result of an Ansible task. The instants are spread evenly over one of the waiter's polling periods, or several,
after it has had time to start. Load is the requests a second that the server had to answer with 503 until then.
"""

from __future__ import annotations

import argparse
import asyncio
import compileall
import contextlib
import math
import multiprocessing
import random
import resource
import shutil
import socket
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple

from tests.support import fakes
from tests.support.processes import free_port
from tests.support.programs import BIN, ROOT

from . import waiters
from .ratios import figure, ratio

WAIT = [BIN / "readyhook", "wait"]
WAIT_FOR_IT = BIN / "wait-for-it"
WAIT_ON = shutil.which("wait-on") or shutil.which("wait-on", path=BIN.parent / "node_modules/.bin")
_TIME_TO_START = 1.5
_SLOW_ANSWER = 3


class Point(NamedTuple):
    lag_ms: float
    requests_a_second: float


def instants(trials: int, period: float) -> list[float]:
    spread = [_TIME_TO_START + period * (number + random.random()) / trials for number in range(trials)]
    return random.sample(spread, trials)


def port_lag(waiter: waiters.Waiter, trials: int) -> float:
    ports, lags = [free_port() for _ in range(trials)], []
    delays = instants(trials, 1)
    for number, trial in enumerate(waiter(ports)):
        with socket.socket() as listener:
            opened = []

            def open_late(number: int = number, opened: list[float] = opened) -> None:
                time.sleep(delays[number])
                listener.bind(("127.0.0.1", ports[number]))
                opened.append(time.monotonic())
                listener.listen()

            lags.append(trial(open_late) - opened[0])
    return 1000 * statistics.median(lags)


def http_lag(waiter: waiters.Waiter, trials: int, period: float = 1) -> Point:
    ready_at: dict[int, float] = {}
    refusals: dict[int, list[float]] = {}

    def answer(request: Any) -> int:
        port, now = request.server.port, time.monotonic()
        if now >= ready_at.get(port, now + 1):
            return 200
        refusals.setdefault(port, []).append(now)
        return 503

    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(fakes.http_server(answer)).port for _ in range(trials)]
        delays, lags = instants(trials, period), []
        for number, trial in enumerate(waiter(ports)):
            port, delay = ports[number], delays[number]
            returned = trial(lambda port=port, delay=delay: ready_at.update({port: time.monotonic() + delay}))  # type: ignore[misc]
            lags.append(returned - ready_at[port])
    gaps = [later - earlier for times in refusals.values() for earlier, later in zip(times, times[1:])]
    return Point(1000 * statistics.median(lags), 1 / statistics.mean(gaps))


def local(port: int) -> str:
    return f"127.0.0.1:{port}"


def compare_port_lag(trials: int) -> None:
    ours = port_lag(waiters.command(lambda port: [*WAIT, local(port)]), trials)
    wait_for = port_lag(waiters.task(lambda port: {"wait_for": {"port": port}}), trials)
    module = port_lag(waiters.task(lambda port: {"readyhook.deploy.wait": {"targets": [local(port)]}}), trials)
    wait_for_it = port_lag(waiters.command(lambda port: [WAIT_FOR_IT, "-s", local(port)]), trials)
    what = "lag after a port opens"
    ratio(what, ours, "wait_for", wait_for, at_most=0.1)
    ratio(what, ours, "wait-for-it", wait_for_it)
    if WAIT_ON:
        wait_on = port_lag(waiters.command(lambda port: [WAIT_ON, f"tcp:{local(port)}"]), trials)
        ratio(what, ours, "wait-on", wait_on, at_most=0.4)
    ratio(f"{what}, as a task", module, "wait_for", wait_for)


def compare_http_lag(trials: int) -> dict[str, Point]:
    def ours(*flags: str) -> Point:
        return http_lag(waiters.command(lambda port: [*WAIT, f"http://{local(port)}", *flags]), trials)

    def uri(port: int) -> dict[str, Any]:
        retry = {"register": "reply", "until": "reply.status == 200", "retries": 30, "delay": 1}
        return {"uri": {"url": f"http://{local(port)}"}, **retry}

    points = {"readyhook": ours(), "readyhook --interval 250ms": ours("--interval", "250ms")}
    module = waiters.task(lambda port: {"readyhook.deploy.wait": {"targets": [f"http://{local(port)}"]}})
    points["readyhook.deploy.wait"] = http_lag(module, trials)
    points["uri with until, delay 1"] = http_lag(waiters.task(uri), trials, period=3)
    what = "lag after 503 turns to 200"
    if WAIT_ON:
        points["wait-on"] = http_lag(waiters.command(lambda port: [WAIT_ON, f"http-get://{local(port)}"]), trials)
        ratio(what, points["readyhook"].lag_ms, "wait-on", points["wait-on"].lag_ms, at_most=0.5)
    ratio(f"{what}, as a task", points["readyhook.deploy.wait"].lag_ms, "uri", points["uri with until, delay 1"].lag_ms)
    for name, point in points.items():
        figure(f"load from {name}", point.requests_a_second, "requests/s", at_most=20 if "ready" in name else None)
    return points


def compare_ready_targets(trials: int) -> None:
    with contextlib.ExitStack() as stack:
        silent = stack.enter_context(fakes.tcp_server(fakes.stay_silent)).port
        greeter = stack.enter_context(fakes.tcp_server(fakes.say(b"220 hello\r\n"))).port
        for kind, port in ("silent", silent), ("greeting", greeter):
            commands = [*WAIT, local(port)], [WAIT_FOR_IT, "-s", local(port)]
            rounds = [[waiters.measured(words)[0] for words in commands] for _ in range(2 * trials)]
            ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds))
            ratio(f"the command on a ready, {kind} port", ours, "wait-for-it", theirs, at_most=0.8)


def measure_deadline() -> None:
    def drip(sock: socket.socket, server: Any) -> None:
        sock.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while not server.closing.wait(0.2):
            sock.sendall(b"x")

    with fakes.tcp_server(fakes.stay_silent) as mute, fakes.tcp_server(drip) as dripping:
        targets = [f"{scheme}://{mute.address}" for scheme in ("https", "galera", "grpc")]
        targets += [dripping.url, "cmd:sh -c 'sleep 60 & sleep 60'"]
        overrun = max(waiters.measured([*WAIT, target, "--timeout", 3])[0] - 3 for target in targets)
    figure("the worst overrun of a deadline, from the start of the process to its exit", overrun, "s", at_most=0.2)


def limit_files() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def measure_many_targets() -> None:
    closed = local(free_port())
    with fakes.http_server(503) as busy, fakes.tcp_server(fakes.stay_silent) as mute:
        kinds: dict[str, Callable[[int], str]] = {
            "closed ports": lambda _: closed,
            "URLs that answer 503": lambda number: f"{busy.url}/{number}",
            "URLs that hang": lambda number: f"{mute.url}/{number}",
        }
        for name, target in kinds.items():
            words = [*WAIT, *map(target, range(1000)), "--timeout", 10]
            seconds, cpu, megabytes = waiters.measured(words, preexec_fn=limit_files)
            figure(f"1,000 {name}, CPU", cpu / seconds, "of a core", at_most=0.5)
            figure(f"1,000 {name}, memory", megabytes, "MB", at_most=100)


def answer_slowly(listener: socket.socket) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            await reader.readuntil(b"\r\n\r\n")
            await asyncio.sleep(_SLOW_ANSWER)
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n")
            await writer.drain()

    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=4096)).serve_forever()

    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    asyncio.run(serve())


def measure_slow_targets(count: int = 10_000) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        server = multiprocessing.get_context("fork").Process(target=answer_slowly, args=[listener])
        server.start()
        try:
            targets = [f"http://{local(listener.getsockname()[1])}/{number}" for number in range(count)]
            words = [*WAIT, *targets, "--", "touch", Path(folder, "ready")]
            seconds, cpu, megabytes = waiters.measured(words, preexec_fn=limit_files)
        finally:
            server.kill()
            server.join()
        if not Path(folder, "ready").exists():
            raise SystemExit(f"{count:,} slow targets did not become ready")
    what = f"{count:,} URLs that answer in {_SLOW_ANSWER} s"
    ratio(f"{what}, until all are ready", seconds, "1,024 at a time", math.ceil(count / 1024) * _SLOW_ANSWER, unit="s")
    figure(f"{what}, CPU", cpu / seconds, "of a core")
    figure(f"{what}, memory", megabytes, "MB", at_most=150)


def measure_command_pace() -> None:
    with tempfile.NamedTemporaryFile("r") as runs:
        waiters.measured([*WAIT, f"cmd:sh -c 'echo >>{runs.name}; exit 1'", "--timeout", 10])
        figure("a command that keeps failing", len(runs.readlines()), "runs in 10 s", at_most=30)


def plot(points: dict[str, Point], path: str) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    chart, axes = pyplot.subplots(figsize=(7, 4))
    for name, point in points.items():
        axes.scatter(point.requests_a_second, point.lag_ms, color="tab:blue" if "ready" in name else "tab:orange")
        offset, side = ((0, -14), "right") if "interval" in name else ((0, 8), "center")
        axes.annotate(name, point[::-1], offset, textcoords="offset points", ha=side)
    axes.set(xscale="log", yscale="log", xlim=(0.3, 50), ylim=(10, 3000), title="After a 503 turns to 200")
    axes.set(xlabel="load on the server in the first seconds (requests a second)", ylabel="median lag (ms)")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
    chart.savefig(path, bbox_inches="tight", metadata={"Date": None, "Creator": None} if path.endswith("svg") else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--plot", metavar="FILE", help="draw lag against load")
    arguments = parser.parse_args()
    # As an install does, and as the peers' has; PYTHONDONTWRITEBYTECODE would have us compile at every start.
    compileall.compile_dir(ROOT / "lib", quiet=1)
    if not WAIT_ON:
        print("wait-on is left out: it is not on the PATH")
    compare_port_lag(arguments.trials)
    points = compare_http_lag(arguments.trials)
    compare_ready_targets(arguments.trials)
    measure_deadline()
    measure_many_targets()
    measure_slow_targets()
    measure_command_pace()
    if arguments.plot:
        plot(points, arguments.plot)


if __name__ == "__main__":
    main()

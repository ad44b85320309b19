"""One table of histories, run on each real keeper. They run side by side, since most of their time is spent asleep."""

import concurrent.futures
import contextlib
from typing import NamedTuple

import pytest

from tests.support import docker, pebble, systemd

from . import keepers

pytestmark = pytest.mark.slow

SETTLING = "has not yet stayed up"
SERVE = "exec sleep 600"
CRASH = "echo no ledger for $TOKEN; sleep 1.5; exit 3"


class History(NamedTuple):
    script: str
    signals: bool = False
    restarts: bool = False
    one_shot: bool = False
    timeout: float = 60


HISTORIES = {
    "crash-loop": History(CRASH, restarts=True, timeout=15),
    "early-crash": History(CRASH),
    "one-shot": History("sleep 0.5", one_shot=True),
    "stop": History(SERVE),
    # These come last, since their waits must have looked before they are ready.
    "quiet-start": History(SERVE),
    "slow-start": History(f"sleep 2; touch $UP; {SERVE}", signals=True),
}
KEEPERS = ["systemd", "docker", "podman", "kubelet", "pebble"]


def start_keeper(kind, stack, request):
    if kind == "systemd":
        folder = request.getfixturevalue("tmp_path_factory").mktemp("systemd")
        return keepers.Systemd(stack.enter_context(systemd.systemd(folder)))
    if kind == "kubelet":
        return keepers.Kubelet(request.getfixturevalue("cluster"))
    if kind == "pebble":
        return keepers.Pebble({name: stack.enter_context(pebble.pebble()) for name in HISTORIES})
    engine = stack.enter_context(docker.private_engine("podman" if kind == "podman" else docker.CHOSEN))
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    if kind == "docker":
        engine.use(patch)
        return keepers.Docker(engine)
    patch.setenv("PATH", str(engine.programs), prepend=":")
    return keepers.Podman(engine)


def start_histories(keeper, pool):
    """Each wait begins before its service does. Only the crash loop's, which must time out, is left running."""
    wanted = {name: each for name, each in HISTORIES.items() if keeper.has_one_shots or not each.one_shot}
    waits = {name: pool.submit(keeper.wait, name, each.timeout) for name, each in wanted.items()}
    for name, each in wanted.items():
        keeper.start(name, each.script, signals=each.signals, restarts=each.restarts, one_shot=each.one_shot)
    concurrent.futures.wait([each for name, each in waits.items() if name != "crash-loop"])
    return waits


@pytest.fixture(scope="module")
def runs(request):
    """For each kind, its keeper and its waits; or why this machine lacks it."""
    found = {}
    with contextlib.ExitStack() as stack, concurrent.futures.ThreadPoolExecutor(2 * len(HISTORIES)) as pool:
        for kind in KEEPERS:
            try:
                keeper = start_keeper(kind, stack, request)
                found[kind] = keeper, start_histories(keeper, pool)
            except pytest.skip.Exception as skipped:
                found[kind] = skipped.msg
        yield found


@pytest.fixture(params=KEEPERS)
def run(request, runs):
    return pytest.skip(runs[request.param]) if isinstance(runs[request.param], str) else runs[request.param]


@pytest.fixture
def keeper(run):
    return run[0]


@pytest.fixture
def reports(run):
    return {name: wait.result() for name, wait in run[1].items()}


def has_settled(report):
    return any(SETTLING in each.reason for each in report.history)


def test_what_has_no_signal_must_first_stay_up_and_is_then_ready_at_once(keeper, reports):
    assert (reports["quiet-start"].state, has_settled(reports["quiet-start"])) == ("ready", True)
    again = keeper.wait("quiet-start", 60)
    assert (again.state, again.attempts) == ("ready", 1)


def test_a_slow_start_is_ready_with_its_signal(reports):
    report = reports["slow-start"]
    assert (report.state, len(report.history) > 1, has_settled(report)) == ("ready", True, False)


def test_an_early_crash_fails_with_its_masked_last_lines(reports):
    assert (reports["early-crash"].state, reports["early-crash"].details[-1]) == ("failed", "log: no ledger for ***")


def test_a_crash_loop_is_never_ready(reports):
    assert (reports["crash-loop"].state, reports["crash-loop"].details[-1]) == ("waiting", "log: no ledger for ***")


def test_a_one_shot_is_ready_when_it_has_succeeded(keeper, reports):
    if not keeper.has_one_shots:
        pytest.skip("Pebble has no one-shots")
    assert reports["one-shot"].state == "ready"
    assert any(words in reports["one-shot"].reason for words in ("it ran and", "it has run to the end"))


def test_what_was_stopped_is_neither_ready_nor_failed(keeper, reports):
    assert reports["stop"].state == "ready"
    keeper.stop("stop")
    assert keeper.wait("stop", 1).state == "waiting"

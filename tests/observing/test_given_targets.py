"""Targets are tried from the start to the end, on a simulated clock."""

import pytest

from readyhook.attempts.options import WaitOptions
from readyhook.attempts.outcome import FAILED, Outcome
from readyhook.observing.events import Log
from readyhook.observing.given_targets import GivenTargets
from readyhook.waiting import api
from readyhook.waiting.loop import Loop
from tests.waiting.simulation import BUSY, HANG, REFUSED, UP, Service, SimulatedClock, Target

BROKEN = Outcome(FAILED, "broken")


def observed(service, **options):
    clock, log = SimulatedClock(0), Log(0)
    probes = api.probes_for([Target(service)], options, dry_run=False)
    clock.loop = Loop(probes, WaitOptions(timeout=20), 0, clock, throughout=True)
    given = GivenTargets(probes, clock.loop, log)
    clock.loop.run(given.changed)
    assert clock.now() == 20
    return given, [event.reason for event in log.close()[0]]


def by_turns(*steps):
    """Pairs of a time and how it behaves from then on."""
    return Service(lambda now: [behaviour for since, behaviour in steps if since <= now + 1e-6][-1])


@pytest.mark.parametrize(
    ("steps", "options", "verdict", "reasons"),
    [
        ([(0, BUSY), (3, UP)], {}, "was ready after 3.0 s and stayed so", ["is ready: up"]),
        ([(0, UP)], {}, "was ready from the start, which proves nothing", ["was ready from the start"]),
        ([(0, UP)], {"stable": 5}, "was ready from the start, which proves nothing", ["was ready from the start"]),
        ([(0, REFUSED)], {"gone": True}, "was gone from the start, which proves nothing", ["was gone from the start"]),
        ([(0, BUSY)], {}, "was never ready: busy", []),
        (
            [(0, BUSY), (3, UP), (8, BUSY), (9, UP)],
            {},
            "was ready after 3.0 s; it lapsed once, so a wait needs stable",
            ["is ready: up", "has lapsed: busy", "is ready again"],
        ),
        (
            [(0, BUSY), (3, UP), (8, (HANG, UP))],
            {},
            "was ready after 3.0 s; it lapsed once, and at the end: no answer",
            ["is ready: up", "has lapsed: no answer"],
        ),
        (
            [(0, BUSY), (2, BROKEN), (3, UP)],
            {},
            "was ready after 3.0 s, but a wait would have failed after 2.0 s",
            ["has failed: broken", "is ready: up"],
        ),
        (
            [(0, (3, UP))],
            {},
            "was ready after 3.0 s and stayed so",
            ["is ready, at a first attempt that took this long"],
        ),
    ],
)
def test_what_is_said_of_a_target(steps, options, verdict, reasons):
    given, events = observed(by_turns(*steps), **options)
    assert (str(given.results[0]), events) == (f"service {verdict}", reasons)
    assert list(given.proven()) == (["service"] if reasons == ["is ready: up"] else [])


def test_a_target_with_options_is_not_suggested_as_bare_text():
    given, events = observed(by_turns((0, UP), (3, REFUSED)), gone=True)
    assert (events, given.proven()) == (["is gone: refused"], {})


def test_a_service_that_is_ready_is_soon_asked_only_twice_a_second():
    service = Service(UP)
    observed(service)
    late = [each for each in service.tried_at if 10 <= each < 18]
    assert {round(later - earlier, 3) for earlier, later in zip(late, late[1:])} == {0.5}

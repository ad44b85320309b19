"""Read the state of a pod's containers."""

from __future__ import annotations

from typing import Iterator

from ..durations import timestamp
from ..formats.documents import Data, at, map_at, maps_at, number_at, text_at
from ..net.server_clock import ServerClock
from .state import Phase, Signal, State

# A kubelet looks at its containers once a second, and then has to report. So its silence is good only up to then.
_REPORTS_LATE = 2.0


def read(pod: Data, reported: str, clock: ServerClock, now: float) -> Iterator[tuple[str, State]]:
    """Yield each container's name and state. `reported` is when the API server took in the pod's status."""
    specs = {each.get("name"): each for each in _containers(map_at(pod, "spec"))}
    behind, count = _node_is_behind(pod, reported), crashes(pod)
    for status in _statuses(pod):
        name, since = text_at(status, "name"), text_at(status, "state.running.startedAt")
        has_ended = at(status, "state.terminated.exitCode") == 0
        is_up = since and status.get("ready") is not False
        state = State(
            Phase.RUNNING if is_up else Phase.DONE if has_ended else Phase.CHANGING,
            "it is ready" if is_up or has_ended else "it is not ready",
            signal=_signal(specs.get(name, {})),
            identity=text_at(pod, "metadata.uid"),
            run=(name, since),
            started=clock.on_our_clock(timestamp(since) + behind),
            seen=now - _REPORTS_LATE,
            crashes=count,
            follows_crash=number_at(status, "restartCount") > 0,
        )
        yield name, state


def of_unseen_pods(workload: Data, reported: str, clock: ServerClock, now: float) -> State:
    """For a user who may not list pods: they have been up at least since the workload's status last changed."""
    lasting = _containers(map_at(workload, "spec.template.spec"))
    return State(
        Phase.RUNNING,
        "it is ready",
        signal=Signal.NONE if Signal.NONE in map(_signal, lasting) else Signal.PASSING,
        identity=text_at(workload, "metadata.uid"),
        run=reported,
        started=clock.on_our_clock(timestamp(reported)),
        seen=now - _REPORTS_LATE,
    )


def crashes(pod: Data) -> int:
    return sum(number_at(status, "restartCount") for status in _statuses(pod))


def _containers(spec: Data) -> list[Data]:
    """Those that stay."""
    sidecars = [each for each in maps_at(spec, "initContainers") if each.get("restartPolicy") == "Always"]
    return [*sidecars, *maps_at(spec, "containers")]


def _statuses(pod: Data) -> list[Data]:
    return [*maps_at(pod, "status.initContainerStatuses"), *maps_at(pod, "status.containerStatuses")]


def _signal(container: Data) -> Signal:
    """That of a container which the kubelet calls ready."""
    if container.get("readinessProbe"):
        return Signal.PASSING
    return Signal.GIVEN if container.get("startupProbe") else Signal.NONE


def _node_is_behind(pod: Data, reported: str) -> float:
    """By how long the kubelet's last report reached the API server after the newest time in it."""
    conditions = [each for each in maps_at(pod, "status.conditions") if each.get("type") != "PodScheduled"]
    times = [text_at(each, "lastTransitionTime") for each in conditions]
    times += [text_at(status, "state.running.startedAt") for status in _statuses(pod)]
    return max(0.0, timestamp(reported) - timestamp(max(times, default="")))

"""Why a pod that has a node is not ready: its containers' states, and what the kubelet has warned of."""

from __future__ import annotations

import functools
import re
from typing import Callable

from ...formats.documents import Data, at, map_at, maps_at, number_at, text_at
from ..client.cluster import View
from ..resources import Item
from . import pod_logs
from .causes import Cause, Depth
from .relations import last_seen

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")
_STARTING = ("", "ContainerCreating", "PodInitializing")
# These stop no pod, or repeat its status.
_NOISE = (
    *("FailedToRetrieveImagePullSecret", "DNSConfigForming", "MissingClusterDNS", "ProbeWarning"),
    *("FailedScheduling", "Unhealthy", "BackOff"),
)
_MISSING = re.compile(r'(configmap|secret) "([^"]+)" not found')


def of_scheduled(pod: Item, events: list[Data], exists: Callable[[str, str], bool], view: View) -> list[Cause]:
    """`events` are the pod's own, the newest first. `exists` says whether a configmap or secret is there by now."""
    warnings = [_masked(event, pod, view) for event in events if event.get("type") == "Warning"]
    statuses = [status for _, status in _containers(pod)]
    causes = []
    for name, status in _containers(pod):
        finding = _of_container(name, status, warnings)
        if finding:
            log = _log_of_crash(pod, status, view) if finding[0] is Depth.CRASH else None
            causes.append(_cause(pod, finding, log))
    # Events outlast what they tell of, but a container that has got anywhere shows that the pod's set-up succeeded.
    set_up = causes or any(at(status, "state.waiting") is None for status in statuses)
    if not set_up and at(pod.data, "status.phase") != "Running":
        causes += [_cause(pod, finding) for finding in _of_set_up(warnings, exists)]
    if causes:
        return causes
    cause = _cause(pod, _of_probe(statuses, warnings) or _of_progress(pod))
    for status in maps_at(pod.data, "status.initContainerStatuses"):
        if at(status, "state.running") is not None and not status.get("ready"):
            return [cause._replace(log=functools.partial(pod_logs.last_lines, view, pod, status, previous=False))]
    return [cause]


def of_past_crashes(pod: Item, view: View) -> tuple[Cause, ...]:
    """Those of containers that count as ready between two crashes."""
    return tuple(
        _cause(pod, (Depth.CRASH, _crash(name, status, [])), _log_of_crash(pod, status, view))
        for name, status in _containers(pod)
        if status.get("ready") and at(status, "state.running") and at(status, "lastState.terminated")
    )


def _masked(event: Data, pod: Item, view: View) -> Data:
    """A probe's or a hook's failure quotes its output."""
    if event.get("reason") not in ("Unhealthy", "FailedPostStartHook", "FailedPreStopHook"):
        return event
    start, colon, output = text_at(event, "message").partition(":")
    return {**event, "message": f"{start}{colon}{pod_logs.masked(view, pod, output)}"}


def _containers(pod: Item) -> list[tuple[str, Data]]:
    """What a report calls each, and its status."""
    paths = {"init container": "status.initContainerStatuses", "container": "status.containerStatuses"}
    return [(f"{noun} {each.get('name')}", each) for noun, path in paths.items() for each in maps_at(pod.data, path)]


def _cause(pod: Item, finding: tuple[Depth, str], log: Callable[[], tuple[str, ...]] | None = None) -> Cause:
    return Cause(finding[0], pod.title, _without_pod_identity(finding[1], pod), log=log)


def _log_of_crash(pod: Item, status: Data, view: View) -> Callable[[], tuple[str, ...]]:
    return functools.partial(pod_logs.last_lines, view, pod, status, previous=at(status, "state.terminated") is None)


def _of_container(name: str, status: Data, warnings: list[Data]) -> tuple[Depth, str] | None:
    if status.get("ready"):
        return None
    reason, message = text_at(status, "state.waiting.reason"), text_at(status, "state.waiting.message")
    if reason in _PULL_FAILURES:
        return Depth.IMAGE, _pull_failure(text_at(status, "image"), message or reason, warnings)
    ended = map_at(status, "state.terminated")
    if reason == "CrashLoopBackOff" or number_at(ended, "exitCode"):
        return Depth.CRASH, _crash(name, status, warnings)
    if reason not in _STARTING:
        return Depth.CONFIGURATION, f"cannot start {name}: {message or reason}"
    # Between two back-offs a crashing container is running.
    if not ended and number_at(status, "restartCount") > 1 and number_at(status, "lastState.terminated.exitCode"):
        return Depth.CRASH, _crash(name, status, warnings)
    return None


def _pull_failure(image: str, message: str, warnings: list[Data]) -> str:
    message = re.sub(r'^Back-off pulling image "[^"]*"(: )?(ErrImagePull: )?', "", message)
    if message in ("", *_PULL_FAILURES):
        # During the back-off an older kubelet keeps the registry's answer only in an event.
        message = _said(warnings, "Failed", f'Failed to pull image "{image}"') or message
    message = re.sub(r'^(Failed to pull image "[^"]*": )?(rpc error: code = \w+ desc = )?', "", message)
    lacks_secret = _said(warnings, "FailedToRetrieveImagePullSecret") and "; its image pull secret cannot be read"
    return f"cannot pull image {image}{message and ': '}{message}{lacks_secret}"


def _crash(name: str, status: Data, warnings: list[Data]) -> str:
    ended = map_at(status, "state.terminated") or map_at(status, "lastState.terminated")
    reason = text_at(ended, "reason")
    how = f"exit code {number_at(ended, 'exitCode')}" if ended else "no exit code"
    if reason not in ("", "Error"):
        how += f" ({reason})"
    # Any other message is the end of the container's own output, which may hold secrets.
    if reason in ("StartError", "ContainerCannotRun") and ended.get("message"):
        how += f": {ended['message']}"
    if not status.get("restartCount") and at(status, "state.terminated"):
        return f"stopped: {name} ended with {how}"
    killer = number_at(ended, "exitCode") in (0, 137, 143) and _said(warnings, "Unhealthy", "Liveness", "Startup")
    return f"cannot stay up: {name} is in a crash loop, with {how}" + (f"; {killer}" if killer else "")


def _of_set_up(warnings: list[Data], exists: Callable[[str, str], bool]) -> list[tuple[Depth, str]]:
    messages = [text_at(event, "message") for event in warnings if event.get("reason") not in _NOISE]
    missing = {match.groups() for match in map(_MISSING.search, messages) if match}
    lasting = [f'cannot start: {kind} "{name}" not found' for kind, name in missing if not exists(kind, name)]
    if lasting:
        return [(Depth.CONFIGURATION, text) for text in lasting]
    others = [message for message in messages if not _MISSING.search(message)]
    # The kubelet follows each specific failure to mount with this general one.
    specific = [message for message in others if not message.startswith("Unable to attach or mount volumes")]
    return [(Depth.WARNING, f"cannot start: {message}") for message in (specific or ([] if missing else others))[:1]]


def _of_probe(statuses: list[Data], warnings: list[Data]) -> tuple[Depth, str] | None:
    starts = [text_at(status, "state.running.startedAt")[:19] for status in statuses if not status.get("ready")]
    if statuses and not starts:
        return None
    current = [event for event in warnings if last_seen(event) >= min(starts, default="")]
    probe, _, message = _said(current, "Unhealthy").partition(" probe ")
    if not message:
        return None
    return Depth.PROBE, f"cannot pass the {probe.lower()} probe: {re.sub('^(failed|errored):? *', '', message)}"


def _of_progress(pod: Item) -> tuple[Depth, str]:
    if not _containers(pod) and not pod.condition("Ready"):
        return Depth.START, ": no report from the kubelet yet"
    for name, status in _containers(pod):
        if not status.get("ready"):
            state = "running, but not ready" if at(status, "state.running") is not None else "not running yet"
            return Depth.START, f": {name} is {state}"
    ready = pod.condition("Ready")
    return Depth.START, f": {text_at(ready, 'message') or text_at(ready, 'reason') or 'not ready'}"


def _said(warnings: list[Data], reason: str, *beginnings: str) -> str:
    messages = (text_at(event, "message").strip() for event in warnings if event.get("reason") == reason)
    return next((message for message in messages if message.startswith(beginnings or "")), "")


def _without_pod_identity(text: str, pod: Item) -> str:
    """Take out what differs from replica to replica, so that they share one line."""
    for address in maps_at(pod.data, "status.podIPs") or [{"ip": text_at(pod.data, "status.podIP")}]:
        if address.get("ip"):
            text = re.sub(rf"(?<![\w.])\[?{re.escape(text_at(address, 'ip'))}\]?(?![\w])", "POD", text)
    return re.sub(r'"?\b[0-9a-f]{64}\b"?', "ID", text.replace(f"{pod.name}_{pod.namespace}({pod.uid})", "POD"))

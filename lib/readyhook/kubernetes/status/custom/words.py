"""What operators mean by the words in their phases, reasons and names of conditions."""

from __future__ import annotations

import enum
import functools
import re


class Sense(enum.Enum):
    GOOD = enum.auto()
    # Good for a service, and not yet for something that runs to an end.
    RUNNING = enum.auto()
    BUSY = enum.auto()
    BAD = enum.auto()
    UNKNOWN = enum.auto()


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GOOD = _set("""
    ready available bound healthy complete completed succeeded successful success ok green established accepted
    installed deployed provisioned applied reconciled synced synchronized compliant exists online done valid uptodate
    issued passed operational stable
""")
_RUNNING = _set("running active")
_BUSY = _set("""
    pending progressing inprogress creating initializing initialising provisioning starting installing deploying
    updating upgrading reconciling restarting scaling resizing migrating restoring recovering applying waiting queued
    deleting terminating stopping bootstrapping rolling
""")
_BAD = _set("""
    failed failure failures failing fail error errors errored degraded unhealthy unavailable unready invalid rejected
    aborted stalled exceeded timeout red blocked outofsync stopped cancelled canceled lost
""")
_NEGATIONS = _set("not non partially partial")
_PAST = _set("""
    last previous past history histories recent events log transition transitions timestamps revisions attempts
    operations backup backups runs jobs
""")
_PHRASES = re.compile(r"\b(up to date|in progress|out of sync)\b")


@functools.lru_cache(maxsize=1024)
def split(text: str) -> tuple[str, ...]:
    """Return the words of `APIServerReady`, `NOT_READY` or `example.com/app-ready`, in lower case."""
    words = re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text[-200:].rpartition("/")[2])
    return tuple(_PHRASES.sub(lambda phrase: phrase[0].replace(" ", ""), " ".join(words).lower()).split())


def sense(text: str) -> Sense:
    """Judge by all the words: the worst decides, and the last must be good for the whole to be."""
    words = split(text)
    if not words or {"no", "without"}.intersection(words):
        return Sense.UNKNOWN
    negated = _NEGATIONS.intersection(words)
    if _BAD.intersection(words):
        return Sense.UNKNOWN if "not" in words[:-1] and words[-1] in _BAD else Sense.BAD
    if negated:
        return Sense.BAD if words[-1] in _GOOD | _RUNNING else Sense.UNKNOWN
    if words[-1] in _GOOD and not {"waiting", "pending"}.intersection(words):
        return Sense.GOOD
    if _BUSY.intersection(words):
        return Sense.BUSY
    return Sense.RUNNING if words[-1] in _RUNNING else Sense.UNKNOWN


def sense_of_state(text: str, kind: str = "") -> Sense:
    """Like `sense`, but `VolumesReady` is only a step on the way, unless the kind is Volumes."""
    found = sense(text)
    return Sense.UNKNOWN if found in (Sense.GOOD, Sense.RUNNING) and set(split(text)[:-1]) - set(split(kind)) else found


def is_of_the_past(name: str) -> bool:
    """Whether a field or a condition tells of what has been, which may have failed and do no harm now."""
    return not _PAST.isdisjoint(split(name))

"""The options of a restart, checked before anything is touched."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Sequence

from .. import durations
from ..changes.state_folder import checked_folder
from ..errors import UsageError
from ..files.destination import Destination
from ..options import Option, Table, path, switch, texts
from ..running import words

TIMEOUT = 300.0
# A hook keeps every other unit of its machine waiting.
TIMEOUT_IN_A_HOOK = 20.0


def _units(value: object, name: str) -> Sequence[str]:
    from ..systemd import units

    try:
        names = [units.full_name(each) for each in texts(value, name)]
    except UsageError:
        names = []
    if not names:
        raise UsageError(f"{name} must name units, as in nginx, getty@tty1 or srv-data.mount")
    return list(dict.fromkeys(names))


def _watched(value: object, name: str) -> Sequence[str | Destination]:
    listed = value if isinstance(value, (list, tuple)) else [value]
    found = [each if isinstance(each, Destination) else path(each, name) or "" for each in listed]
    if any(isinstance(each, str) and (not each.strip("/") or re.search("[*?]", each)) for each in found):
        raise UsageError(f"{name} takes files and folders, such as /etc/nginx; not patterns, and not the root")
    return found


def _validator(value: object, name: str) -> Sequence[str] | Callable[[], object]:
    if callable(value):
        return value
    command = words.split(value, name)
    if "%s" in command:
        raise UsageError(f"{name} is run on the files where they lie, so it takes no %s")
    return command


def _targets(value: object, _name: str) -> Sequence[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


class Options(Table):
    unit = Option(
        _units, (), "UNIT", "restart this systemd unit, and see that it stays up; may be repeated", repeats=True
    )
    reload = switch("reload the unit instead, if that gives it its new files")
    watch = Option(_watched, (), "PATH", "a file or folder whose changes make it due; may be repeated", repeats=True)
    validate = Option(_validator, (), "COMMAND", "must accept the files before the service is touched")
    rollback = switch("if that or the service fails, go back to the files that last worked")
    force = switch("make it due now, for a cause that is no file")
    start = switch("start it if it is not running, even if nothing is due")
    ready = Option(_targets, (), "TARGET", "what must be ready afterwards; may be repeated", repeats=True)
    timeout: Option[float | None] = Option(
        durations.positive,
        None,
        "DURATION",
        f"for the unit and the targets together ({TIMEOUT:g} s; {TIMEOUT_IN_A_HOOK:g} s in a Juju hook)",
        flags=["-t", "--timeout"],
    )
    stable: Option[float | None] = Option(
        durations.seconds, None, "DURATION", "how long they must stay up (3 s for a unit)"
    )
    state_dir = Option(checked_folder, None, "DIR", "where due restarts are kept")

    @property
    def seconds(self) -> float:
        return self.timeout or (TIMEOUT_IN_A_HOOK if os.environ.get("JUJU_UNIT_NAME") else TIMEOUT)

    @property
    def settling(self) -> float:
        """How long a service must stay up."""
        from ..services.judge import SETTLED_AFTER

        return min(SETTLED_AFTER, self.seconds / 2) if self.stable is None else self.stable

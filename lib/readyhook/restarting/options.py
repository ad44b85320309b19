"""The options of a restart, checked before anything is touched."""

from __future__ import annotations

import re
from typing import Any, Callable, Sequence

from .. import durations
from ..changes.juju import is_a_hook
from ..changes.options import STATE_DIR
from ..errors import UsageError
from ..files.destination import Destination
from ..options import Option, Table, flag, path, switch, texts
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
        _units,
        (),
        "UNIT",
        "The systemd units to restart, which must then stay up. The manager is reloaded first if their files have "
        "changed.",
        repeats=True,
    )
    reload = switch(
        "Reload the unit instead. It is still restarted if it is not running, cannot reload, or has another unit file, "
        "drop-in, environment file, credential or socket than it came up with."
    )
    watch = Option(
        _watched,
        (),
        "PATH",
        "Files and folders of settings, never of data. The restart is also due when their content is not what the "
        "service last came up with.",
        repeats=True,
    )
    validate = Option(
        _validator,
        (),
        "COMMAND",
        "A command, without `%s`, that must accept the files where they lie before the service is touched.",
    )
    rollback = switch(
        "If `validate` fails or the service does not come up, put back the watched and the rendered files as they last "
        "worked, and bring the service up on those. The call still fails, and says where the rejected files are kept."
    )
    force: Option[bool | None] = Option(
        flag, None, "", "Make the restart due now, for a cause that is no file. In a handler that is the default."
    )
    start = switch(
        "Start a unit that is not running, even if nothing is due. A command or an action is run if a target of "
        "`ready` is not there."
    )
    ready = Option(_targets, (), "TARGET", "Targets of a wait that must be ready afterwards.", repeats=True)
    timeout: Option[float | None] = Option(
        durations.positive,
        None,
        "DURATION",
        f"One deadline for the call's turn, `validate`, the units and the targets. It is {TIMEOUT:g} s, or "
        f"{TIMEOUT_IN_A_HOOK:g} s in a Juju hook. An action's own time does not count. "
        "A rollback gets as long again.",
        flags=["-t", "--timeout"],
    )
    stable: Option[float | None] = Option(
        durations.seconds,
        None,
        "DURATION",
        "How long the units and the targets must stay up. By default that is 3 s, or half of the timeout if that is "
        "less, for a unit and for what has no readiness signal of its own.",
    )
    state_dir = STATE_DIR

    @property
    def seconds(self) -> float:
        return self.timeout or (TIMEOUT_IN_A_HOOK if is_a_hook() else TIMEOUT)

    @property
    def settling(self) -> float:
        """How long a service must stay up."""
        from ..services.judge import SETTLED_AFTER

        return min(SETTLED_AFTER, self.seconds / 2) if self.stable is None else self.stable

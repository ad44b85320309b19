"""The options that every render shares, checked before anything is touched."""

from __future__ import annotations

import functools
import os
import re
import stat
from typing import TYPE_CHECKING, Sequence

from ..changes.options import STATE_DIR
from ..changes.record import Ledger, checked_names
from ..errors import RenderError
from ..formats.values import printable
from ..options import Option, Table, switch, texts
from ..running import words

if TYPE_CHECKING:
    from typing import Literal, TypedDict

    class Shared(TypedDict, total=False):
        mode: int | str | None
        owner: str | int | None
        group: str | int | None
        restarts: str | Sequence[str] | None
        compare: Literal["meaning", "bytes"]
        dry_run: bool
        validate: str | Sequence[str] | None
        backup: bool
        secrets: str | Sequence[str] | None
        state_dir: str | os.PathLike[str] | None


# In a validator's words, a % that does not start the staged file's %s. No command can hold this character.
LITERAL_PERCENT = "\ud800"

_CLAUSE = r"([ugoa]+)((?:[-+=][rwx]*)+)"
_COMPARISONS = ("meaning", "bytes")
_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o007}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111}


def _mode(value: object, _name: str) -> int | str | None:
    if isinstance(value, str):
        if re.fullmatch("(?:0o?)?[0-7]{3,4}", value):
            return int(value, 8)
        if re.fullmatch(f"{_CLAUSE}(?:,{_CLAUSE})*", value):
            return value
    elif isinstance(value, int) and not isinstance(value, bool) and 0 <= value <= 0o7777:
        # 644 is 0o1204. No file needs the sticky bit, or more rights for its group than for its owner.
        if value & stat.S_ISVTX or value in (400, 440, 444):
            raise RenderError(f'mode {value} is decimal and would mean {value:04o}; write it as text, such as "0644"')
        return value
    raise RenderError(f"mode must be octal such as 0644, or symbolic such as u=rw,go=r, not {printable(str(value))}")


def _account(value: object, name: str) -> str | int | None:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,10}", value):
        value = int(value)
    if isinstance(value, str) and value and value.isprintable():
        return value
    if isinstance(value, int) and not isinstance(value, bool) and 0 <= value < 2**32 - 1:
        return value
    raise RenderError(f"{name} must be a name or an id")


def _compare(value: object, name: str) -> str:
    if value not in _COMPARISONS:
        raise RenderError(f"{name} is meaning or bytes, not {printable(str(value))}")
    return str(value)


def _validator(value: object, name: str) -> Sequence[str]:
    command = words.split(value, name)
    if not any("%s" in word for word in command):
        raise RenderError("validate must hold %s, which stands for the staged file")
    return command


class ListOptions(Table):
    """Those of a list of files as a whole."""

    prune = Option(
        texts,
        (),
        "PATTERN",
        "Absolute patterns such as `/etc/nginx/conf.d/*.conf`, with wildcards only in the last part. A file or link "
        "that matches and is not in the list is removed last. That makes the call's `restarts` due or, without those, "
        "the ones of the files in its folder.",
        repeats=True,
    )


class Options(Table):
    ERROR = RenderError

    mode = Option(
        _mode,
        None,
        "MODE",
        'Octal such as `"0640"`, or symbolic such as `u=rw,g=r,o=`. By default an existing file keeps its mode. '
        "A new one follows the umask, but is 0600 if it is an env or compose file or holds a secret.",
    )
    owner = Option(_account, None, "USER", "A user's name or id. By default an existing file keeps its owner.")
    group = Option(_account, None, "GROUP", "A group's name or id. By default an existing file keeps its group.")
    restarts = Option(
        checked_names,
        (),
        "NAME",
        "The restarts that become due when the file's meaning changes. They stay due until `restart` has succeeded.",
        names=True,
    )
    compare = Option(
        _compare,
        "meaning",
        "HOW",
        "`bytes` also rewrites a file that is only spelled differently. That makes no restart due.",
        choices=_COMPARISONS,
    )
    validate = Option(
        _validator,
        (),
        "COMMAND",
        "A command that must accept the new file, which `%s` stands for, before that replaces the old one. "
        "It is text or a list of words, and has no shell.",
    )
    backup = switch("Keep the old file beside the new one, as `NAME.TIMESTAMP~`, with no right that either lacks.")
    state_dir = STATE_DIR
    dry_run = switch("Say what would change. Nothing is written, recorded or validated.")
    secrets = Option(
        texts,
        (),
        "KEY",
        "Keys or values that are secret, besides those that look so. A diff masks them, and a new file is 0600.",
        flags=["--secret"],
        names=True,
    )

    @functools.cached_property
    def ledger(self) -> Ledger | None:
        return Ledger(self.state_dir) if self.restarts else None

    def mode_for(self, present: int) -> int:
        """The mode that a file must have, given the one that it has or would get."""
        if not isinstance(self.mode, str):
            return present if self.mode is None else self.mode
        for classes, actions in re.findall(_CLAUSE, self.mode):
            who = sum(_CLASSES[letter] for letter in set(classes.replace("a", "ugo")))
            for operator, rights in re.findall("([-+=])([rwx]*)", actions):
                bits = who & sum(_RIGHTS[letter] for letter in set(rights))
                present = (
                    present & ~bits if operator == "-" else (present & ~who if operator == "=" else present) | bits
                )
        return present

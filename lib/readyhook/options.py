"""Tables of options. A line of one gives an option's check, its default, its flag and its description."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, ClassVar, Generic, Mapping, Sequence, TypeVar

from .errors import UsageError, did_you_mean

_T = TypeVar("_T")
_Table = TypeVar("_Table", bound="Table")


class Option(Generic[_T]):
    """`convert` takes a value and the option's name, and raises UsageError.

    `help` is its one description, for `--help`, `ansible-doc` and the reference: sentences, with code in backticks.
    The flag is named after the option unless `flags` says otherwise, and is a switch if it has no `metavar`.
    An option that `repeats` takes a list; so does one of `names`, which Ansible also lets people write as "a,b".
    """

    def __init__(
        self,
        convert: Callable[[Any, str], _T],
        default: Any,
        metavar: str = "",
        help: str = "",
        *,
        flags: Sequence[str] | None = None,
        choices: Sequence[str] | None = None,
        repeats: bool = False,
        names: bool = False,
        group: str = "",
    ) -> None:
        self.default: _T = default
        self.convert, self.metavar, self.help = convert, metavar, help
        self._flags, self.choices, self.repeats, self.names, self.group = flags, choices, repeats or names, names, group

    def __set_name__(self, _table: type, name: str) -> None:
        self.flags = [f"--{name.replace('_', '-')}"] if self._flags is None else self._flags

    def __get__(self, _instance: object, _table: type) -> _T:
        return self.default


class Table:
    """A subclass lists options as its attributes, and an instance holds their checked values."""

    ALL: ClassVar[dict[str, Option[Any]]] = {}
    ERROR: ClassVar[type[UsageError]] = UsageError

    def __init_subclass__(cls) -> None:
        cls.ALL = {**cls.ALL, **{name: each for name, each in vars(cls).items() if isinstance(each, Option)}}

    def __init__(self, **checked: Any) -> None:
        vars(self).update(checked)

    @classmethod
    def checked(cls, given: Mapping[str, object]) -> dict[str, Any]:
        """Return the options that are not None, each in its one internal form. Raises the table's ERROR."""
        for name in given:
            if name not in cls.ALL:
                raise cls.ERROR(f"unknown option {ascii(name)[1:-1]}{did_you_mean(str(name), cls.ALL)}")
        try:
            return {name: cls.ALL[name].convert(value, name) for name, value in given.items() if value is not None}
        except UsageError as error:
            raise cls.ERROR(str(error)) from None

    @classmethod
    def of(cls: type[_Table], given: Mapping[str, object]) -> _Table:
        return cls(**cls.checked(given))

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Pick this table's options out of those of a whole command or task."""
        return {name: value for name, value in given.items() if name in cls.ALL}

    def replace(self: _Table, **changes: Any) -> _Table:
        return type(self)(**{**vars(self), **changes})


def switch(help: str = "", *, group: str = "") -> Option[bool]:
    return Option(flag, False, "", help, group=group)


def flag(value: object, name: str) -> bool:
    """Text is refused, since "false" would pass for true."""
    if not isinstance(value, bool):
        raise UsageError(f"{name} must be true or false")
    return value


def count(value: object, name: str) -> int | None:
    if not re.fullmatch(r"[0-9]{1,6}", str(value)):
        raise UsageError(f"{name} must be a whole number, not {value!r}")
    return int(str(value))


def text(value: object, name: str) -> str | None:
    if not isinstance(value, str) or "\0" in value:
        raise UsageError(f"{name} must be text with no NUL in it; in YAML, quote it")
    return value


def texts(value: object, name: str) -> Sequence[str]:
    """Take one string or several."""
    entries: list[Any] = list(value) if isinstance(value, (list, tuple, set)) else [value]
    if not all(isinstance(entry, str) for entry in entries):
        raise UsageError(f"{name} must be text, or a list of texts")
    return entries


def path(value: object, name: str) -> str | None:
    return os.path.expanduser(text(os.fspath(value) if isinstance(value, os.PathLike) else value, name) or "")

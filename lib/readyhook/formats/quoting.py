"""The Jinja filters that quote one value, for those who keep their templates.

Every template has them and few use them, so each imports its writer when it is called.
"""

from __future__ import annotations

from typing import Iterable, Mapping

from . import values
from .content import refusing


def require_defined(value: object) -> None:
    """Have Jinja raise its own error, which names the variable, for anything undefined at any depth."""
    if hasattr(type(value), "_fail_with_undefined_error"):
        value._fail_with_undefined_error()  # type: ignore[attr-defined]
    if isinstance(value, (Mapping, list, tuple)):
        for entry in value.values() if isinstance(value, Mapping) else value:
            require_defined(entry)


def env_quote(value: object, readers: str | Iterable[str] = "compose") -> str:
    """What to put after the `=` of an env file, so that each reader gets the value. Raises UsageError."""
    from .env import writer as env_writer

    _check(value, readers)
    with refusing("env_quote cannot quote a value"):
        return env_writer.quote(values.spelled(value), env_writer.reader_names(readers))


def compose_quote(value: object, interpolate: bool = False) -> str:
    """A value, list or map on one line of a compose file, as Compose will give it back. Raises UsageError."""
    from .compose.layout import literal
    from .yaml import writer as yaml_writer

    _check(value, interpolate)
    with refusing("compose_quote cannot quote a value"):
        return yaml_writer.inline(values.tree(value, str if interpolate else literal))


def _check(value: object, setting: object) -> None:
    values.check_size(value, "the value")
    require_defined([value, setting])

"""What a report has left to wait for, in a form that another process can take up."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .options import Options
from .recent_restart import RecentRestart


class Recipe(NamedTuple):
    """How a probe was made. It may hold a password."""

    kind: Any
    subject: object
    options: Options

    def __repr__(self) -> str:
        return "<Recipe>"


class Pending(NamedTuple):
    recipes: Sequence[Recipe] = ()
    any_one: bool = False
    restart: RecentRestart | None = None

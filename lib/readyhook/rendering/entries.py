"""The entries of a list of files, as the module `files`, `render_files` and the command line all take them."""

from __future__ import annotations

from typing import Any, Collection, Mapping

from ..errors import RenderError, did_you_mean
from ..formats import table, values
from .options import Options

# The option that gives each kind of file as data.
_DATA_OPTIONS = {
    "env": "variables",
    "compose": "definition",
    "cni": "config",
    "yaml": "data",
    "json": "data",
    "unit": "data",
}


def sources(kind: str) -> list[str]:
    """The options that give the content."""
    return [*filter(None, [_DATA_OPTIONS.get(kind)]), "src", "content"]


def option_names(kind: str, of_templates: Collection[str]) -> set[str]:
    """Each front end has options of its own for `src`."""
    return {"path", "dest", "state", *sources(kind), *Options.ALL, *table.load(kind).OPTIONS.ALL, *of_templates}


def with_defaults(
    entry: object, defaults: Mapping[str, Any], taken: Mapping[str, set[str]]
) -> tuple[str, dict[str, Any]]:
    """The kind of a file, and its options. A default applies to each file that can take it. Raises RenderError."""
    if not isinstance(entry, Mapping):
        raise RenderError("it must be a map of options")
    own = {name: value for name, value in entry.items() if value is not None}
    kind = str(own.pop("kind", defaults.get("kind", "file")))
    if kind not in taken:
        raise RenderError(f"kind is one of {', '.join(taken)}, not {values.printable(kind)}{did_you_mean(kind, taken)}")
    inherited = set(taken[kind])
    for alternatives in ["path", "dest"], sources(kind):
        if not own.keys().isdisjoint(alternatives):
            inherited.difference_update(alternatives)
    if own.get("state") == "absent":
        inherited -= {"merge", "unset", "append"}
    return kind, {**{name: value for name, value in defaults.items() if name in inherited}, **own}


def source_option(kind: str, given: Mapping[str, Any]) -> str | None:
    """Which option gives the content: None to remove the file, and "" if it only unsets. Raises RenderError."""
    if given.get("state", "present") not in ("present", "absent"):
        raise RenderError("state is present or absent")
    if given.get("state") == "absent":
        if given.get("merge") or given.get("unset"):
            is_variables = table.load(kind).IS_VARIABLES
            advice = "; to take out a variable, use merge and unset" if is_variables else ", so no merge"
            raise RenderError(f"state: absent removes the whole file{advice}")
        return None
    choices = sources(kind)
    used = [name for name in choices if name in given]
    if not used and given.get("unset"):
        return ""
    if len(used) != 1:
        raise RenderError(f"give exactly one of {', '.join(choices[:-1])} and {choices[-1]}")
    return used[0]

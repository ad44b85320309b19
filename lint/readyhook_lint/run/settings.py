"""Each file is checked with the nearest settings at or above its folder, within its repository.

They are in `.readyhook-lint.toml`, or in the table `[tool.readyhook-lint]` of `pyproject.toml`.

| Key | Meaning |
|---|---|
| `select` | the rules to run; by default `all` |
| `ignore` | the rules to leave out |
| `exclude` | paths that are not checked, even if they are named on the command line |
| `per-path-ignores` | for each pattern, the rules to leave out there |
| `baseline` | the baseline's path |

Files of settings are not merged. `--select` replaces `select` and `ignore`, and `--ignore` adds to `ignore`. An unknown
key or rule is an error. Patterns and `baseline` are relative to the file of settings.

Patterns are those of `.gitignore`, with at most six `*` and 1,000 characters. Unlike in git, a backslash inside `[...]`
is an ordinary character.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Iterable

from readyhook import textfiles
from readyhook.errors import UsageError, did_you_mean

from .. import rules
from ..project.gitignore import Patterns

FILE_NAMES = (".readyhook-lint.toml", "pyproject.toml")
BASELINE_NAME = ".readyhook-lint-baseline.json"
_KEYS = ("select", "ignore", "exclude", "per-path-ignores", "baseline")


class Settings:
    def __init__(self, path: str = "", table: dict[str, Any] | None = None) -> None:
        """Without a file these are the defaults. Raises UsageError."""
        table, folder = table or {}, os.path.dirname(path)
        for key in table:
            if key not in _KEYS:
                raise UsageError(f"unknown setting {key}{did_you_mean(key, _KEYS)}")
        self._select = rules.selected(_texts(table.get("select", ["all"]), "select"))
        self._ignore = rules.named(_texts(table.get("ignore", []), "ignore"))
        self.exclude = _patterns(folder, _texts(table.get("exclude", []), "exclude"))
        by_path = table.get("per-path-ignores", {})
        if not isinstance(by_path, dict):
            raise UsageError("per-path-ignores must be a table of patterns, each with a list of rules")
        self._ignore_by_path = [
            (_patterns(folder, [pattern]), rules.named(_texts(names, f"per-path-ignores for {pattern}")))
            for pattern, names in by_path.items()
        ]
        if not isinstance(table.get("baseline", ""), str):
            raise UsageError("baseline must be a path, in quotes")
        self.baseline = os.path.join(folder, table["baseline"]) if table.get("baseline") else None

    def rules_for(self, path: str, select: frozenset[str] | None, ignore: frozenset[str]) -> frozenset[str]:
        """`select`, from the command line, replaces the file's `select` and overrides its `ignore`."""
        always = {rules.UNREADABLE} - self._ignore
        chosen = ((self._select - self._ignore if select is None else select) | always) - ignore
        for paths, names in self._ignore_by_path:
            chosen = chosen - names if paths.covers(path) else chosen
        return chosen


def in_folder(folder: str) -> Settings | None:
    """Raises UsageError."""
    for name in FILE_NAMES:
        path = os.path.join(folder, name)
        if os.path.isfile(path) and (name != "pyproject.toml" or b"readyhook-lint" in textfiles.read_bytes(path)):
            settings = load(path)
            if settings:
                return settings
    return None


def load(path: str) -> Settings | None:
    """Returns None for a pyproject.toml without our table. Raises UsageError."""
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    text = textfiles.read_text(path, 1024 * 1024)
    try:
        table = tomllib.loads(text)
        if isinstance(table.get("tool"), dict) or os.path.basename(path) == "pyproject.toml":
            table = dict(table.get("tool", {})).get("readyhook-lint")  # type: ignore[assignment]
        if table is not None and not isinstance(table, dict):
            raise UsageError("tool.readyhook-lint must be a table")
        return None if table is None else Settings(os.path.realpath(path), table)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None


def _texts(value: object, name: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        raise UsageError(f'{name} must be a list of strings, such as ["a", "b"]')
    return value


def _patterns(folder: str, lines: Iterable[str]) -> Patterns:
    patterns = Patterns(folder, (line[1:] if line.startswith("./") else line for line in lines))
    if patterns.malformed:
        raise UsageError(f"{patterns.malformed[0]!r} is not a pattern as in .gitignore")
    return patterns

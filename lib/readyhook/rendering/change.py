"""What a render did, or would do."""

from __future__ import annotations

from typing import Any, Callable, List, Sequence

from .. import listing
from ..formats.values import printable

_MAX_KEYS_SHOWN = 20


class Change:
    """The result of a render, which is true if the file has changed.

    | `outcome` | When | Makes a restart due |
    |---|---|---|
    | `unchanged` | the meaning is the same, and the file is not touched | no |
    | `tidied` | the same, but for the mode, the owner, Compose's `version` or `compare="bytes"` | no |
    | `created`, `updated`, `removed` | the meaning differs, or that is in doubt | yes |

    - `path`: as it was given.
    - `changed`: whether the outcome is other than `unchanged`.
    - `changed_keys`: the variables, services, settings or top-level keys that differ, sorted.
    - `restart_due`: whether one of `restarts` is due, from this change or an earlier one. Without `restarts`, whether
      this change calls for one.
    - `diff`: a unified diff with secrets masked. For a known format it shows the meaning, not the text.
    - `backup_file`: the path of the backup, `NAME.TIMESTAMP~`, or `None`.
    - `warnings`: why the file may not have its effect. They also go to the `readyhook` logger.

    `str(change)` is a line for a log, which names keys and never values.
    """

    def __init__(
        self,
        path: str,
        outcome: str,
        *,
        changed_keys: Sequence[str] = (),
        restart_due: bool = False,
        backup_file: str | None = None,
        warnings: Sequence[str] = (),
        diff: Callable[[], str] = str,
    ) -> None:
        self.path = path
        self.outcome = outcome
        self.changed_keys = list(changed_keys)
        self.restart_due = restart_due
        self.backup_file = backup_file
        self.warnings = list(warnings)
        self._diff = diff

    @property
    def changed(self) -> bool:
        return self.outcome != "unchanged"

    @property
    def diff(self) -> str:
        """A unified diff of the meaning, with secrets masked. It is empty if nothing changed."""
        return self._diff()

    def to_dict(self) -> dict[str, Any]:
        """What `readyhook render --format json` prints."""
        names = ("path", "outcome", "changed", "changed_keys", "restart_due", "backup_file", "warnings")
        return {name: getattr(self, name) for name in names}

    def __bool__(self) -> bool:
        return self.changed

    def __str__(self) -> str:
        keys = ", ".join(listing.first_of(map(printable, self.changed_keys), _MAX_KEYS_SHOWN))
        return f"{printable(self.path)}: {self.outcome}" + (f" ({keys})" if keys else "")

    def __repr__(self) -> str:
        return f"<Change {self}>"


class Changes(List[Change]):
    """A list with a `Change` for each file, and then for each that was pruned.

    It is true, and `changed`, if any file has changed. `restart_due` says whether any has that.
    """

    @property
    def changed(self) -> bool:
        return any(self)

    @property
    def restart_due(self) -> bool:
        return any(change.restart_due for change in self)

    def __bool__(self) -> bool:
        return self.changed

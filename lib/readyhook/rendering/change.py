"""What a render did, or would do."""

from __future__ import annotations

from typing import Any, Callable, List, Sequence

from .. import listing
from ..formats.values import printable

_MAX_KEYS_SHOWN = 20


class Change:
    """The result of a render. It is true if the file changed. Its text names keys, never values.

    outcome: `unchanged`, `tidied` (the same meaning), `created`, `updated` or `removed`.
    changed_keys: the variables, services or top-level keys whose meaning changed, sorted.
    restart_due: whether one of `restarts` is due, from this change or an earlier one. Without `restarts`, whether
        this change calls for one.
    backup_file: where `backup=True` has put the old file, or None.
    warnings: why the file may not have the effect that is meant.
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
    """The result for each file of a list, and then for each that was pruned. It is true if any has changed."""

    @property
    def changed(self) -> bool:
        return any(self)

    @property
    def restart_due(self) -> bool:
        return any(change.restart_due for change in self)

    def __bool__(self) -> bool:
        return self.changed

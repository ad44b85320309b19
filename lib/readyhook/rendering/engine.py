"""Bring a destination to its content, in three steps: plan, stage and commit. Only the last changes the file."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from typing import Iterator, NamedTuple

from ..errors import RenderError, WriteError
from ..files.destination import Access, Destination, Existing
from ..formats.content import Comparison, Content
from ..formats.values import printable
from ..redaction.files import PRIVATE_KEY, holds_secret
from ..textfiles import decode_leniently
from .change import Change
from .options import Options

_NEW_MEANING = ("created", "updated", "removed")


class _Plan(NamedTuple):
    outcome: str
    existing: Existing | None
    comparison: Comparison
    access: Access
    rewrites: bool  # False if it is enough to set the mode and owner


class Render:
    """One file. Making it plans the change. A step that raises RenderError or WriteError has changed nothing."""

    def __init__(self, destination: Destination, content: Content, options: Options) -> None:
        self.destination = destination if content.data is not None else destination.unfollowed()
        self.content = content
        self.options = options.replace(secrets=[*options.secrets, *content.secrets]) if content.secrets else options
        self._warnings = content.warnings(destination.neighbours)
        # What `validate` has accepted.
        self._accepted: bytes | None = None
        try:
            self._owners = self.destination.resolve(options.owner, options.group)
        except RenderError as error:
            if not options.dry_run:
                raise
            # In a real run, an earlier step may well create the user.
            self._owners = options.owner, options.group
            self._warnings.append(f"{error} yet")
        self.plan()

    def plan(self) -> None:
        with self._explaining():
            self._plan = self._planned(self.destination.read())

    def stage(self) -> None:
        """Do all that could refuse the change, and undo it again: many files can be tried before any is written."""
        if self.options.dry_run:
            return
        if self.options.ledger:
            self.options.ledger.register(self.options.restarts)
        if self._plan.outcome != "unchanged":
            with self._explaining(), self._staged():
                pass

    def commit(self) -> Change:
        """Stage the file if it must change, record the restart, and only then replace it."""
        backup_file = None
        with self._explaining():
            if self.options.dry_run:
                pass
            elif self._plan.outcome == "unchanged":
                self.destination.sweep()
            else:
                with self._staged():
                    backup_file = self._replace()
        return self._change(backup_file)

    def _planned(self, existing: Existing | None) -> _Plan:
        options, (owner, group) = self.options, self._owners
        comparison = self.content.against(existing.data if existing else None)
        if existing is None:
            access = Access(options.mode_for(self._new_mode(comparison.data or b"")), owner, group)
            return _Plan("unchanged" if comparison.data is None else "created", None, comparison, access, True)
        access = Access(
            options.mode_for(existing.mode),
            existing.uid if owner is None else owner,
            existing.gid if group is None else group,
        )
        if not comparison.same_meaning:
            return _Plan("removed" if comparison.data is None else "updated", existing, comparison, access, True)
        rewrites = comparison.untidy or (options.compare == "bytes" and comparison.data != existing.data)
        outcome = "tidied" if rewrites or not existing.has(access) else "unchanged"
        return _Plan(outcome, existing, comparison, access, rewrites)

    def _new_mode(self, data: bytes) -> int:
        name, marks = os.path.basename(self.destination.name), self.options.secrets
        is_private = self.content.IS_PRIVATE or holds_secret(name, decode_leniently(data), marks)
        return 0o600 if is_private else self.destination.usual_mode()

    @contextlib.contextmanager
    def _staged(self) -> Iterator[None]:
        """Within the block other writers are kept out, the plan is up to date, and the new file lies ready."""
        destination = self.destination
        with destination.locked(), contextlib.ExitStack() as stack:
            existing = destination.read()
            if existing != self._plan.existing:
                self._plan = self._planned(existing)
            plan, data = self._plan, self._plan.comparison.data
            if plan.outcome != "unchanged" and plan.rewrites and data is not None:
                staged = stack.enter_context(destination.staged(data, plan.access))
                if self.options.validate and data != self._accepted:
                    from . import validation

                    with destination.trial(staged, data, plan.access) as trial:
                        validation.run(self.options, trial, destination.name, self.content, data)
                    self._accepted = data
            yield

    def _replace(self) -> str | None:
        """Return the path of the backup, if one was made."""
        plan, destination, options = self._plan, self.destination, self.options
        if plan.outcome == "unchanged":
            return None
        if not plan.rewrites:
            destination.set_access(plan.access)
            return None
        backup_file = destination.back_up(plan.access) if options.backup and plan.existing else None
        with contextlib.ExitStack() as stack:
            if options.ledger and plan.outcome in _NEW_MEANING:
                stack.enter_context(options.ledger.changing(options.restarts, destination))
            if plan.comparison.data is None:
                destination.remove()
            else:
                destination.write(plan.comparison.data, plan.access)
        return backup_file

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            verb = "remove" if self.content.data is None else "write"
            raise WriteError(f"cannot {verb} {self.destination.name}: {error.strerror or error}") from None

    def _change(self, backup_file: str | None) -> Change:
        plan, options, name = self._plan, self.options, self.destination.name
        if _exposes_a_key(plan):
            exposed = f"holds a private key, and mode {plan.access.mode:04o} lets every user read it"
            self._warnings.append(f'{printable(name)} {exposed}; set mode to "0600" or "0640"')
        due = plan.outcome in _NEW_MEANING
        if options.ledger and not due:
            records = [options.ledger.read(each) for each in options.restarts]
            due = any(record.due for record in records if record)
            if None in records and not options.dry_run:
                options.ledger.register(options.restarts)
        return Change(
            name,
            plan.outcome,
            changed_keys=plan.comparison.changed_keys,
            restart_due=due,
            backup_file=backup_file,
            warnings=self._warnings,
            diff=lambda: _diff(plan, name, self.content, options),
        )


def _exposes_a_key(plan: _Plan) -> bool:
    """Whether it is this change that lets all read a private key."""

    def is_exposed(data: bytes | None, mode: int) -> bool:
        return bool(data and mode & stat.S_IROTH and re.search(PRIVATE_KEY.encode(), data))

    if plan.outcome == "unchanged" or not is_exposed(plan.comparison.data, plan.access.mode):
        return False
    return not (plan.existing and is_exposed(plan.existing.data, plan.existing.mode))


def _diff(plan: _Plan, name: str, content: Content, options: Options) -> str:
    from . import diff

    if plan.outcome == "unchanged":
        return ""
    old = plan.existing.data if plan.existing else None
    text = diff.header(name, old, plan.comparison.data)
    if plan.existing and plan.comparison.data is not None:
        text += diff.of_access(plan.existing, plan.access)
    return text + (diff.of_content(name, content, old, plan.comparison.data, options.secrets) if plan.rewrites else "")

"""Bring a destination to its content: compare, stage, validate, record the restart, and only then replace."""

from __future__ import annotations

import contextlib
import re
import stat
from typing import NamedTuple

from ..errors import RenderError, WriteError
from ..formats.content import Content, Verdict
from ..formats.values import printable
from .change import Change
from .destination import Access, Destination, Existing
from .options import Options

_NEW_MEANING = ("created", "updated", "removed")
_PRIVATE_KEY = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"


class _Plan(NamedTuple):
    outcome: str
    existing: Existing | None
    verdict: Verdict
    access: Access
    rewrites: bool  # False if it is enough to set the mode and owner


def apply(destination: Destination, content: Content, options: Options) -> Change:
    """Raises RenderError or WriteError, and then the file is as it was."""
    if content.data is None:
        destination = destination.unfollowed()
    warnings = content.warnings(destination.neighbours)
    try:
        owners = destination.resolve(options.owner, options.group)
    except RenderError as error:
        if not options.dry_run:
            raise
        # In a real run, an earlier step may well create the user.
        owners = options.owner, options.group
        warnings.append(f"{error} yet")
    backup_file = None
    try:
        plan = _plan(destination.read(), content, options, *owners)
        if options.dry_run:
            pass
        elif plan.outcome == "unchanged":
            destination.sweep()
        else:
            with destination.locked():
                existing = destination.read()
                if existing != plan.existing:
                    plan = _plan(existing, content, options, *owners)
                backup_file = _carry_out(plan, destination, content, options)
    except OSError as error:
        verb = "remove" if content.data is None else "write"
        raise WriteError(f"cannot {verb} {destination.name}: {error.strerror or error}") from None
    if _exposes_a_key(plan):
        exposed = f"holds a private key, and mode {plan.access.mode:04o} lets every user read it"
        warnings.append(f'{printable(destination.name)} {exposed}; set mode to "0600" or "0640"')
    due = plan.outcome in _NEW_MEANING
    if options.ledger and not due:
        records = [options.ledger.read(name) for name in options.restarts]
        due = any(record.due for record in records if record)
        if None in records and not options.dry_run:
            options.ledger.register(options.restarts)
    return Change(
        destination.name,
        plan.outcome,
        changed_keys=plan.verdict.changed_keys,
        restart_due=due,
        backup_file=backup_file,
        warnings=warnings,
        diff=lambda: _diff(plan, destination.name, content, options),
    )


def _plan(
    existing: Existing | None, content: Content, options: Options, owner: str | int | None, group: str | int | None
) -> _Plan:
    verdict = content.against(existing.data if existing else None)
    if existing is None:
        access = Access(options.mode_for(content.default_mode), owner, group)
        return _Plan("unchanged" if verdict.data is None else "created", None, verdict, access, True)
    access = Access(
        options.mode_for(existing.mode),
        existing.uid if owner is None else owner,
        existing.gid if group is None else group,
    )
    if not verdict.same_meaning:
        return _Plan("removed" if verdict.data is None else "updated", existing, verdict, access, True)
    rewrites = verdict.untidy or (options.compare == "bytes" and verdict.data != existing.data)
    return _Plan("tidied" if rewrites or not existing.has(access) else "unchanged", existing, verdict, access, rewrites)


def _carry_out(plan: _Plan, destination: Destination, content: Content, options: Options) -> str | None:
    """Return the path of the backup, if one was made."""
    if plan.outcome == "unchanged":
        return None
    if not plan.rewrites:
        destination.set_access(plan.access)
        return None
    data = plan.verdict.data
    with contextlib.ExitStack() as stack:
        if data is not None:
            staged = stack.enter_context(destination.staged(data, plan.access))
            if options.validate:
                from . import validation

                with destination.trial(staged, data, plan.access) as trial:
                    validation.run(options, trial, destination.name, content, data)
        backup_file = destination.back_up() if options.backup and plan.existing else None
        if options.ledger and plan.outcome in _NEW_MEANING:
            stack.enter_context(options.ledger.changing(options.restarts))
        if data is None:
            destination.remove()
        else:
            destination.write(data, plan.access)
    return backup_file


def _exposes_a_key(plan: _Plan) -> bool:
    """Whether it is this change that lets all read a private key."""

    def is_exposed(data: bytes | None, mode: int) -> bool:
        return bool(data and mode & stat.S_IROTH and re.search(_PRIVATE_KEY, data))

    if plan.outcome == "unchanged" or not is_exposed(plan.verdict.data, plan.access.mode):
        return False
    return not (plan.existing and is_exposed(plan.existing.data, plan.existing.mode))


def _diff(plan: _Plan, name: str, content: Content, options: Options) -> str:
    from . import diff

    if plan.outcome == "unchanged":
        return ""
    old = plan.existing.data if plan.existing else None
    text = diff.header(name, old, plan.verdict.data)
    if plan.existing and plan.verdict.data is not None:
        text += diff.of_access(plan.existing, plan.access)
    return text + (diff.of_content(name, content, old, plan.verdict.data, options.secrets) if plan.rewrites else "")

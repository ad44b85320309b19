"""Have Compose create, replace and scale containers, and start none. It decides; our stamps add to its reasons."""

from __future__ import annotations

import contextlib
import re
import time
from typing import Any, Callable, Collection, Sequence

from ..attempts.outcome import FAILED, NotYet, Outcome
from ..attempts.scope import Cancelled
from ..docker import compose_program
from ..docker.compose_project import label
from ..docker.compose_source import COMPOSE_LABEL
from ..docker.containers import Container, Ending, all_of, any_up
from ..errors import UsageError
from . import mounts, planning
from .change import CREATED, RECREATED, RESTARTED, SCALED, STARTED, Step
from .images import Images
from .memory import Interruptions
from .operation import Operation, OperationFailed
from .options import UpOptions
from .planning import Plan

_UNLIKE_THE_FILES = "Compose finds that its container does not match the files"


class Converger:
    def __init__(self, operation: Operation, options: UpOptions, refuse_harm: Callable[[Plan], None]) -> None:
        """`refuse_harm` raises UsageError for a plan that must not be carried out."""
        self._operation, self._refuse_harm = operation, refuse_harm
        self._images = Images(operation, pull=options.pull, build=options.build)

    def foresee(self, plan: Plan, orphans: Sequence[dict[str, Any]]) -> list[Step]:
        """The steps that `converge` would take, apart from those for a newer image."""
        stopped = self._complete_plan(plan, orphans)
        steps = _expected(plan)
        taken = {step.name for step in steps}
        return steps + [_restart(plan, name, taken) for name in plan.names if name in stopped - taken]

    def converge(self, plan: Plan, orphans: Sequence[dict[str, Any]]) -> bool:
        """Return whether Compose was run. It pulls and builds before it stops anything."""
        self._complete_plan(plan, orphans)
        if not (plan.has_work or self._images.are_due):
            return False
        operation, began = self._operation, time.monotonic()
        names = [name for name in plan.names if name not in plan.deferred]
        steps = [step for step in _expected(plan) if step.name in names]
        interruptions = Interruptions(operation.identity(plan.project.name))
        try:
            self._images.fetch(plan)
            running = [each.id for each in all_of(plan.found) if each.is_up]
            if running:
                interruptions.expect(running, operation.scope.remaining())
            sharers = self._sharers(plan)
            self._free_names(plan, orphans)
            self._unpause(plan)
            if sharers:
                operation.command("rm", "--stop", "--force", *operation.operands(sharers))
            if plan.networks.outdated:
                self._remove_networks(plan, orphans)
            for holder in plan.holders:
                present = holder.present(plan.found[holder.service])
                if present:
                    operation.discard(present.id)
                holder.create(operation.engine, plan.project.name)
            if names:
                whole = len(names) == len(plan.project.services) and not operation.chosen
                operands = [] if whole else operation.operands(names)
                flags = [] if plan.may_fetch else ["--no-build"]
                operation.command("up", "--no-start", *flags, *operands, override=plan.override())
        except (OperationFailed, Cancelled):
            # Past the deadline the engine cannot be asked, and any of the steps may have been taken.
            stage = operation.scope.stage
            with contextlib.suppress(NotYet, Cancelled):
                steps = self._steps_taken(plan)
            operation.scope.stage = stage
            raise
        else:
            interruptions.forget()
            steps = self._steps_taken(plan)
        finally:
            for step in steps:
                operation.journal.note(step, began)
        return True

    def _complete_plan(self, plan: Plan, orphans: Sequence[dict[str, Any]]) -> set[str]:
        """Add to the plan what Compose would replace, and return the services that it would stop. Raises UsageError."""
        stopped = self._ask_dry_run(plan) if any(plan.found.values()) and (plan.has_work or plan.unstamped) else set()
        self._refuse_harm(plan)
        plan.networks.refuse_to_cut_off({label(each, "service") for each in orphans})
        return stopped

    def _ask_dry_run(self, plan: Plan) -> set[str]:
        operation = self._operation
        if operation.compose.dialect.has_dry_run:
            words = ["--dry-run", "up", "--no-start", "--no-build", *operation.operands(plan.names)]
            asked = operation.compose.run(operation.scope, *words, override=plan.override(may_pull=False))
            stopped = _apply_dry_run(plan, compose_program.progress(asked))
            # Where its dry run fails, a real run still leaves the decision to it.
            if not asked.returncode or not operation.dry_run:
                return stopped
        if plan.unstamped:
            self._compare_hashes(plan)
        return set()

    def _compare_hashes(self, plan: Plan) -> None:
        """Less exact: these hashes miss env files in some releases, and never match for a shared namespace."""
        printed = self._operation.compose.config(self._operation.scope, "config", "--hash", "*")
        hashes = dict(line.partition(" ")[::2] for line in printed.splitlines())
        for name in plan.unstamped:
            if any(each.labels.get(f"{COMPOSE_LABEL}.config-hash") != hashes.get(name) for each in plan.found[name]):
                plan.reasons[name] = "its container was made by other means, and may not match the file"

    def _sharers(self, plan: Plan) -> list[str]:
        """Compose would stop a container, and then find that Podman does not let it go. Raises UsageError."""
        names = plan.sharers([*plan.reasons, *plan.with_a_new_image()]) if plan.sharers(plan.names) else []
        for name in names:
            named = {each["target"] for each in mounts.volumes(plan.project.services[name]) if each.get("source")}
            for target in (target for each in plan.found[name] for target in each.volumes.keys() - named):
                raise UsageError(
                    f"{name} must be removed before the service whose namespace it shares can be replaced, and would "
                    f"lose its anonymous volume at {target}; give that volume a name, or remove the container yourself"
                )
        return names

    def _free_names(self, plan: Plan, orphans: Sequence[dict[str, Any]]) -> None:
        """A renamed service may keep its container's name. The old container goes once the new one is there."""
        engine = self._operation.engine
        for name in plan.names:
            wanted = plan.project.services[name].definition.get("container_name")
            if not wanted or not plan.project.services[name].replicas:
                continue
            for holder in engine.containers(name=[f"^/?{re.escape(wanted)}$"]):
                if holder["Id"] in {each["Id"] for each in orphans}:
                    engine.request("POST", f"/containers/{holder['Id']}/rename", name=f"{holder['Id'][:12]}_{wanted}")
                elif label(holder, "project") != plan.project.name:
                    # Compose would find that out after it had removed the old container.
                    raise OperationFailed(Outcome(FAILED, f"{name}: another container has the name {wanted}"))

    def _unpause(self, plan: Plan) -> None:
        """Compose would try to start a paused container, and fail."""
        for container in (each for each in all_of(plan.found) if each.status == "paused"):
            self._operation.journal.note(Step(container.service, STARTED, "it was paused"))
            self._operation.order(container.id, "unpause")

    def _remove_networks(self, plan: Plan, orphans: Sequence[dict[str, Any]]) -> None:
        """Not left to the releases that can do it: once interrupted, they fail on what they have disconnected."""
        operation = self._operation
        _require_external(operation, plan)
        old = [plan.networks.actual[key] for key in plan.networks.outdated]
        names = {network["Name"] for network in old}
        attached = [name for name, listed in plan.found.items() if any(names & each.networks.keys() for each in listed)]
        if attached:
            operation.command("stop", *operation.operands(attached))
        for summary in orphans:
            operation.order(summary["Id"], "stop")
        for network in old:
            operation.engine.remove_network(network)

    def _steps_taken(self, plan: Plan) -> list[Step]:
        """Compare the containers with those that the plan was made for."""
        now = plan.project.containers(self._operation.engine)
        steps = []
        for name, before in plan.found.items():
            kept = {each.id for each in before} & {each.id for each in now[name]}
            if now[name] and not before:
                steps.append(Step(name, CREATED, "it had no container"))
            elif len(kept) < min(len(before), len(now[name])):
                has_moved = before[0].image_id != now[name][0].image_id
                moved = planning.moved(plan.project.services[name], before[0]) if has_moved else ""
                steps.append(Step(name, RECREATED, plan.reasons.get(name) or moved or _UNLIKE_THE_FILES))
            elif len(before) != len(now[name]):
                steps.append(_scaling(plan, name))
        replaced = {step.name for step in steps}
        for name, before in plan.found.items():
            running = {each.id for each in before if each.is_up}
            if any(each.id in running and not each.is_up for each in now[name]) and self._was_stopped(now[name]):
                steps.append(_restart(plan, name, replaced))
        return steps

    def _was_stopped(self, containers: Sequence[Container]) -> bool:
        """As opposed to a one-shot that has ended by itself meanwhile."""
        exited = [each for each in containers if each.status == "exited"]
        return any(each.ending(self._operation.engine) is Ending.STOPPED for each in exited)


def _apply_dry_run(plan: Plan, dry_run: str) -> set[str]:
    """Add to the plan what Compose's dry run has replaced, and return the services that it has stopped."""
    for name in re.findall(r"Network (\S+) +Removing", dry_run):
        plan.replace_network(name)
    services = {each.name: name for name in plan.names for each in plan.found[name]}
    said = [(services.get(name), verb) for name, verb in re.findall(r"Container (\S+) +(\w+)", dry_run)]
    for name in (name for name, verb in said if name and verb == "Recreate"):
        plan.reasons.setdefault(name, plan.stamps[name].changed_variables(plan.found[name][0]) or _UNLIKE_THE_FILES)
    return {name for name, verb in said if name and verb == "Stopping" and any_up(plan.found[name])}


def _require_external(operation: Operation, plan: Plan) -> None:
    """Compose's `up` would look for these only once we have stopped the project."""
    for kind, listed in ("volume", operation.engine.volumes()), ("network", operation.engine.networks()):
        there = {name for each in listed for name in (each["Name"], each.get("Id"))}
        for key, wanted in (plan.project.model.get(f"{kind}s") or {}).items():
            if (wanted or {}).get("external") and wanted.get("name", key) not in there:
                raise OperationFailed(Outcome(FAILED, f"the external {kind} {wanted.get('name', key)} does not exist"))


def _expected(plan: Plan) -> list[Step]:
    steps = []
    for name in plan.names:
        count, wanted = len(plan.found[name]), plan.project.services[name].replicas
        if name in plan.reasons:
            steps.append(Step(name, RECREATED, plan.reasons[name]))
        elif count != wanted:
            steps.append(_scaling(plan, name) if count else Step(name, CREATED, "it had no container"))
    return steps


def _scaling(plan: Plan, name: str) -> Step:
    wanted = plan.project.services[name].replicas
    return Step(name, SCALED, f"the file asks for {wanted}, and it had {len(plan.found[name])}")


def _restart(plan: Plan, name: str, replaced: Collection[str]) -> Step:
    for other in plan.project.services[name].needs:
        if other in replaced:
            return Step(name, RESTARTED, f"{other}, which it depends on, was replaced")
    return Step(name, RESTARTED, "Compose stops it to replace something that it uses")

"""`wait`, `check` and `target`: check what the caller asks for, and hand it to the loop."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, Callable, Collection, Iterable, Mapping, Sequence, Union, cast

from .. import stand_in
from ..attempts import options as target_options
from ..attempts.clock import REAL_CLOCK, Clock
from ..attempts.options import Options, WaitOptions
from ..attempts.outcome import Outcome
from ..attempts.pending import Pending, Recipe
from ..attempts.report import NotReady, Report, TargetReport
from ..errors import UsageError
from ..probes import targets as target_kinds
from ..probes.base import Probe
from ..probes.function import FunctionProbe
from .loop import Loop

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..attempts.signatures import TargetOptions

WAIT_TIMEOUT = 300.0
CHECK_TIMEOUT = 5.0


class Target:
    """A target with options of its own, as `target()` makes it."""

    def __init__(self, subject: object, options: Mapping[str, object]) -> None:
        self.subject = subject.strip() if isinstance(subject, str) else subject
        self._options = Options.checked(options)
        if isinstance(self.subject, str):
            self._kind = target_kinds.probe_class(self.subject)
        elif callable(subject):
            self._kind = FunctionProbe
        else:
            raise UsageError(f"a target is text such as 'db:5432' or a callable, not {type(subject).__name__}")
        self._takes = self._kind.OPTIONS | target_options.GENERAL
        for name in _in_force(self._options) - self._takes:
            raise UsageError(f"{name} does not apply to {self._probe({}).label}")
        _imply_tls(self._options, [self])

    def _probe(self, shared: Mapping[str, Any], *, dry_run: bool = False) -> Probe:
        inherited = {name: value for name, value in shared.items() if name in self._takes}
        if not target_options.PASSWORD.isdisjoint(self._options):
            inherited = _without(inherited, target_options.PASSWORD)
        options = {**inherited, **self._options}
        # In a dry run, an earlier step has not written its files.
        for names in (["password_file"], ["ca_file"], ["cert_file", "key_file"]) if dry_run else ():
            if not all(os.path.exists(options[name]) for name in names if name in options):
                options = _without(options, names)
        return _made(Recipe(self._kind, self.subject, Options(**options)))

    def _expects_password(self) -> bool:
        return "password" in self._takes and self._kind.expects_password(str(self.subject))


One = Union[str, Callable[[], object], Target]
OneOrMany = Union[One, Sequence[One]]


def target(subject: str | Callable[[], object], /, **options: Unpack[TargetOptions]) -> Target:
    """Give one target options of its own, which win over those of the wait.

        readyhook.wait(readyhook.target("https://api/health", expect_json={"status": "UP"}), "db:5432")

    Raises `UsageError` for an unknown kind of target, or an option that does not apply to it.
    """
    return Target(subject, options)


def wait(
    *targets: OneOrMany,
    timeout: float | str = WAIT_TIMEOUT,
    any: bool = False,
    in_order: bool = False,
    on_change: Callable[[TargetReport], object] | None = None,
    **options: Unpack[TargetOptions],
) -> Report:
    """Return a `Report` as soon as every target is ready.

        readyhook.wait("kube-api:http://c40:8080", "redis://cache", timeout=120)

    All targets are tried at once, under one deadline. An option goes to each target that can use it, and it is an error
    if none can.

    `on_change` is called with a `TargetReport` whenever a target's reason changes. It holds up the wait while it runs.
    Each change is also logged at INFO to the logger `readyhook`.

    Raises `NotReady` at the deadline or when a target has failed, and `UsageError` before anything is tried.
    """
    loop = prepare(targets, options, WaitOptions.of({"timeout": timeout, "any": bool(any), "in_order": bool(in_order)}))

    def changed(_index: int, report: TargetReport) -> None:
        _log(report)
        if on_change:
            on_change(report)

    report = loop.run(changed)
    if not report.ready:
        raise NotReady(report)
    return report


def check(
    *targets: OneOrMany,
    timeout: float | str = CHECK_TIMEOUT,
    any: bool = False,
    in_order: bool = False,
    **options: Unpack[TargetOptions],
) -> Report:
    """Try each target once, and return a `Report`.

        if readyhook.check("postgres://db"): ...

    Not being ready is a result, not an exception. Raises `UsageError` before anything is tried.
    """
    whole = WaitOptions.of({"timeout": timeout, "once": True, "any": bool(any), "in_order": bool(in_order)})
    return prepare(targets, options, whole).run(lambda _index, report: _log(report))


def prepare(
    targets: Iterable[OneOrMany],
    options: Mapping[str, object],
    whole: WaitOptions,
    *,
    dry_run: bool = False,
    clock: Clock = REAL_CLOCK,
) -> Loop:
    """Check a whole request and start its clock; for the front ends too. Raises UsageError.

    A dry run is checked like the real thing, but takes one short look and runs none of the user's commands.
    """
    began, seconds = clock.now(), whole.timeout or (CHECK_TIMEOUT if whole.once else WAIT_TIMEOUT)
    if whole.any and whole.in_order:
        raise UsageError("any and in_order exclude each other")
    probes = probes_for(targets, options, dry_run=dry_run)
    if not probes:
        raise UsageError("name at least one target, such as db:5432 or http://api/health")
    stable = max(probe.options.stable or 0 for probe in probes)
    if stable and whole.once:
        raise UsageError("stable needs more than a single attempt")
    if stable >= seconds:
        raise UsageError(f"stable ({stable:g} s) must be shorter than the timeout ({seconds:g} s)")
    if stand_in.current:
        return cast(Loop, stand_in.current.loop(probes, whole))
    if dry_run:
        probes = [probe.for_dry_run() for probe in probes]
        whole, seconds = whole.replace(once=True), min(seconds, CHECK_TIMEOUT)
    else:
        for probe in probes:
            probe.require_inputs()
    return Loop(probes, whole.replace(timeout=seconds), began, clock)


def look(probes: Sequence[Probe], seconds: float) -> list[Outcome]:
    """Try each once, as in a dry run, and return what the attempts found."""
    whole, probes = WaitOptions(timeout=seconds, once=True), [probe.for_dry_run() for probe in probes]
    loop: Loop = stand_in.current.loop(probes, whole) if stand_in.current else Loop(probes, whole, REAL_CLOCK.now())
    loop.run()
    return loop.outcomes()


def probes_for(targets: Iterable[OneOrMany], options: Mapping[str, object], *, dry_run: bool) -> list[Probe]:
    """Give each target the shared options that apply to it. Raises UsageError."""
    # The files that options name are not on a machine that a test stands in for.
    dry_run = dry_run or stand_in.current is not None
    listed = [each for given in targets for each in (given if isinstance(given, (list, tuple)) else [given])]
    if not listed:
        return []
    wanted = [each if isinstance(each, Target) else Target(each, {}) for each in listed]
    shared = Options.checked(options)
    for name in sorted(_in_force(shared).difference(*(each._takes for each in wanted))):
        raise UsageError(f"{name} applies to none of the targets")
    _imply_tls(shared, wanted)
    # Read once for all targets, since it may be a pipe.
    if target_options.PASSWORD.intersection(shared) == {"password_file"} and not dry_run:
        from ..net import urls

        shared["password"] = urls.read_password(shared.pop("password_file"))
    # The password of a database must not go to a web server that is waited for beside it.
    for_others = _without(shared, target_options.PASSWORD) if any(map(Target._expects_password, wanted)) else shared
    return [each._probe(shared if each._expects_password() else for_others, dry_run=dry_run) for each in wanted]


def probes_again(pending: Pending) -> list[Probe]:
    """New ones, which know nothing of earlier attempts."""
    return list(map(_made, pending.recipes))


def _made(recipe: Recipe) -> Probe:
    probe: Probe = recipe.kind(recipe.subject, recipe.options)
    # A probe may have rewritten its text and its options on the way to the base class.
    probe.recipe = recipe
    return probe


def _without(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _in_force(options: Mapping[str, object]) -> set[str]:
    """`insecure=False` asks for nothing, so it needs no target to apply to."""
    return {name for name, value in options.items() if value is not False and value != ()}


def _imply_tls(options: dict[str, Any], targets: Sequence[Target]) -> None:
    """Beside https://api and redis://cache a CA file is meant for the first; beside the second alone it means TLS."""
    given = _in_force(options) & target_options.TLS
    takers = [each for each in targets if given & each._takes]
    if takers and all(each._kind.tls_is_optional(str(each.subject)) for each in takers):
        options.setdefault("tls", True)


def _log(report: TargetReport) -> None:
    # A program that has not imported logging has no handlers, and need not pay for the import.
    if "logging" in sys.modules:
        sys.modules["logging"].getLogger("readyhook").info("%s: %s: %s", report.target, report.state, report.reason)

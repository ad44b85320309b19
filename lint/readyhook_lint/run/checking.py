"""What is past a limit is reported as `unreadable-file`, and the run goes on.

| Limit | Value |
|---|---|
| a file | 16 MiB |
| YAML or shell that a rule must parse; Python | 2 MiB; 1 MiB |
| YAML, with aliases expanded | 100 levels, 1,000,000 values |
| shell | 50 levels |
| findings of one rule in one file | 500 |

- Nothing is rendered or run. A variable's value is unknown, all branches of a template count, and `!vault` and
  `!unsafe` values are opaque.
- An include is followed only if its name is written out, three levels deep. A role must lie beside the including one,
  or in `roles/`.
- A rule sees a file only if its words, such as `pause`, are spelled there without escapes.
- PowerShell, the `win_` modules and a command given to `ssh` are not read. The items of a loop are read as commands
  only if the task runs just `{{ item }}`.
- Python 2 is understood. Syntax that is newer than the Python that runs the linter is not.
"""

from __future__ import annotations

import os
import re
import threading
from typing import Iterator, Sequence

from readyhook import redaction
from readyhook.errors import Malformed, PastLimit, UsageError

from .. import patterns, rules
from ..findings import Certainty, Fault, Finding
from ..project import files
from ..project.source import Source, neighbour
from .selection import Job
from .suppression import Suppressions

_FILES_PER_WORKER = 2500  # each loads its rules and gathers its evidence anew
_MAX_WORKERS = 8
_MAX_FINDINGS = 500
_BATCH = 250
_WIDTH, _SHORTEST_NAME = 120, 30
_ABOUT_COMMANDS = frozenset(
    "apt-key compose-v1 fixed-pause hand-made-wait ignored-kubectl-error ignored-wait unsafe-yaml-load".split()  # noqa: SIM905
)
_NOT_UTF_8 = patterns.lazy("[\udc80-\udcff]")

_inherited: Sequence[Job] = ()


def check_all(jobs: Sequence[Job]) -> list[list[Finding]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, len(jobs) // _FILES_PER_WORKER, _MAX_WORKERS)
    if workers > 1:
        import multiprocessing
        from concurrent import futures

        try:
            # A forked worker inherits the jobs, so only numbers and findings are sent.
            context = multiprocessing.get_context("fork")
            with futures.ProcessPoolExecutor(workers, context, _start_worker, (jobs,)) as pool:
                return list(pool.map(_check_inherited, range(len(jobs)), chunksize=_BATCH))
        except (OSError, NotImplementedError, futures.BrokenExecutor):
            pass  # some containers have no shared memory for the queues
    return [check(job) for job in jobs]


def _start_worker(jobs: Sequence[Job]) -> None:
    global _inherited
    _inherited = jobs
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that is killed cannot end its workers, and they would wait for its next job for ever."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _check_inherited(index: int) -> list[Finding]:
    return check(_inherited[index])


def check(job: Job) -> list[Finding]:
    try:
        data = files.read(job.path)
    except UsageError as error:
        finding = Finding(job.shown, 1, 1, rules.UNREADABLE, f"not checked: {error}")
        return [finding] if rules.UNREADABLE in job.rules else []
    if data is None:
        return []
    # A file that was parsed as evidence for another is not parsed again.
    known = job.project.known(neighbour, job.path, job.project)
    return check_source(job, known if known and known.data == data else Source(job.path, job.project, data))


def check_source(job: Job, file: Source) -> list[Finding]:
    suppressions = Suppressions(file)
    faults = {(fault.offset, rule, fault.message): fault for rule, fault in _faults(job, file, suppressions)}
    findings = []
    for (offset, rule, message), fault in sorted(faults.items()):
        for name in sorted(suppressions.names_at(fault).difference(rules.BY_NAME)):
            import difflib

            if difflib.get_close_matches(name, rules.BY_NAME, 1) == [rule]:
                message = f"{message.rsplit('; ', 1)[0]}; a comment ignores {name}: did you mean {rule}?"
        message = _fitted(_legible(redaction.mask(message)))
        line, column = file.position(offset)
        # The line of an unreadable file may hold anything, and moves with every edit.
        lines, identity = ((), "") if rule == rules.UNREADABLE else (_lines(file, rule, offset), _identity(file, fault))
        details = fault.fix, None, fault.suggestion and _legible(fault.suggestion), fault.seconds
        finding = Finding(job.shown, line, column, rule, message, lines, identity, *details)
        if fault.fix and fault.fix.certainty is Certainty.BY_HAND:
            finding = finding.held(f"{fault.fix.reason}; change it by hand")
        findings.append(finding)
    return findings


def _faults(job: Job, file: Source, suppressions: Suppressions) -> Iterator[tuple[str, Fault]]:
    failures = []
    for name, kinds, has_words, _ in rules.ALL:
        if file.kind in kinds and name in job.rules and has_words(file) and name not in suppressions.everywhere:
            rule = rules.get(name)
            try:
                unsilenced = (fault for fault in rule.check(file) if rule.name not in suppressions.names_at(fault))
                for count, fault in enumerate(unsilenced):
                    if count == _MAX_FINDINGS:
                        raise PastLimit(f"it is past the limit of {_MAX_FINDINGS} findings of {rule.name}")
                    yield rule.name, fault
            except Malformed as error:
                failures.append(error)
            except RecursionError:
                failures.append(PastLimit("it is too deeply nested"))
            except Exception as error:
                failures.append(Malformed(f"the rule {rule.name} failed with {type(error).__name__}, which is a bug"))
    if failures and rules.UNREADABLE in job.rules:
        fault = Fault(file.offset_of_line(failures[0].line or 1), f"not checked: {failures[0]}")
        if rules.UNREADABLE not in suppressions.names_at(fault):
            yield rules.UNREADABLE, fault


def _fitted(message: str) -> str:
    """Shorten the longest names and paths in it, from their start, until it fits on a line."""
    words = message.split(" ")
    while (excess := len(" ".join(words)) - _WIDTH) > 0 and len(longest := max(words, key=len)) > _SHORTEST_NAME:
        kept = max(len(longest) - excess, _SHORTEST_NAME) - 3
        words[words.index(longest)] = f"...{longest[-kept:]}"
    return " ".join(words)


def _lines(file: Source, rule: str, offset: int) -> tuple[str, ...]:
    line, column = file.position(offset)
    if file.kind == "shell" or (file.kind == "yaml" and rule in _ABOUT_COMMANDS):
        # Any word of a command may be a password, so only the one that was found is shown.
        word = re.split(r"[^\w.-]", file.lines[line - 1][column - 1 :], maxsplit=1)[0]
        return (_legible(f"{' ' * (column - 1)}{word}"[:1000]),)
    # The name that shows a value to be secret may stand on the line before.
    runs_on = line > 1 and file.lines[line - 2].rstrip(" +-").endswith((":", "|", ">", "\\"))
    return tuple(_legible(text[:1000]) for text in file.lines[line - 1 - runs_on : line])


def _legible(text: str) -> str:
    """Show a byte that is not UTF-8 as the Latin-1 letter that it most likely is."""
    return _NOT_UTF_8.sub(lambda found: chr(ord(found[0]) & 0xFF), text)


def _identity(file: Source, fault: Fault) -> str:
    """The line, and the first line of its task: `pause:` alone would not tell one pause from another."""
    lines = [file.lines[file.position(offset)[0] - 1] for offset in (*(fault.span or ())[:1], fault.offset)]
    # The baseline's format counts each byte of such a file as one character.
    if not file.text.isascii() and _NOT_UTF_8.search(file.text):
        lines = [line.encode(errors="surrogateescape").decode("latin-1") for line in lines]
    return " ".join(word for line in lines for word in line[:1000].split())

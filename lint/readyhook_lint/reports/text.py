"""Findings for people: a line each, and on a terminal the source in colour."""

from __future__ import annotations

import collections
import os
import re
from typing import TextIO

from ..findings import Finding
from ..run.whole import Run

_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "1;31", "32", "33"
_MANY = 3


def write(findings: list[Finding], stream: TextIO) -> None:
    on_terminal = stream.isatty()
    in_colour = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def paint(colour: str, text: str) -> str:
        return f"\x1b[{colour}m{_visible(text)}\x1b[0m" if in_colour else _visible(text)

    shared = _shared_advice(findings)
    for finding in findings:
        fault, advice = _parts(finding)
        marks = "".join(f" [{shared.index(each) + 1}]" for each in (advice, _held(finding)) if each in shared)
        message = (fault if advice in shared else finding.message) + marks
        place = paint(_BOLD, f"{finding.path}:{finding.line}:{finding.column}:")
        lines = [f"{place} {paint(_RED, finding.rule)} {_visible(message)}"]
        if on_terminal and (excerpt := finding.excerpt):
            lines.append(paint(_DIM, f"{finding.line:>6} | ") + _visible(excerpt))
            if finding.column <= len(excerpt):
                before, rest = excerpt[: finding.column - 1], excerpt[finding.column - 1 :]
                carets = "^" * max(1, len(re.split(r"[^\w.-]", rest)[0]))
                lines.append(paint(_DIM, f"{'':>6} | ") + " " * _width(before) + paint(_RED, carets))
        if finding.suggestion:
            lines += [paint(_GREEN, line and f"      {line}") for line in finding.suggestion.split("\n")]
        if finding.held_back and _held(finding) not in shared:
            lines.append(paint(_YELLOW, f"    {_held(finding)}"))
        stream.write("\n".join(lines) + "\n" + "\n" * on_terminal)
    for number, advice in enumerate(shared, 1):
        stream.write(paint(_YELLOW, f"[{number}] {advice}") + "\n")


def _parts(finding: Finding) -> tuple[str, str]:
    """A message names the fault, and after its last semicolon the way out."""
    fault, _, advice = finding.message.rpartition("; ")
    return (fault, advice) if fault else (advice, "")


def _held(finding: Finding) -> str:
    return f"fix held back: {finding.held_back}" if finding.held_back else ""


def _shared_advice(findings: list[Finding]) -> list[str]:
    """What many findings would repeat. It is given once, below them."""
    counts = collections.Counter(each for finding in findings for each in (_parts(finding)[1], _held(finding)))
    return [advice for advice, count in counts.items() if advice and count >= _MANY]


def summary(run: Run, written: bool) -> str:
    findings = run.findings
    verb = "Fixed" if written else "Would fix"
    lines = [
        f"{verb} {counted(len(change.fixed), 'finding')} in {_visible(change.job.shown)}" for change in run.changes
    ]
    if findings:
        fixable = sum(finding.fix is not None for finding in findings)
        files = counted(len({finding.path for finding in findings}), "file")
        advice = f"; --fix repairs {fixable}" if fixable else ""
        lines.append(f"{counted(len(findings), 'finding')} in {files}{advice}.")
    else:
        lines.append(f"No findings{' left' if run.changes else ''} in {counted(run.files, 'file')}.")
    pauses = [finding.seconds for finding in findings if finding.rule == "fixed-pause"]
    if pauses:
        unknown = f", not counting {pauses.count(None)} of unknown length" if None in pauses else ""
        lines.append(f"Fixed pauses total {sum(filter(None, pauses)):.10g} s{unknown}.")
    if run.known:
        lines.append(f"The baseline hides {counted(run.known, 'finding')}; --no-baseline shows everything.")
    elif len(findings) >= 10:
        way = "The hook readyhook-lint-baseline" if os.environ.get("PRE_COMMIT") else "--write-baseline"
        lines.append(f"{way} accepts these for now, so that only new findings are reported.")
    return "\n".join(lines)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _visible(text: str) -> str:
    """A file's name or content must not be able to steer the terminal or start a line of its own."""
    return re.sub(r"[\0-\x1f\x7f-\x9f]", lambda found: " " if found[0] == "\t" else repr(found[0])[1:-1], text)


def _width(text: str) -> int:
    import unicodedata

    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in _visible(text))

"""Findings for programs: JSON, SARIF and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
from typing import Any, Callable

from readyhook.version import __version__

from .. import rules
from ..findings import Finding

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def _json(findings: list[Finding]) -> str:
    entries = [
        {
            "rule": finding.rule,
            "path": finding.path,
            "line": finding.line,
            "column": finding.column,
            "message": finding.message,
            "fixable": finding.fix is not None,
            "fix_held_back": finding.held_back,
            "suggestion": finding.suggestion,
            "seconds": finding.seconds,
        }
        for finding in findings
    ]
    return json.dumps(entries, indent=2) + "\n"


def _sarif(findings: list[Finding]) -> str:
    from . import manual

    descriptions = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.why},
            "help": {"text": manual.explanation(rule), "markdown": manual.explanation(rule)},
            "defaultConfiguration": {"level": "warning"},
        }
        for rule in map(rules.get, rules.BY_NAME)
    ]
    run = {
        "tool": {"driver": {"name": "readyhook-lint", "version": __version__, "rules": descriptions}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(finding) for finding in findings],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(finding: Finding) -> dict[str, Any]:
    import urllib.parse

    uri = ("file://" if os.path.isabs(finding.path) else "") + urllib.parse.quote(os.fsencode(finding.path))
    region = {"startLine": finding.line, "startColumn": finding.column}
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(rules.BY_NAME).index(finding.rule),
        "level": "warning",
        # In SARIF a lone brace starts a placeholder, and brackets make a link.
        "message": {"text": _whole(finding).translate(str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]"}))},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"readyhookLint/v1": finding.fingerprint},
    }


def _github(findings: list[Finding]) -> str:
    in_data = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
    in_property = {**in_data, **str.maketrans({":": "%3A", ",": "%2C"})}
    return "".join(
        f"::error file={finding.path.translate(in_property)},line={finding.line},col={finding.column},"
        f"title={finding.rule}::{_whole(finding).translate(in_data)}\n"
        for finding in findings
    )


def _whole(finding: Finding) -> str:
    held_back = finding.held_back and f"Fix held back: {finding.held_back}"
    return "\n".join(filter(None, (finding.message, finding.suggestion, held_back)))


FORMATS: dict[str, Callable[[list[Finding]], str]] = {"json": _json, "sarif": _sarif, "github": _github}

"""`expect_text` and `expect_json` test an HTTP body, a TCP greeting, a file or a command's output.

A list, or a repeated flag, gives alternatives. Different JSON paths must all match.

    readyhook wait file:health.json --expect-json status=green --expect-json status=yellow --expect-json nodes=3

A search that could take long runs in a child process, so that the deadline holds.
"""

from __future__ import annotations

import re

from .. import textfiles
from ..redaction import looks_secret
from . import parsing
from .options import Options
from .outcome import FAILED, READY, WAITING, Outcome
from .scope import Scope

_MISSING = object()


def reads_json(options: Options) -> bool:
    return bool(options.expect_json or options.expect or options.fail_if)


def reads_content(options: Options) -> bool:
    return bool(options.expect_text or options.keep_reply) or reads_json(options)


def examine(scope: Scope, options: Options, content: bytes, what: str) -> Outcome:
    """Hold the content, called `what`, to all the options.

    A ready outcome's reason has the values that `expect` read, if any. One that is `absent` is known to fall short.
    """
    text = textfiles.decode_leniently(content)
    document = _parsed(scope, text, what) if reads_json(options) or options.keep_reply else _MISSING
    verdict = Outcome(READY, "")
    if options.expect or options.fail_if:
        from .conditions.verdict import judge

        is_json = document is not _MISSING
        verdict = judge(scope, options, document, what) if is_json else Outcome(WAITING, f"{what} is not JSON")
    if verdict.state == FAILED:
        return verdict
    fault = _text_mismatch(scope, options, text, what)
    if fault:
        return Outcome(WAITING, fault, absent=True)
    if options.expect_json:
        fault = f"{what} is not JSON" if document is _MISSING else _json_mismatch(options, document, what)
        if fault:
            return Outcome(WAITING, fault, _operator_hint(options), absent=True)
    if verdict.state == READY and options.keep_reply:
        # Unless JSON was asked for, the version 1.10 is not the number 1.1.
        is_data = reads_json(options) or isinstance(document, (dict, list))
        return verdict._replace(reply=document if is_data else text)
    return verdict


def mismatch(scope: Scope, options: Options, content: bytes, what: str) -> str:
    """Say how the content falls short of the options, or return ""."""
    outcome = examine(scope, options, content, what)
    return "" if outcome.state == READY else outcome.reason


def failure(scope: Scope, options: Options, content: bytes, what: str) -> Outcome | None:
    """Try `fail_if` alone, on what came with an unwanted status or exit code."""
    outcome = examine(scope, Options(fail_if=options.fail_if), content, what) if options.fail_if else None
    return outcome if outcome and outcome.state == FAILED else None


def after(start: str, outcome: Outcome) -> Outcome:
    """Put what went well, such as "HTTP 200", before the reason that `examine` gave."""
    joint = ", and " if outcome.state == READY else ", but "
    return outcome._replace(reason=f"{start}{joint}{outcome.reason}" if outcome.reason else start)


def _parsed(scope: Scope, text: str, what: str) -> object:
    scope.stage = f"{what} is still being parsed"
    try:
        return parsing.load_json(text)
    except (ValueError, RecursionError):
        return _MISSING


def _text_mismatch(scope: Scope, options: Options, text: str, what: str) -> str:
    if not options.expect_text:
        return ""
    # With CRLF or CR line ends a pattern's "$" would never match.
    if parsing.search(scope, options.expect_text, {text, text.replace("\r\n", "\n").replace("\r", "\n")}):
        return ""
    if not all(pattern.pattern.isascii() for pattern in options.expect_text) and "\ufffd" in text:
        what = f"{what}, which is not UTF-8,"
    wanted = " or ".join(repr(re.sub(r"^\(\?m\)", "", pattern.pattern)) for pattern in options.expect_text)
    return f"{what} does not match {wanted}"


def _operator_hint(options: Options) -> str:
    """`n>=3` has been read as the key `n>`, and `n==3` as the value `=3`."""
    for path, accepted in options.expect_json:
        if re.search(r"[<>!]|\s$", path) or any(str(each).startswith(("=", ">", "<")) for each in accepted):
            return "expect_json tests only PATH=VALUE; for a comparison use expect, as in --expect 'n >= 3'"
    return ""


def _json_mismatch(options: Options, document: object, what: str) -> str:
    for path, accepted in options.expect_json:
        found = _look_up(document, re.sub(r"\[(-?\d+)\]", r".\1", re.sub(r"^\$(?=[.\[]|$)", "", path)).lstrip("."))
        if found is _MISSING:
            return f"{what} has no {path}"
        if not any(_same(found, wanted) for wanted in accepted):
            return f"{path} is {_shown(path, found)}, not {' or '.join(_shown(path, each) for each in accepted)}"
    return ""


def _look_up(value: object, path: str) -> object:
    if not path:
        return value
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if re.fullmatch(r"-?[0-9]{1,9}", index) and -len(value) <= int(index) < len(value):
            return _look_up(value[int(index)], rest)
    elif isinstance(value, dict):
        # A key may itself hold dots, as in app.kubernetes.io/name, so the longest key that fits is tried first.
        steps = path.split(".")
        for length in range(len(steps), 0, -1):
            key = ".".join(steps[:length])
            if key in value:
                return _look_up(value[key], ".".join(steps[length:]))
    return _MISSING


def _same(found: object, wanted: object) -> bool:
    # A shell can only type text, so "true" and "3" also stand for those JSON values.
    if isinstance(wanted, str) and not isinstance(found, str):
        try:
            wanted = parsing.load_json(wanted)
        except (ValueError, RecursionError):
            return False
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)


def _shown(path: str, value: object) -> str:
    from .conditions.values import shown

    return shown(value, secret=looks_secret(path))

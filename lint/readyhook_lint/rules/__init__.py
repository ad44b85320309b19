"""The table of rules. A new one is a file beside this, a line here, and its tests."""

from __future__ import annotations

import functools
import importlib
import operator
import re
from typing import Callable, Collection, Iterable, NamedTuple

from readyhook.errors import UsageError, did_you_mean
from readyhook.formats.values import printable

from .. import patterns
from ..findings import Rule
from ..project.source import Source


class Entry(NamedTuple):
    """A rule is loaded, and a file parsed for it, only if the file holds words without which it can find nothing."""

    name: str
    kinds: tuple[str, ...]  # of the files that it reads; "" is any other text
    has_words: Callable[[Source], bool]
    is_default: bool = True  # otherwise it runs only when it is named


# Each word as it stands in a pause. A wait_for with a port or a path is one only if it has a delay.
_PAUSES = [
    ("sleep", patterns.lazy(r"sleep(?![\w:=])")),
    ("pause", patterns.lazy(r"""pause(?<!\wpause)(?:["']? *:|["']?\s*(?:[,}#]|\w+=|$)| +\{\{)""", re.MULTILINE)),
    ("wait_for", patterns.lazy(r"wait_for\b(?!:\n( +)(?:(?:host|state|timeout): .*\n\1)*(?:port|path): [\w\"'/])")),
    ("wait_for", patterns.lazy(r"delay")),
    (".observe", patterns.lazy(r"\.observe\b")),
]
_KUBECTL = patterns.lazy(r"kubectl|oc(?<![a-z]oc)(?![a-z])|client_binary")
# An alias, a tag, a comment or a block scalar hides what the value is.
_MAY_BE_FALSE = patterns.lazy(r"""(?i)[-\[\s"']*(?:(?:false|no)\b|[&*!#]|[|>]\S*\s+(?:false|no)\b)""")


def _words(*groups: str, also: Callable[[Source], bool] = bool) -> Callable[[Source], bool]:
    """A test that the text holds a word of each group."""
    choices = [group.split() for group in groups]

    def test(source: Source) -> bool:
        holds = source.text.__contains__
        for words in choices:
            if not any(map(holds, words)):
                return False
        return also(source)

    return test


def _may_pause(source: Source) -> bool:
    if source.kind != "yaml":
        return "sleep" in source.text
    return any(word in source.text and pattern.search(source.text) for word, pattern in _PAUSES)


def _may_ignore_a_failure(source: Source) -> bool:
    return "ignore_errors" in source.text or any(map(_MAY_BE_FALSE.match, source.after_key("failed_when")))


def _may_ignore_kubectl(source: Source) -> bool:
    return _may_ignore_a_failure(source) and bool(_KUBECTL.search(source.text.lower()))


def _may_hold_a_workload(source: Source) -> bool:
    """A comment, an alias, a tag or a template's statement hides what the value is."""
    starts = ("Pod", "Job", "CronJob", "Deployment", "DaemonSet", "StatefulSet", "Replica", *"#&*!|>{")
    return any(value.startswith(starts) for value in source.after_key("kind"))


_YAML, _PYTHON, _CODE = ("yaml",), ("python",), ("yaml", "python", "shell")
_ANY = (*_CODE, "env", "")
_MAY_BE_COMPOSE = operator.attrgetter("may_be_compose")
_IGNORES = "ignore_errors failed_when"

UNREADABLE = "unreadable-file"
ALL = [
    Entry("compose-version", _YAML, _words("version", also=_MAY_BE_COMPOSE)),
    Entry("unsafe-yaml-load", _CODE, _words("load unsafe", "yaml YAML")),
    Entry("fixed-pause", _CODE, _may_pause),
    Entry("ignored-wait", _YAML, _words(_IGNORES, "wait until rollout", also=_may_ignore_a_failure)),
    Entry("ignored-kubectl-error", _YAML, _words(_IGNORES, "create apply", also=_may_ignore_kubectl)),
    Entry("exhausted-retry", _PYTHON, _words("sleep", "break return")),
    Entry("logged-context", _PYTHON, _words("ctx context")),
    Entry("compose-v1", _ANY, _words("ompose OMPOSE docker_service")),
    Entry("apt-key", _CODE, _words("apt-key apt_key")),
    Entry("misplaced-pod-field", _YAML, _words("apiVersion", "spec", also=_may_hold_a_workload)),
    Entry("unhandled-hook", _PYTHON, _words("Hooks(", ".execute(")),
    Entry("doubled-slash", _ANY, _words("://")),
    Entry("compose-value", _YAML, _words("environment labels annotations args", also=_MAY_BE_COMPOSE)),
    Entry("env-file-value", ("env",), _words("$ # \" '")),
    Entry(
        "ansible-value",
        _YAML,
        _words("env_file compose_file docker_compose docker_service docker_container podman_container"),
    ),
    Entry("cni-config", ("yaml", ""), lambda source: "cniVersion" in source.text or ".conflist" in source.name),
    Entry("unready-dependency", _YAML, _words("depends_on", "healthcheck")),
    Entry(
        "unquoted-secret",
        ("yaml", "env", ""),
        _words("{{", "pass PASS Pass pw PW Pw", also=operator.attrgetter("is_template")),
    ),
    Entry("endless-retry", _PYTHON, _words("sleep tenacity", "while tenacity")),
    Entry("lost-restart", _PYTHON, _words("readyhook", "restart")),
    Entry("hand-made-wait", _YAML, _words("wait until retries rollout"), is_default=False),
    Entry(UNREADABLE, _YAML, _words()),
]
BY_NAME = {entry.name: entry for entry in ALL}


@functools.lru_cache(maxsize=None)
def get(name: str) -> Rule:
    """Raises UsageError."""
    rule: Rule = importlib.import_module(f".{_checked(name).replace('-', '_')}", __name__).RULE
    return rule


def named(names: Iterable[str]) -> frozenset[str]:
    """Check some names, of which `all` stands for every rule. Raises UsageError."""
    return frozenset(each for name in names for each in (BY_NAME if name == "all" else [_checked(name)]))


def selected(names: Collection[str]) -> frozenset[str]:
    """Like `named`, but `all` leaves out the rules that run only when they are named. Raises UsageError."""
    return frozenset(name for name in named(names) if BY_NAME[name].is_default or name in names)


def _checked(name: str) -> str:
    if name not in BY_NAME:
        raise UsageError(f"unknown rule {printable(name)}{did_you_mean(name, BY_NAME) or '; see --list-rules'}")
    return name

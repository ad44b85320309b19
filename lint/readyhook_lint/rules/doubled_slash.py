"""The `doubled-slash` rule."""

from __future__ import annotations

import itertools
import os
import re
from typing import Iterator

from .. import patterns
from ..findings import Fault, Fix, Rule
from ..project.source import Edit, Source
from ..syntax import jinja

_URL = rf"""(?:https?|{jinja.EXPRESSION})://(?:{jinja.EXPRESSION}|[^\s"'#;?{{]|\{{(?!\{{)){{1,300}}/"""
# In a script or a setting of any syntax.
_DEFINITION = patterns.lazy(
    r"""(?<![\w.-])(?P<name>\w+)["']?[ \t]*(?:=|:[ \t]|\n[ \t]+value:)[ \t]*f?["']?(?:\$\{\w+:-)?"""
    rf"""(?P<url>{_URL})(?=["']?(?:[\s;,]|$))"""
)
# Its clients append "/api/..." themselves.
_APPENDED_TO = "KUBERNETES_MASTER"
_API = patterns.lazy(r"(?i)(?<![a-z])(?:apis?|apiserver|endpoint|master|v\d+|healthz?|readyz)(?![a-z])")
_MAX_URLS = 1000  # a file with more is data
_RISK = "another use of the variable may need the slash"
_AFTER_A_SCHEME = patterns.lazy(r"://(.*)")
_LAST_SLASH = patterns.lazy(r"""/(?:[\t "',;\]}]|$)""")
_COMMENT = patterns.lazy(r"[ \t]*#")


def check(source: Source) -> Iterator[Fault]:
    if not _may_end_in_a_slash(source.text):
        return
    for name, url, start in itertools.islice(itertools.chain(_in_text(source), _in_yaml(source)), _MAX_URLS):
        use = "its clients append a path" if name == _APPENDED_TO else _doubling_use(name, url, source)
        if use:
            message = f"{name} ends in a slash and {use}; leave the slash out"
            yield Fault(start, message, fix=Fix.unsafe([Edit(start + len(url) - 1, start + len(url), "")], _RISK))


def _may_end_in_a_slash(text: str) -> bool:
    """Whether, after a `://` on a line that is no comment, a slash stands before something that can end a value."""
    return any(
        _LAST_SLASH.search(rest[1]) and not _COMMENT.match(text, text.rfind("\n", 0, rest.start()) + 1)
        for rest in _AFTER_A_SCHEME.finditer(text)
    )


def _in_text(source: Source) -> Iterator[tuple[str, str, int]]:
    has_variables = source.kind in ("python", "shell", "env")
    for found in _definitions(source.text) if has_variables or _APPENDED_TO in source.text else ():
        before = source.text[max(0, found.start() - 300) : found.start()].rpartition("\n")[2]
        if (has_variables or found["name"] == _APPENDED_TO) and not re.search(r"(?:^|\s)#", before):
            yield found["name"], found["url"], found.start("url")


def _definitions(text: str) -> Iterator[re.Match[str]]:
    """Only the lines with a URL are searched, each with the line before, which may hold its name."""
    end = 0
    while (url := text.find("://", end)) >= 0:
        start, end = text.rfind("\n", 0, url) + 1, text.find("\n", url) + 1 or len(text)
        above = text.rfind("\n", 0, max(start - 1, 0)) + 1
        yield from (found for found in _DEFINITION.finditer(text, above, end) if found.start("url") >= start)


def _in_yaml(source: Source) -> Iterator[tuple[str, str, int]]:
    """Ansible's variables. An argument of a module, such as `url:`, is none, and nor is a key inside a map."""
    tasks = source.tasks if source.mentions("set_fact") or any(True for _ in source.after_key("vars")) else []
    maps = {holder.get("vars") for task in tasks for holder in task.holders}
    maps.update(source.documents if source.holds_variables else ())
    variables = [(name, value.text, value) for each in maps for name, (_, value) in each.pairs.items()]
    for task in (task for task in tasks if task.module == "set_fact"):
        variables += [(name, text, task.argument(name) or task.value) for name, text in task.arguments.items()]
    for name, text, node in variables:
        start = source.text.find(text, node.start, node.end) if re.fullmatch(_URL, text) else -1
        if start >= 0 and name.isidentifier():
            yield name, text, start


def _doubling_use(name: str, url: str, source: Source) -> str | None:
    if source.kind == "python":
        pattern = rf"""{name}(?<![\w.]{name})(?:\}}|\s*\+\s*f?["'])(/[\w/.-]*)"""
    elif source.kind == "yaml":
        pattern = rf"""{name}(?<![\w.]{name})(?:\s*\}}\}}|\s*[+~]\s*["'])(/[\w/.-]*)"""
    else:
        pattern = rf"""\$(?:{name}|\{{{name}\}})"?(/[\w/.-]*)"""
    if re.search(rf"{name}(?:%|\.rstrip|\.strip)", source.text):
        return None
    texts = [(source.path, source.text)]
    if source.kind == "yaml" and source.holds_variables:
        role = os.path.dirname(source.folder) if source.folders[-1] in ("defaults", "vars") else ""
        texts += source.project.texts_with(name, source.path, under=role)
    for path, text in texts:
        for use in re.finditer(pattern, text):
            is_a_comment = text[text.rfind("\n", 0, use.start()) + 1 : use.start()].lstrip().startswith("#")
            if not is_a_comment and _API.search(f"{name} {url} {use[1]}"):
                line = text.count("\n", 0, use.start()) + 1
                place = f"line {line}" if path == source.path else f"{source.project.relative(path)}:{line}"
                return f"{place} appends another"
    return None


RULE = Rule(
    name="doubled-slash",
    summary="An API's base URL ends in a slash that will be doubled",
    why="The Kubernetes API server, like many others, answers `//api/v1` with a bare 404 that says nothing of the "
    "cause. A trailing slash alone is harmless, so it is reported only with evidence: the variable is "
    "`KUBERNETES_MASTER`, or a `/` is appended to it in the same file or, for an Ansible variable, in its role or "
    "its project, and the name or the path is that of an API. `--unsafe-fixes` takes the slash off.",
    example="start.sh",
    before='API=http://127.0.0.1:8080/\ncurl "$API/api/v1/pods"\n',
    after='API=http://127.0.0.1:8080\ncurl "$API/api/v1/pods"\n',
    check=check,
)

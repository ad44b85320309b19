"""The `ignored-wait` rule."""

from __future__ import annotations

from typing import Iterator

from .. import patterns
from ..findings import Fault, Rule
from ..project import polls
from ..project.source import Source
from ..syntax import yaml_nodes
from ..syntax.tasks import Task

_MESSAGE = "this wait's failure is ignored, and {}; let it fail, or test its result"
_REMARK = patterns.lazy(
    r"(?:ignore_errors|failed_when): *\S+ +# *(?!noqa:? +(?!.*ignore-errors)|TODO|FIXME|readyhook:)\S"
)
# Not a key that has been commented out.
_PROSE = patterns.lazy(r"^ *# *(?!TODO|FIXME|readyhook:)\w+(?: +\w+){2}")
# A clean-up does what it can, and a passing state may be over before it is seen.
_MAY_NEVER_COME = patterns.lazy(r"(?i)\b(?:deleted|removed|purged|cleaned|terminated?|updating)\b")
_NOQA = patterns.lazy(r"# *noqa\b.*\bignore-errors\b")


def check(source: Source) -> Iterator[Fault]:
    for task in source.tasks:
        if not task.ignores_failure or not polls.is_wait(task) or _is_declared(task, source):
            continue
        if _MAY_NEVER_COME.search(task.node.get("name").text):
            continue
        result = task.node.get("register").text
        if not result:
            yield Fault(task.offset, _MESSAGE.format("it registers no result"), task.span)
        elif not polls.is_result_read(result, task, source):
            yield Fault(task.offset, _MESSAGE.format(f"nothing reads `{result}`"), task.span)


def _is_declared(task: Task, source: Source) -> bool:
    """Whether the author says that the ignore is meant: to ansible-lint, or in a comment beside or above it."""

    def line_at(offset: int) -> str:
        return source.lines[source.position(offset)[0] - 1]

    ignore = task.inherited("ignore_errors") or task.node.get("failed_when")
    texts = [source.text[slice(*task.span)], line_at(ignore.start), *(line_at(holder.start) for holder in task.holders)]
    above = yaml_nodes.comments_above(source.text, ignore.start)
    is_explained = _REMARK.search(line_at(ignore.start)) or any(map(_PROSE.search, above))
    return any(map(_NOQA.search, texts)) or bool(is_explained)


RULE = Rule(
    name="ignored-wait",
    summary="A wait's failure is ignored, and its result is never read",
    why="Such a wait only delays the fault: the play goes on, and a later task fails with a message that no longer "
    "names the cause. A wait is `wait_for`, `wait_for_connection`, `readyhook.deploy.wait`, `kubectl wait` or "
    "`rollout status`, or a task that polls with `until`; an action that is tried again is none. Let it fail, or "
    "register its result and act on it. A task with `# noqa: ignore-errors`, or with a comment beside or above "
    "the ignore, is left alone, and so is one whose name says that it waits for a clean-up or for an update to begin.",
    example="tasks/main.yml",
    before="- name: Wait for etcd\n  ansible.builtin.wait_for:\n    port: 2379\n  ignore_errors: true\n",
    after="- name: Wait for etcd\n  ansible.builtin.wait_for:\n    port: 2379\n",
    check=check,
)

"""Signs that a project deploys with Compose 1."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from .. import patterns
from ..syntax.tasks import Task
from .source import Source

MODULE = patterns.lazy(r"(?:community\.(?:docker|general)\.)?docker_(?:compose|service)")
_RELEASE = r"v?(?P<release>1\.\d+(?:\.\d+)?|[12](?![\w.])|2\.0(?:\.0)?(?![\w.]))"
# In lower case: a requirement, a variable, a download or an image.
_PIN = patterns.lazy(
    r"""compose(?:(?<=docker-compose)["']?(?:[ \t]*=[ \t]*["'])?[ \t]*(?:>=?[\d. ]+,[ \t]*)?(?P<bound>[=~<]=?|[:@-])?"""
    r"""|[_-]?(?:ver|version|release)["']?[ \t]*(?:[:?]?=|:|:-|[ \t])[ \t]*["']?(?P<variable>)"""
    rf"""|/releases/download/|(?<=docker/compose):(?:alpine-|debian-)?){_RELEASE}"""
)


class Sign(NamedTuple):
    offset: int
    what: str
    release: tuple[int, ...] = ()  # the newest that a pin allows
    span: tuple[int, int] | None = None


def signs(source: Source) -> Iterator[Sign]:
    """Each use of the old module, and each pin of a 1.x release. Raises Malformed."""
    if source.has_word("docker_compose", "docker_service") or (
        source.mentions("docker-compose") and source.has_word("pip")
    ):
        for task in source.tasks:
            if MODULE.fullmatch(task.module):
                yield Sign(task.offset, f"the {task.short_module} module", span=task.span)
            elif task.module == "pip":
                yield from _pip_pin(task)
    if not source.mentions("ompose", "OMPOSE"):
        return
    # Not str.lower(), which changes the length of some letters.
    text = source.text.encode("ascii", "replace").lower().decode()
    for pin in _PIN.finditer(text):
        before = text[text.rfind("\n", 0, pin.start()) + 1 : pin.start()][-500:]
        if is_comment(before) or text[pin.end() : pin.end() + 1].isalpha():
            continue
        release = tuple(map(int, pin["release"].split(".")))
        if pin["bound"] == "<":
            newest = (1, 29) if release[0] == 2 else release[:2] if any(release[2:]) else (1, sum(release[1:2]) - 1)
            yield Sign(pin.start(), f"docker-compose before {pin['release']}", newest)
        # A variable may also hold the version of the file format, of which no release had the number.
        elif release[0] == 1 and len(release) > 1 and not (pin["variable"] is not None and release[1] < 2):
            newest = (1, 29) if pin["bound"] == "~=" and len(release) == 2 else release
            yield Sign(pin.start(), f"docker-compose {pin['release']}", newest)


def _pip_pin(task: Task) -> Iterator[Sign]:
    version = task.arguments.get("version", "")
    names = [task.arguments.get("name"), *task.argument("name").texts]
    if "docker-compose" in names and re.fullmatch(r"1(\.\d{1,4})+", version):
        yield Sign(task.offset, f"docker-compose {version}", tuple(map(int, version.split("."))), task.span)


def is_comment(start_of_line: str) -> bool:
    return re.search(r"(?:^|\s)(?:#|// )", start_of_line) is not None

"""A sleep that holds back the command of a Compose service."""

from __future__ import annotations

from typing import Iterator

from ..project.source import Source
from ..syntax import shell
from ..syntax.snippets import Snippet
from . import in_tasks


def sleeps(source: Source) -> Iterator[tuple[int, float | None]]:
    """The offset and the seconds of each. A sleep that nothing follows only keeps its container alive."""
    file = Snippet(source.text)
    for service in (service for root in source.compose_documents for service in root.get("services").values):
        for value in service.get("entrypoint"), service.get("command"):
            for script in (each for each in value.items or [value] if "sleep " in each.text):
                commands = shell.parse(Snippet(script.text, file, script.start))
                for command, seconds in in_tasks.sleeps(commands):
                    following = commands[commands.index(command) + 1 :]
                    if any(each.program not in ("echo", "exit", "wait", "sleep") for each in following):
                        yield command.offset("sleep"), seconds

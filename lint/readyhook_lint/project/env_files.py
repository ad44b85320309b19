"""Which programs read an env file. Each dialect is right for some program, so only the files beside it count."""

from __future__ import annotations

import os
import re
from typing import Iterator

from readyhook.errors import Malformed

from . import kinds, roles, version_readers
from .source import Source


def readers(source: Source) -> set[str]:
    """Names from the core's table of readers."""
    destinations = roles.destinations(source) if source.is_template else []
    names = {os.path.basename(each) for each in destinations} - {""} or {kinds.rendered_name(source.name)}
    others = source.beside(kinds.is_worth_reading)
    return {reader for other in others for name in names for reader in _readers_in(other, name)}


def _readers_in(other: Source, name: str) -> Iterator[str]:
    path = rf"""["']?(?:\S*/)?{re.escape(name)}(?![\w.])"""
    flag = re.compile(rf"\b(run|compose)\b(?:.|\\\n){{0,1000}}?--env-file[= ]{path}")
    for found in flag.finditer(other.text) if other.mentions("--env-file") else ():
        yield "compose" if found[1] == "compose" else "docker"
    if other.mentions("EnvironmentFile") and re.search(rf"(?m)^EnvironmentFile=-?{path}", other.text):
        yield "systemd"
    try:
        documents = other.compose_documents if name == ".env" or name in other.text else []
    except Malformed:
        return
    for root in documents:
        # Swarm reads no `.env`, and reads an `env_file` as `docker run` does.
        is_stack = version_readers.is_only_for_swarm(other)
        yield from ["compose"] if name == ".env" and not is_stack else []
        for env_file in (service.get("env_file") for service in root.get("services").values):
            for entry in env_file.items or [env_file]:
                if os.path.basename(entry.text or entry.get("path").text) == name:
                    yield "docker" if is_stack or entry.get("format").text == "raw" else "compose"

"""The options of bringing a project up or down."""

from __future__ import annotations

import re
from typing import Sequence

from .. import durations
from ..errors import UsageError
from ..options import Option, Table, count, flag, path, switch, text, texts

TIMEOUT = 300.0


def _name(value: object, name: str) -> str | None:
    if not re.fullmatch(r"\w[\w.-]*", text(value, name) or "", re.ASCII):
        raise UsageError(f"{name} takes names of letters, digits, dots, hyphens and underscores, not {value!r}")
    return str(value)


def _names(value: object, name: str) -> Sequence[str]:
    return [each if (name, each) == ("profiles", "*") else str(_name(each, name)) for each in texts(value, name)]


def _paths(value: object, name: str) -> Sequence[str]:
    return [path(each, name) or "" for each in (value if isinstance(value, (list, tuple)) else [value])]


class Options(Table):
    project_name = Option(
        _name,
        None,
        "NAME",
        "By default `COMPOSE_PROJECT_NAME`, the `name` in the files, or else their folder's. A project that has only "
        "its folder's name may not replace containers that another folder's files made.",
    )
    profiles = Option(_names, (), "NAME", "The profiles to enable.", flags=["--profile"], names=True)
    env_files = Option(
        _paths,
        (),
        "FILE",
        "The files that give the variables of the compose files, instead of `.env`.",
        flags=["--env-file"],
        repeats=True,
    )
    services = Option(
        _names,
        (),
        "NAME",
        "Only these services and, on the way up, those that they depend on.",
        flags=["--service"],
        names=True,
    )
    timeout = Option(
        durations.positive,
        TIMEOUT,
        "DURATION",
        f"One deadline for all of it, pulls included, such as `90s` or `5m`. It is {TIMEOUT:g} s.",
        flags=["-t", "--timeout"],
    )
    dry_run = switch("Say what would be done, and do nothing.")


class UpOptions(Options):
    wait = Option(
        flag, True, "", "Return only once every service is ready. If that is turned off, only one-shots are waited for."
    )
    stable: Option[float | None] = Option(
        durations.seconds, None, "DURATION", "How long a container with no health check must have been up. It is 3 s."
    )
    pull = switch("Pull the images even if they are there.")
    build = switch("Build the images even if they are there.")
    rollback = switch(
        "If the project does not come up, go back to the last release that did, with its files and its images. "
        "The call still fails. Volumes are not touched, and a one-shot that had run is not run again."
    )
    max_restarts = Option(count, None, "N", "Fail once a container has crashed more often than this during the wait.")


class DownOptions(Options):
    volumes = switch("On the way down, remove the project's volumes too, with their data.")

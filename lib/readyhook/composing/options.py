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
    project_name = Option(_name, None, "NAME", "by default the files', or else their folder's")
    profiles = Option(_names, (), "NAME", "a profile to enable", flags=["--profile"], names=True)
    env_files = Option(_paths, (), "FILE", "variables to use instead of .env", flags=["--env-file"], repeats=True)
    services = Option(_names, (), "NAME", "only this service; repeat it for more", flags=["--service"], names=True)
    timeout = Option(
        durations.positive, TIMEOUT, "DURATION", "for all of it: 30, 90s, 5m (300 s)", flags=["-t", "--timeout"]
    )
    dry_run = switch("say what would be done, and do nothing")


class UpOptions(Options):
    wait = Option(flag, True, "", "return only once every service is ready; this is the default")
    stable: Option[float | None] = Option(
        durations.seconds, None, "DURATION", "how long a container with no health check must have been up (3 s)"
    )
    pull = switch("pull the images even if they are there")
    build = switch("build the images even if they are there")
    rollback = switch("if it does not come up, go back to the last release that did")
    max_restarts = Option(count, None, "N", "fail once a container that is waited for has crashed more often than this")


class DownOptions(Options):
    volumes = switch("remove its volumes too, with their data")

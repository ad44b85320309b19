"""`compose_up` and `compose_down`."""

from __future__ import annotations

import os
from typing import Sequence, Union, cast

from .. import stand_in
from .change import ComposeChange
from .deployment import Deployment
from .down import Down
from .options import TIMEOUT, DownOptions, UpOptions

_Paths = Union[str, "os.PathLike[str]", Sequence[Union[str, "os.PathLike[str]"]]]


def compose_up(
    path: _Paths,
    *,
    project_name: str | None = None,
    profiles: str | Sequence[str] = (),
    env_files: _Paths = (),
    services: str | Sequence[str] = (),
    pull: bool = False,
    build: bool = False,
    wait: bool = True,
    stable: float | str | None = None,
    rollback: bool = False,
    max_restarts: int | None = None,
    timeout: float | str = TIMEOUT,
    dry_run: bool = False,
) -> ComposeChange:
    """Bring a Compose project to its files, and return a `ComposeChange`.

        change = readyhook.compose_up("/srv/app/compose.yaml", rollback=True)

    Call it every time: it does nothing if nothing has changed. `path` is a file, a list of files, or a folder. A file
    is read alone. A folder stands for those of `COMPOSE_FILE`, or else for the default file and its override.

    It raises `UsageError` for a bad option, a refusal, or files that Compose rejects. It raises `NotReady` if the
    engine is down, Compose or a service fails, or the time is up. After a rollback the error is always `NotReady`, and
    its `rolled_back` says whether the last good release is up.
    """
    if stand_in.current:
        return cast(ComposeChange, stand_in.current.compose(path, wait=wait))
    return Deployment(path, UpOptions.of(UpOptions.among(locals()))).run()


def compose_down(
    path: _Paths,
    *,
    project_name: str | None = None,
    profiles: str | Sequence[str] = (),
    env_files: _Paths = (),
    services: str | Sequence[str] = (),
    volumes: bool = False,
    timeout: float | str = TIMEOUT,
    dry_run: bool = False,
) -> ComposeChange:
    """Stop and remove a project's containers and networks, and return a `ComposeChange`.

        readyhook.compose_down("/srv/app/compose.yaml")

    If the files have gone or cannot be read, the containers are found by their labels. `volumes` needs the files, and
    removes the volumes of the active profiles. It raises what `compose_up` does.
    """
    if stand_in.current:
        return cast(ComposeChange, stand_in.current.compose(path, wait=False))
    return Down(path, DownOptions.of(DownOptions.among(locals()))).run()

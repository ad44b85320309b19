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
    """Bring a Compose project to its files. Call it every time: it does nothing if nothing has changed.

        change = readyhook.compose_up("/srv/app/compose.yaml")

    `path` is a file, several, or a folder, which stands for the files that Compose would read there. It returns
    once every service is ready, unless `wait` is false. A container with no health check is ready when it has been up
    for 3 s, or for `stable`. `timeout` covers all of it, image pulls included. With `rollback`, a release that does
    not come up gives way to the last that did; the error's `rolled_back` then says whether that one is up.

    Raises UsageError if Compose rejects the files or the project has more than were named, and NotReady if the engine
    is down, Compose or a service fails, or the time is up.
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
    """Stop and remove a project's containers and networks, even if its files have gone.

        readyhook.compose_down("/srv/app/compose.yaml")

    With `volumes` its volumes and their data go too. Raises UsageError and NotReady as `compose_up` does.
    """
    if stand_in.current:
        return cast(ComposeChange, stand_in.current.compose(path, wait=False))
    return Down(path, DownOptions.of(DownOptions.among(locals()))).run()

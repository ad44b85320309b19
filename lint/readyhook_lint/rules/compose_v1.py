"""The `compose-v1` rule."""

from __future__ import annotations

from typing import Iterator

from ..findings import Fault, Rule
from ..project import old_compose
from ..project.source import Source


def check(source: Source) -> Iterator[Fault]:
    for sign in old_compose.signs(source):
        if sign.release:
            message = f"{sign.what} is Compose 1, which gets no fixes; install the `docker compose` plugin"
        else:
            message = f"{sign.what} needs Compose 1 and has been removed; use community.docker.docker_compose_v2"
        yield Fault(sign.offset, message, sign.span)


RULE = Rule(
    name="compose-v1",
    summary="The removed `docker_compose` module is used, or Compose 1 is pinned",
    why="Compose 1 has had no fixes since 2023 and fails with current releases of its own dependencies. The "
    "`docker_compose` module, once `docker_service`, needs it, and left community.docker in 4.0. A pin is a "
    "requirement, a version variable, a download or an image. `readyhook.deploy.compose` is another replacement.",
    example="tasks/main.yml",
    before="- name: Start the app\n  community.docker.docker_compose:\n    project_src: /srv/app\n",
    after="- name: Start the app\n  community.docker.docker_compose_v2:\n    project_src: /srv/app\n",
    check=check,
)

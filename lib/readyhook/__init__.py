"""Wait until services are really ready, and render their files without losing a restart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import lazy_names
from .errors import Error, Failed, RenderError, UsageError, WriteError
from .version import __version__

# Not relative, or Ansible would ship all of them with every module.
if TYPE_CHECKING:
    from readyhook.attempts.report import NotReady, Report, TargetReport
    from readyhook.composing.api import compose_down, compose_up
    from readyhook.composing.change import ComposeChange
    from readyhook.observing.api import observe
    from readyhook.observing.observation import Observation
    from readyhook.rendering.api import (
        remove,
        render_cni,
        render_compose,
        render_env,
        render_file,
        render_files,
        render_json,
        render_unit,
        render_yaml,
        template,
    )
    from readyhook.rendering.change import Change, Changes
    from readyhook.restarting.api import restart, restart_due
    from readyhook.waiting.api import Target, check, target, wait

__all__ = [
    "Change",
    "Changes",
    "ComposeChange",
    "Error",
    "Failed",
    "NotReady",
    "Observation",
    "RenderError",
    "Report",
    "Target",
    "TargetReport",
    "UsageError",
    "WriteError",
    "__version__",
    "check",
    "compose_down",
    "compose_up",
    "observe",
    "remove",
    "render_cni",
    "render_compose",
    "render_env",
    "render_file",
    "render_files",
    "render_json",
    "render_unit",
    "render_yaml",
    "restart",
    "restart_due",
    "target",
    "template",
    "wait",
]

_RENDERS = [name for name in __all__ if name.startswith("render_")]
_HOMES = {
    ".attempts.report": ["NotReady", "Report", "TargetReport"],
    ".composing.api": ["compose_down", "compose_up"],
    ".composing.change": ["ComposeChange"],
    ".observing.api": ["observe"],
    ".observing.observation": ["Observation"],
    ".rendering.api": ["remove", "template", *_RENDERS],
    ".rendering.change": ["Change", "Changes"],
    ".restarting.api": ["restart", "restart_due"],
    ".waiting.api": ["Target", "check", "target", "wait"],
}
lazy_names.provide(__name__, _HOMES)

"""Wait until services are really ready, and render their files without losing a restart."""

from __future__ import annotations

from typing import TYPE_CHECKING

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

# Loaded on first use, so that a wait does not pay for the renderers or the reverse.
_HOMES = {
    "Change": ".rendering.change",
    "Changes": ".rendering.change",
    "ComposeChange": ".composing.change",
    "NotReady": ".attempts.report",
    "Observation": ".observing.observation",
    "Report": ".attempts.report",
    "Target": ".waiting.api",
    "TargetReport": ".attempts.report",
    "check": ".waiting.api",
    "compose_down": ".composing.api",
    "compose_up": ".composing.api",
    "observe": ".observing.api",
    "remove": ".rendering.api",
    "render_cni": ".rendering.api",
    "render_compose": ".rendering.api",
    "render_env": ".rendering.api",
    "render_file": ".rendering.api",
    "render_files": ".rendering.api",
    "render_json": ".rendering.api",
    "render_unit": ".rendering.api",
    "render_yaml": ".rendering.api",
    "restart": ".restarting.api",
    "restart_due": ".restarting.api",
    "target": ".waiting.api",
    "template": ".rendering.api",
    "wait": ".waiting.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        globals()[name] = getattr(importlib.import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)

"""The pages of the reference, and the parts that each is made of."""

from __future__ import annotations

from readyhook.attempts import options as waiting
from readyhook.composing import options as composing
from readyhook.formats import table as formats
from readyhook.observing.options import ObserveOptions
from readyhook.rendering import options as rendering
from readyhook.restarting import options as restarting
from readyhook_lint.cli import build_parser

from . import parts

_FILE_MODULES = "config_file env_file compose_file cni_config yaml_file json_file unit_file files"
_RENDERS = "render_file render_env render_compose render_cni render_yaml render_json render_unit render_files remove"


def _wait() -> list[str]:
    return [
        "# Waits",
        parts.options("## Options of a wait", waiting.WaitOptions),
        parts.options(
            "## Options of a target\n\nOne that is given to the whole wait goes to every [target](targets.md) that can "
            "use it, and it is an error if none can.",
            waiting.Options,
        ),
        "## The report\n\nPython's `Report`, `--format json` and the module's result have the same keys.",
        parts.result("wait"),
        # topics: wait
        parts.command("wait", waiting.WaitOptions, waiting.Options),
        parts.module("wait"),
        parts.python("readyhook", "wait check target Target Report TargetReport NotReady Failed UsageError Error"),
    ]


def _targets() -> list[str]:
    return [
        "# Targets",
        parts.kinds_of_target(),
        # topics: targets
    ]


def _conditions() -> list[str]:
    return [
        "# Conditions",
        # topics: conditions
    ]


def _kubernetes() -> list[str]:
    return [
        "# Kubernetes\n\nThe forms of its targets are under [Targets](targets.md#kube-api).",
        # topics: kubernetes
    ]


def _files() -> list[str]:
    of_formats = [formats.load(kind).OPTIONS for kind in formats.FORMATS]
    return [
        "# Files",
        parts.options("## Options of every file", rendering.Options),
        parts.options("## Options of some kinds", *of_formats),
        parts.options("## Options of a list of files", rendering.ListOptions),
        parts.kinds_of_file(),
        # topics: files
        parts.command("render", rendering.Options, *of_formats),
        parts.command("files", rendering.Options, rendering.ListOptions),
        parts.plugin("doc_fragments/files.py", "## Every file module"),
        parts.result("env_file"),
        *map(parts.module, _FILE_MODULES.split()),
        parts.result("files"),
        *(parts.plugin(f"filter/{name}.py", f"## The filter `{name}`") for name in ("env_quote", "compose_quote")),
        parts.python("readyhook", f"{_RENDERS} template Change Changes RenderError WriteError"),
    ]


def _restarts() -> list[str]:
    return [
        "# Restarts",
        parts.options("## Options", restarting.Options),
        # topics: restarts
        parts.command("restart", restarting.Options),
        parts.module("restart"),
        parts.result("restart"),
        parts.python("readyhook", "restart restart_due"),
    ]


def _compose() -> list[str]:
    return [
        "# Compose projects",
        parts.options("## Options", composing.UpOptions, composing.DownOptions),
        # topics: compose
        parts.command("up", composing.UpOptions),
        parts.command("down", composing.DownOptions),
        parts.module("compose"),
        parts.result("compose"),
        parts.python("readyhook", "compose_up compose_down ComposeChange"),
    ]


def _observing() -> list[str]:
    return [
        "# Observing",
        parts.options("## Options", ObserveOptions),
        # topics: observing
        parts.command("observe", ObserveOptions, waiting.Options),
        parts.module("observe"),
        parts.result("observe"),
        parts.python("readyhook", "observe Observation"),
    ]


def _ansible() -> list[str]:
    return [
        "# Ansible\n\nEach module is on the page of its feature.",
        # topics: ansible
        parts.plugin("callback/timeline.py", "## The callback `timeline`"),
        # topics: timeline
        parts.playbooks(),
    ]


def _charms() -> list[str]:
    names = "Reconciler Retry check wait status pebble PebbleTarget in_container Destination"
    return [
        "# Charms",
        parts.python("readyhook.charm", names),
        # topics: charms
    ]


def _lint() -> list[str]:
    return [
        "# The linter\n\nIts rules have [a page of their own](lint-rules.md).",
        parts.arguments(build_parser()),
        # topics: lint
    ]


def _lint_rules() -> list[str]:
    return ["# Lint rules\n\n`readyhook-lint --explain RULE` prints the same entries.", parts.lint_rules()]


def texts() -> dict[str, str]:
    """Each page's text, by its path."""
    pages = [_wait, _targets, _conditions, _kubernetes, _files, _restarts, _compose, _observing, _ansible, _charms]
    note = "<!-- Generated from the source by `make reference`. Edit that, not this file. -->"
    return {
        f"docs/reference/{page.__name__[1:].replace('_', '-')}.md": parts.joined(note, *page()) + "\n"
        for page in [*pages, _lint, _lint_rules]
    }

"""The pages of the reference, and the parts that each is made of."""

from __future__ import annotations

from pathlib import Path

from readyhook.attempts import options as waiting
from readyhook.composing import options as composing
from readyhook.formats import table as formats
from readyhook.observing.options import ObserveOptions
from readyhook.rendering import options as rendering
from readyhook.restarting import options as restarting
from readyhook_lint.cli import build_parser

from . import parts
from .parts import topic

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
        topic("Staying up", "readyhook.services.judge"),
        topic("Pace", "readyhook.waiting.pacing"),
        topic("The command's output", "readyhook.cli.wait"),
        parts.command("wait", waiting.WaitOptions, waiting.Options),
        parts.module("wait"),
        parts.python("readyhook", "wait check target Target Report TargetReport NotReady Failed UsageError Error"),
    ]


def _targets() -> list[str]:
    return [
        "# Targets",
        topic("Writing a target", "readyhook.probes.targets"),
        "## The kinds",
        parts.kinds_of_target(),
        topic("A Python callable", "readyhook.probes.function:FunctionProbe"),
        topic("Passwords and drivers", "readyhook.probes.service"),
        topic("TLS", "readyhook.net.tls"),
        topic("Proxies", "readyhook.net.proxies"),
        topic("The parameters of a URL", "readyhook.net.parameters"),
        topic("Several hosts in one URL", "readyhook.net.failover"),
        topic("Commands have no shell", "readyhook.running.words"),
        topic("Servers that count connections", "readyhook.net.greetings"),
    ]


def _conditions() -> list[str]:
    return [
        "# Conditions",
        topic("Text and JSON values", "readyhook.attempts.matching"),
        topic("Expressions", "readyhook.attempts.conditions"),
        topic("A query", "readyhook.attempts.queries"),
        topic("The reply", "readyhook.attempts.replies"),
        Path(__file__).with_name("recipes.md").read_text("utf-8"),
    ]


def _kubernetes() -> list[str]:
    return [
        "# Kubernetes\n\nThe forms of its targets are under [Targets](targets.md#kube-api).",
        topic("When an object is ready", "readyhook.kubernetes.status.readiness"),
        topic("Among several objects", "readyhook.kubernetes.status.survey"),
        topic("Your own tests", "readyhook.kubernetes.status.expressions"),
        topic("Custom resources", "readyhook.kubernetes.status.custom.rules"),
        topic("Custom kinds with a rule of their own", "readyhook.kubernetes.status.custom.known_kinds"),
        topic("Causes", "readyhook.kubernetes.status.diagnosis"),
        topic("Rights", "readyhook.kubernetes.client.cluster"),
        topic("Connecting", "readyhook.kubernetes.config.access"),
        topic("Load on the server", "readyhook.kubernetes.client.feeds"),
    ]


def _files() -> list[str]:
    of_formats = [formats.load(kind).OPTIONS for kind in formats.FORMATS]
    return [
        "# Files",
        parts.options("## Options of every file", rendering.Options),
        parts.options("## Options of some kinds", *of_formats),
        parts.options("## Options of a list of files", rendering.ListOptions),
        parts.kinds_of_file(),
        topic("What every render does, and its limits", "readyhook.rendering.api"),
        topic("Templates", "readyhook.rendering.templates"),
        topic("How a file is written", "readyhook.files.local_file"),
        topic("The mode of a new file", "readyhook.redaction.files"),
        topic("What is masked", "readyhook.redaction"),
        topic("Running a validator", "readyhook.rendering.validation"),
        topic("Data on the command line", "readyhook.cli.render"),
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
        topic("What always holds", "readyhook.changes.steps"),
        topic("A unit", "readyhook.restarting.units"),
        topic("An action or a command", "readyhook.restarting.actions"),
        topic("Going back", "readyhook.changes.going_back"),
        topic("The record", "readyhook.changes.record"),
        parts.command("restart", restarting.Options),
        parts.module("restart"),
        parts.result("restart"),
        parts.python("readyhook", "restart restart_due"),
    ]


def _compose() -> list[str]:
    return [
        "# Compose projects",
        parts.options("## Options", composing.UpOptions, composing.DownOptions),
        topic("What always holds", "readyhook.composing.up"),
        topic("What is refused", "readyhook.composing.ownership"),
        topic("Going back", "readyhook.composing.deployment"),
        topic("One-shots", "readyhook.docker.containers"),
        topic("Which mounts count", "readyhook.composing.mounts"),
        topic("Beside plain Compose", "readyhook.composing.stamps"),
        topic("What is masked", "readyhook.docker.mounted_secrets"),
        topic("The engine, Compose and Podman", "readyhook.docker.engine"),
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
        topic("What it watches", "readyhook.observing.observer"),
        topic("What it suggests", "readyhook.observing.advice"),
        topic("Trying a wait", "readyhook.observing.given_targets"),
        parts.command("observe", ObserveOptions, waiting.Options),
        parts.module("observe"),
        parts.result("observe"),
        parts.python("readyhook", "observe Observation"),
    ]


def _ansible() -> list[str]:
    return [
        "# Ansible\n\nEach module is on the page of its feature.",
        topic("Every module", "plugin_utils/action.py"),
        topic("Progress", "readyhook.waiting.narration"),
        topic("File tasks", "plugin_utils/file_action.py"),
        topic("Templates in file tasks", "plugin_utils/templating.py"),
        parts.plugin("callback/timeline.py", "## The callback `timeline`"),
        topic("What the timeline counts", "plugin_utils/timeline/accounting.py"),
        topic("The timeline's file", "plugin_utils/timeline/saving.py"),
        parts.playbooks(),
    ]


def _charms() -> list[str]:
    names = "Reconciler Retry check wait status pebble PebbleTarget in_container Destination"
    return [
        "# Charms",
        topic("In a hook", "readyhook.charm"),
        parts.python("readyhook.charm", names),
        topic("Retry.later", "readyhook.charm.retry:Retry.later"),
        topic("The pytest plugin", "readyhook.testing"),
        topic("readyhook_host", "readyhook.testing.host:Host"),
        topic("readyhook_host.answer", "readyhook.testing.host:Host.answer"),
    ]


def _lint() -> list[str]:
    return [
        "# The linter\n\nIts rules have [a page of their own](lint-rules.md).",
        parts.arguments(build_parser()),
        topic("Fixes", "readyhook_lint.run.fixing"),
        topic("From pause to wait", "readyhook_lint.pauses.planning"),
        topic("When a pause may go", "readyhook_lint.pauses.causes"),
        topic("Tasks that are safe to repeat", "readyhook_lint.pauses.checks"),
        topic("The baseline", "readyhook_lint.run.baseline"),
        topic("Silencing a finding", "readyhook_lint.run.suppression"),
        topic("Settings", "readyhook_lint.run.settings"),
        topic("Output", "readyhook_lint.reports"),
        topic("Which files are read", "readyhook_lint.run.selection"),
        topic("Limits", "readyhook_lint.run.checking"),
    ]


def _lint_rules() -> list[str]:
    return ["# Lint rules\n\n`readyhook-lint --explain RULE` prints the same entries.", parts.lint_rules()]


def texts() -> dict[str, str]:
    """Each page's text, by its path."""
    pages = [_wait, _targets, _conditions, _kubernetes, _files, _restarts, _compose, _observing, _ansible, _charms]
    note = "<!-- Generated from the source by `make reference`. Edit that, not this file. -->"
    return {
        f"docs/reference/{page.__name__[1:].replace('_', '-')}.md": parts.page(note, *page())
        for page in [*pages, _lint, _lint_rules]
    }

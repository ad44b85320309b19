"""List what is public, a fact a line. `python -m tests.surface.describe` prints the lines for record.txt."""

import inspect
import re

import yaml

import readyhook
import readyhook.charm
from readyhook.attempts import options
from readyhook.cli import main
from readyhook.probes import targets
from readyhook.rendering import options as render_options
from readyhook_lint import cli, rules
from tests.support.programs import ROOT
from tools.reference import plugin_docs

# Callers make these; the other classes are only results, or are raised.
_CONSTRUCTED = {"Reconciler", "Retry"}
# Only their names are public, for annotations.
_OPAQUE = {"Destination", "PebbleTarget"}


def _parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) else ""
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name} takes {each.name}{default}: {each.kind.description}{place}"


def _python():
    for module in readyhook, readyhook.charm:
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            yield name
            if inspect.isfunction(value) or short in _CONSTRUCTED:
                yield from _parameters(name, value)
            if inspect.isclass(value) and short not in _OPAQUE:
                yield from (f"{name} has {each}" for each in vars(value) if not each.startswith("_"))
                if issubclass(value, Exception):
                    yield from (f"{name} is a {base.__name__}" for base in value.__bases__)
    yield from (f"render option {name}" for name in render_options.Options.ALL)
    for kind in targets.KINDS:
        takes = targets.probe_class(f"{kind}:x").OPTIONS | options.GENERAL
        yield from (f"target {kind} takes {name}" for name in takes)


def _commands():
    parsers = {f"readyhook {name}": main.load(name)[1] for name in main.COMMANDS}
    for name, parser in {**parsers, "readyhook-lint": cli.build_parser()}.items():
        for action in parser._actions:
            for spelling in action.option_strings or [action.dest.upper()]:
                values = action.choices or ["VALUE" if action.option_strings and action.nargs != 0 else ""]
                yield from (f"{name} {spelling} {value}".strip() for value in values)
    yield from (f"rule {rule.name}" for rule in rules.ALL)
    yield from (f"hook {hook['id']}" for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()))


def _collection():
    for module in plugin_docs.MODULES:
        for name, option in plugin_docs.options(module).items():
            default = f" = {option['default']!r}" if "default" in option else ""
            yield from (f"module {module} takes {name}", f"module {module} takes {name}{default}")
            yield from (f"module {module} takes {name}: {choice}" for choice in option.get("choices", []))
        yield from (f"module {module} returns {key}" for key in plugin_docs.section(f"modules/{module}.py", "RETURN"))
    yield from (f"filter {path.stem}" for path in ROOT.glob("plugins/filter/*.py"))
    yield from (f"playbook {path.stem}" for path in ROOT.glob("playbooks/*.yml"))
    for path in ROOT.glob("playbooks/*.yml"):
        yield from (f"playbook variable {name}" for name in re.findall(r"(?m)^# +(\w+_\w+)  ", path.read_text()))


def facts():
    return sorted({*_python(), *_commands(), *_collection()})


if __name__ == "__main__":
    print("\n".join(facts()))

"""The parts that pages of the reference are made of, each as Markdown from one place in the source."""

from __future__ import annotations

import ast
import importlib
import inspect
import operator
import re
from typing import Any, Iterable, Mapping, Sequence

from readyhook.attempts.options import GENERAL
from readyhook.cli import main as cli
from readyhook.cli.parser import Parser
from readyhook.formats import table as formats
from readyhook.options import Table
from readyhook.probes import targets
from readyhook_lint import rules
from readyhook_lint.reports import manual

from . import plugin_docs


def joined(*blocks: str) -> str:
    return "\n\n".join(block.strip("\n") for block in blocks if block)


def page(note: str, title: str, *blocks: str) -> str:
    """With links to its sections, unless a table of its own lists them."""
    body = joined(*blocks)
    links = [f"[{heading}]({anchor(heading)})" for heading in re.findall(r"(?m)^## (.*)", body)]
    return joined(note, title, "" if "](#" in body else " · ".join(links), body) + "\n"


def anchor(heading: str) -> str:
    return "#" + re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines]) if lines else ""


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _find(place: str) -> Any:
    """Look up "module" or "module:name.name"."""
    module, _, name = place.partition(":")
    found = importlib.import_module(module)
    return operator.attrgetter(name)(found) if name else found


def _docstring(thing: Any) -> str:
    """Its own, never one that it inherits."""
    assert thing.__doc__, f"{thing} needs a docstring"
    return inspect.cleandoc(thing.__doc__)


def topic(heading: str, place: str) -> str:
    """`place` is as for `_find`, or is a file below plugins/, which only Ansible can import."""
    if place.endswith(".py"):
        text = ast.get_docstring(ast.parse((plugin_docs.ROOT / "plugins" / place).read_text("utf-8")))
        return joined(f"## {heading}", str(text))
    return joined(f"## {heading}", _docstring(_find(place)))


def options(heading: str, *tables: type[Table]) -> str:
    known = {name: option for table in tables for name, option in table.ALL.items()}
    rows = []
    for name, option in known.items():
        flags = [f"--no-{option.flags[-1][2:]}"] if option.default is True else option.flags
        rows.append((f"`{name}`", _code(f"{flag} {option.metavar}".strip() for flag in flags[-1:]), option.help))
    return joined(heading, _table(["Option", "Flag", "Meaning"], rows))


def python(module: str, names: str) -> str:
    return joined("## In Python", *(_python_name(module, name) for name in names.split()))


def _python_name(module: str, name: str) -> str:
    thing = _find(f"{module}:{name}")
    call = ""
    if inspect.isfunction(thing) or name in ("Reconciler", "Retry"):
        bare = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
        call = f"`{module}.{name}{inspect.Signature(bare)}`"
    return joined(f"### {name}", call, _docstring(thing).replace("\n### ", "\n#### "))


def command(name: str, *tables: type[Table]) -> str:
    return arguments(cli.load(name)[1], {option for table in tables for option in table.ALL})


def arguments(parser: Parser, listed_elsewhere: Iterable[str] = ()) -> str:
    """A command, with the arguments that only it has."""
    rows = [
        (f"`{' '.join([*action.option_strings[-1:], _value(action)]).strip()}`", str(action.help) % {})
        for action in parser._actions
        if action.dest not in {"help", *listed_elsewhere}
    ]
    usage = f"`{parser.usage % {'prog': parser.prog}}`" if parser.usage else ""
    return joined(f"## The command `{parser.prog}`", usage, _table(["Argument", "Meaning"], rows), parser.epilog or "")


def _value(action: Any) -> str:
    return str(action.metavar or "|".join(action.choices or ()))


def _markdown(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:RV|[CEMOV])\(([^)]*)\)", r"`\1`", text)


def _plugin_options(described: Mapping[str, Any]) -> str:
    rows = []
    for name, option in described.items():
        notes = " It is required." if option.get("required") else ""
        notes += f" By default `{str(option['default']).lower()}`." if "default" in option else ""
        notes += "".join(f" The variable `{each['name']}` sets it." for each in option.get("env", []))
        notes += "".join(f" So does `{each['key']}` under `[{each['section']}]`." for each in option.get("ini", []))
        rows.append((_code([name, *option.get("aliases", [])]), _markdown(option["description"]) + notes))
    return _table(["Option of its own", "Meaning"], rows)


def plugin(path: str, heading: str) -> str:
    """A module, filter, callback or fragment, with the options that no table has."""
    page = plugin_docs.section(path)
    in_check_mode = page.get("attributes", {}).get("check_mode", {}).get("details")
    facts = [*page.get("description", []), *page.get("notes", [])]
    facts += [f"Check mode: {_markdown(in_check_mode)}"] if in_check_mode else []
    bullets = "\n".join(f"- {_markdown(fact)}" for fact in facts)
    return joined(heading, bullets, _plugin_options(page.get("options", {})))


def module(name: str) -> str:
    return plugin(f"modules/{name}.py", f"## The module `{name}`")


def result(name: str) -> str:
    rows = []
    for key, entry in plugin_docs.section(f"modules/{name}.py", "RETURN").items():
        rows.append((f"`{key}`", _markdown(entry["description"])))
        for inner, each in entry.get("contains", {}).items():
            rows.append((f"`{key}[].{inner}`", _markdown(each["description"])))
    return _table(["Key of the result", "Meaning"], rows)


def kinds_of_target() -> str:
    spellings: dict[Any, list[str]] = {}
    for kind in targets.KINDS:
        spellings.setdefault(targets.probe_class(f"{kind}:x"), []).append(kind)
    overview, sections = [], []
    for probe, kinds in spellings.items():
        overview.append((f"[{', '.join(kinds)}]({anchor(kinds[0])})", _docstring(probe).partition("\n\n")[0]))
        own_options = f"Options: {_code(sorted(probe.OPTIONS - GENERAL))}." if probe.OPTIONS - GENERAL else ""
        sections.append(joined(f"## {kinds[0]}", _docstring(probe), own_options))
    general = f"Every target takes the [options](wait.md#options-of-a-target) {_code(sorted(GENERAL))}."
    return joined(_table(["Kind", "Ready when"], overview), general, *sections)


def kinds_of_file() -> str:
    sections = []
    for kind in formats.FORMATS:
        form = formats.load(kind)
        own_options = f"Options: {_code(form.OPTIONS.ALL)}." if form.OPTIONS.ALL else ""
        sections.append(joined(f"## The kind `{kind}`", _docstring(form), own_options))
    return joined(*sections)


def lint_rules() -> str:
    every = [rules.get(name) for name in rules.BY_NAME]
    overview = _table(["Rule", "Finds"], [(f"[{rule.name}]({anchor(rule.name)})", rule.summary) for rule in every])
    return joined(overview, *map(manual.explanation, every))


def playbooks() -> str:
    """Each begins with a comment: what it does, and then its variables, each with two blanks after its name."""
    sections = []
    for path in sorted(plugin_docs.ROOT.glob("playbooks/*.yml")):
        comment = "".join(re.findall(r"(?m)^# ?(.*\n)", path.read_text("utf-8").partition("- name:")[0]))
        text, *variables = re.split(r"(?m)^ *(\w+_\w+)  ", comment)
        rows = [(f"`{name}`", meaning) for name, meaning in zip(variables[::2], variables[1::2])]
        sections.append(joined(f"## The playbook `{path.stem}`", text, _table(["Variable", "Meaning"], rows)))
    return joined(*sections)

"""Imports point one way, and the core needs no package until a feature does."""

import ast
import importlib.util
import subprocess

import pytest

from readyhook.probes import targets
from tests.support.programs import ROOT

# A part may import only from the rows above its own, and from the small modules beside them.
ROWS = [
    "redaction",
    "running",
    "attempts",
    "net",
    "formats",
    "docker files mesos systemd",
    "services",
    "kubernetes",
    "probes",
    "changes waiting",
    "rendering",
    "composing observing restarting",
    "cli charm testing",
]
LAYERS = {part: number for number, row in enumerate(ROWS) for part in row.split()}


def modules(top):
    """The names that each module imports, wherever it does: in a function, or only for type checkers."""
    found = {}
    for path in (ROOT / top).rglob("*.py"):
        parts = path.relative_to(ROOT / top).with_suffix("").parts
        imported = found[".".join(parts).replace(".__init__", "")] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                imported.update(f"{module}.{alias.name}" for alias in node.names)
    return found


def test_imports_point_one_way():
    assert {path.parent.name for path in ROOT.glob("lib/readyhook/*/__init__.py")} == set(LAYERS)
    wrong = []
    for name, imported in modules("lib").items():
        part = f"{name}.".split(".")[1]
        for top, other, *_ in (f"{each}.".split(".") for each in imported if part and part != "__main__"):
            upwards = top == "readyhook" and other != part and LAYERS.get(other, -2) >= LAYERS.get(part, -1)
            if upwards or top in ("readyhook_lint", "ansible") or (top == "ops" and part != "charm"):
                wrong.append(f"{name} imports {top}.{other}")
    assert wrong == []


@pytest.mark.parametrize("top", ["lib", "lint"])
def test_there_is_no_import_cycle(top):
    found = modules(top)
    left = {
        name: {each if each in found else each.rpartition(".")[0] for each in found[name]} - {name} for name in found
    }
    while ready := [name for name, imported in left.items() if imported.isdisjoint(left)]:
        left = {name: imported for name, imported in left.items() if name not in ready}
    assert left == {}


def test_the_folder_of_probes_holds_only_probes_their_bases_and_their_table():
    probes = {home.partition(".")[0] for home in targets.KINDS.values()} | {"function"}
    others = {path.stem for path in ROOT.glob("lib/readyhook/probes/[a-z]*")} - probes
    assert others == {"base", "service", "several_hosts", "web", "targets"}


def test_the_core_imports_on_the_oldest_python_with_no_packages(bare_python):
    paths = [path.relative_to(ROOT / "lib").with_suffix("") for path in (ROOT / "lib").rglob("[a-z]*.py")]
    names = [".".join(path.parts) for path in paths if {"charm", "templates", "testing"}.isdisjoint(path.parts)]
    subprocess.run([bare_python, "-c", f"import {', '.join(names)}"], cwd=ROOT / "lib", check=True)

"""The linter's modules import each other without cycles, wherever an import stands."""

import ast
import importlib.util
import subprocess
import sys

import pytest

from tests.support.programs import ROOT

from .samples import LOAD, PAUSE


def test_there_is_no_cycle():
    paths = {
        ".".join(path.relative_to(ROOT / "lint").with_suffix("").parts): path for path in ROOT.glob("lint/**/*.py")
    }
    modules = {name.replace(".__init__", "") for name in paths}
    imports = {module: set() for module in modules}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                for full in (f"{origin}.{alias.name}" for alias in node.names):
                    imports[name.replace(".__init__", "")] |= {full if full in modules else origin} & modules
    imports["readyhook_lint.rules"] |= {module for module in modules if module.startswith("readyhook_lint.rules.")}
    while leaves := [module for module, needed in imports.items() if needed.isdisjoint(imports)]:
        for module in leaves:
            del imports[module]
    assert not imports


@pytest.mark.parametrize(
    ("name", "text", "unneeded"),
    [
        ("a.py", LOAD, {"pathspec", "yaml", "readyhook_lint.rules.fixed_pause"}),
        ("a.yml", PAUSE, {"ast", "hashlib", "multiprocessing", "readyhook_lint.rules.unsafe_yaml_load"}),
    ],
)
def test_only_what_a_file_needs_is_imported(repo, name, text, unneeded):
    repo.write(name, text)
    code = "import sys; from readyhook_lint import cli; assert cli.main([]) == 1; print(*sys.modules)"
    assert not unneeded & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

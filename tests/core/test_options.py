"""An option's line in its table, its keyword argument and its module's documentation agree."""

import ast
import subprocess
import sys

import pytest

from readyhook.attempts.options import Options, WaitOptions
from readyhook.composing.options import DownOptions, UpOptions
from readyhook.formats import table
from readyhook.observing.options import ObserveOptions
from readyhook.options import flag
from readyhook.rendering import options as render_options
from readyhook.restarting import options as restart_options
from tests.support.programs import ROOT
from tools.reference import plugin_docs

FILE_MODULES = {
    "env": "env_file",
    "compose": "compose_file",
    "cni": "cni_config",
    "yaml": "yaml_file",
    "json": "json_file",
    "unit": "unit_file",
    "file": "config_file",
}
TABLES = {
    "wait": [Options, WaitOptions],
    "observe": [ObserveOptions],
    "compose": [UpOptions, DownOptions],
    "restart": [restart_options.Options],
    **{FILE_MODULES[kind]: [render_options.Options, table.load(kind).OPTIONS] for kind in table.FORMATS},
}


@pytest.mark.parametrize(
    ("path", "name", "options"),
    [("attempts/signatures.py", "TargetOptions", Options), ("rendering/options.py", "Shared", render_options.Options)],
)
def test_the_keyword_arguments_are_those_of_the_table(path, name, options):
    tree = ast.parse((ROOT / "lib/readyhook" / path).read_text())
    [signature] = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.name == name]
    assert {node.target.id for node in signature.body} == set(options.ALL)


@pytest.mark.parametrize("module", TABLES)
def test_a_module_documents_each_option_with_its_type(module):
    documented = plugin_docs.options(module)
    for name, option in {name: each for options in TABLES[module] for name, each in options.ALL.items()}.items():
        if name != "dry_run":
            assert (documented[name]["type"] == "bool") == (option.convert is flag), name
            assert documented[name]["type"] == "list" or not option.names, name


@pytest.mark.slow
def test_a_type_checker_sees_the_options(tmp_path):
    pytest.importorskip("mypy")
    calls = [
        'wait("a:1", stable=3, gone=True)',
        'wait("a:1", stabel=3)',
        'check("a:1", gone="no")',
        'target("a:1", tls=1)',
    ]
    (tmp_path / "a.py").write_text("import readyhook\n" + "".join(f"readyhook.{call}\n" for call in calls))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "a.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if line.startswith("a.py") and "error" in line] == [
        "3",
        "4",
        "5",
    ]

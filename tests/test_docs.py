"""The manual's examples run, its links lead somewhere, and its reference is current.

Python and sh blocks run in order in an empty folder, unless their fence has a title; test_guides.py runs those. Tasks
are checked against the modules' documented options, and the commands of console blocks against the argument parsers.
"""

import re
import shlex
import subprocess
import sys
import textwrap

import pytest
import yaml

import readyhook
import readyhook.charm
from readyhook.cli import main
from readyhook.probes import targets
from readyhook_lint.cli import build_parser
from tests.support.programs import ROOT
from tools.reference import fragment, pages, parts, plugin_docs

PAGES = [page.relative_to(ROOT) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]]
FENCE = re.compile(r"^( *)```(\w*)(.*)\n((?s:.*?))^\1```$", re.MULTILINE)


def blocks(page, language, *, titled=False):
    found = FENCE.findall((ROOT / page).read_text("utf-8"))
    wanted = [body for _, kind, title, body in found if kind == language and (titled or not title)]
    # The reference shows single calls, which are no whole programs.
    return [*map(textwrap.dedent, wanted)] if titled or "reference" not in page.parts else []


def with_blocks(language):
    found = [page for page in PAGES if blocks(page, language, titled=language != "sh")]
    return pytest.mark.parametrize("page", found, ids=str)


@with_blocks("python")
def test_python_examples(page, tmp_path):
    for block in blocks(page, "python", titled=True):
        compile(block, page.name, "exec")
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@with_blocks("sh")
def test_shell_examples(page, tmp_path):
    with open(tmp_path / ".output", "w+") as output:
        script = "\n".join(blocks(page, "sh"))
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    assert done.returncode == 0, (tmp_path / ".output").read_text()


@with_blocks("console")
def test_commands_in_transcripts(page):
    transcript = "\n".join(blocks(page, "console", titled=True)).replace("\\\n", " ")
    for program, line in re.findall(r"^\$ (readyhook\S*) ([^|>\n]*)", transcript, re.MULTILINE):
        words = shlex.split(line.partition(" -- ")[0], comments=True)
        parser = build_parser() if program == "readyhook-lint" else main.load(words.pop(0))[1]
        assert all(map(targets.probe_class, getattr(parser.parse(words), "targets", [])))


def our_tasks(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        if str(key).startswith("readyhook.deploy.") and isinstance(value, dict):
            yield key.rpartition(".")[2], value
        else:
            yield from our_tasks(value)


@with_blocks("yaml")
def test_tasks(page):
    # Others may show YAML that is broken on purpose, or a template.
    for block in filter(re.compile(r"readyhook\.deploy\.\w+:").search, blocks(page, "yaml", titled=True)):
        for module, arguments in our_tasks(list(yaml.load_all(block, yaml.BaseLoader))):
            assert set(arguments) <= set(plugin_docs.options(module)), block
            for entry in arguments.get("targets", []) if isinstance(arguments.get("targets"), list) else []:
                text = entry if isinstance(entry, str) else entry.get("target", "tcp://")
                assert text.startswith("{{") or targets.probe_class(re.sub("{{.*?}}", "1", text))


@pytest.mark.parametrize("page", [*(ROOT / page for page in PAGES), ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    prose = re.sub("`[^`]*`", "", FENCE.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        destination = page.parent / path if path else page
        assert destination.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", destination.read_text("utf-8"), re.MULTILINE)
            assert f"#{anchor}" in map(parts.anchor, headings)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in (ROOT / "README.md").read_text("utf-8")] == []


def test_the_generated_files_are_current():
    written = [ROOT / fragment.PATH, *ROOT.glob("docs/reference/*")]
    found = {str(path.relative_to(ROOT)): path.read_text("utf-8") for path in written}
    assert found == {fragment.PATH: fragment.source(), **pages.texts()}, "run `make reference`"


@pytest.mark.parametrize("module", [readyhook, readyhook.charm])
def test_the_reference_has_every_public_name(module):
    headings = re.findall(r"(?m)^### (\w+)$", "".join(pages.texts().values()))
    assert set(module.__all__) - set(headings) <= {"__version__"}

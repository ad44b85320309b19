"""Our own parsers take any text, and a fix of any text leaves it parseable and is final."""

import contextlib
import random
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from readyhook.errors import Malformed, PastLimit
from readyhook_lint import rules
from readyhook_lint.project.gitignore import Patterns
from readyhook_lint.project.source import Source
from readyhook_lint.project.tree import Project
from readyhook_lint.run import checking, fixing
from readyhook_lint.run.selection import Job
from readyhook_lint.syntax import jinja, pods, python2, shell
from readyhook_lint.syntax.snippets import Snippet

from .test_spellings import SPELLINGS

WORDS = "{{ }} {% %} {# #} $( <<EOF EOF for do done while case esac sh -c sleep 1 print --- &a *a <<: yaml.load"
PIECES = [*"'\"`\\\n\n  \t#$(){}[]<>|&;:,-*!=%/é", *WORDS.split()]
soup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(soup, st.booleans())
def test_the_shell_scanner_ends_and_stays_in_the_text(text, operators):
    with contextlib.suppress(PastLimit):
        for command in shell.parse(Snippet(text), operators=operators):
            assert len(command.words) == len(command.starts) > 0
            assert 0 <= command.offset(command.program) <= len(text)


@given(st.lists(soup.filter(lambda word: "{" not in word), max_size=5))
def test_the_shell_scanner_undoes_quoting(words):
    [command] = shell.parse(Snippet(shlex.join(["echo", *words])))
    assert command.words[1:] == words


@given(soup)
def test_respelling_keeps_every_offset(text):
    assert len(jinja.blank(text)) == len(python2.respell(text)) == len(text)


@given(soup)
def test_any_line_is_a_pattern_or_malformed(line):
    assert Patterns("/a", [line]).last_match("/a/b", is_folder=False) in (None, not line.startswith("!"))


def test_a_rule_finds_nothing_in_a_file_that_lacks_its_words(tmp_path):
    """Each word of each example is left out in turn, or put in other case."""
    (tmp_path / "compose.yaml").write_text("services:\n  web:\n    image: web\n")
    project, skipped = Project(str(tmp_path)), 0
    examples = [(entry.name, rules.get(entry.name).example, rules.get(entry.name).before) for entry in rules.ALL]
    for rule, name, text in [*examples, *SPELLINGS]:
        for word in sorted(set(re.findall(r"[A-Za-z]+|\S", text))):
            for other in "", word.upper(), word.title():
                source = Source(str(tmp_path / name.rstrip("/")), project, text.replace(word, other).encode())
                if source.kind in rules.BY_NAME[rule].kinds and not rules.BY_NAME[rule].has_words(source):
                    skipped += 1
                    with contextlib.suppress(Malformed):
                        assert not list(rules.get(rule).check(source)), source.text
    assert skipped > 100


@pytest.mark.parametrize("kind", pods.KINDS)
def test_every_kind_of_workload_is_parsed(tmp_path, kind):
    source = Source(str(tmp_path / "a.yml"), Project(str(tmp_path)), f"apiVersion: v1\nkind: {kind}\nspec:".encode())
    assert rules.BY_NAME["misplaced-pod-field"].has_words(source)


def test_mutated_examples_break_no_rule_and_no_fix(tmp_path):
    chance, project, fixed = random.Random(1), Project(str(tmp_path)), 0
    (tmp_path / "compose.yaml").write_text("services:\n  web:\n    image: web\n")
    for rule in [*map(rules.get, rules.BY_NAME)] * 250:
        text = rule.before
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(PIECES) + text[at + chance.choice([0, 0, 1, 5]) :]
        path = tmp_path / rule.example.rstrip("/").replace("templates/", "").replace("tasks/", "")
        job = Job(str(path), rule.example, project, frozenset(rules.BY_NAME), "")
        findings = checking.check_source(job, Source(job.path, project, text.encode()))
        assert not [finding for finding in findings if "a bug" in finding.message], text
        if any(finding.fix for finding in findings) and path.name != "compose.yaml":
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
            change = fixing.Fixer(None, unsafe=True).prepare(job, findings)
            assert not [finding for finding in checking.check_source(job, change.new) if finding.fix], text
            fixed += 1
    assert fixed > 200

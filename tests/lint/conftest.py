import json
import textwrap
from dataclasses import dataclass

import pytest

from readyhook_lint import cli


@dataclass
class Result:
    code: int
    out: str
    err: str


class Repository:
    """A folder that counts as a repository, and is the current one."""

    def __init__(self, root, capture):
        self.root, self._capture = root, capture

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else clean(content).encode())
        return path

    def run(self, *words):
        code = cli.main([str(word) for word in words])
        return Result(code, *self._capture.readouterr())

    def findings(self, *words):
        result = self.run("--format", "json", *words)
        findings = json.loads(result.out)
        assert result.code == bool(findings), result
        assert [each for each in findings if len(each["message"]) > 120] == []
        return findings

    def places(self, *words):
        return [(finding["path"], finding["rule"]) for finding in self.findings(*words)]

    def assert_marked(self, rule, name, text):
        """The rule reports each line that holds `# found`, and no other."""
        lines = self.write(name, text).read_text().split("\n")
        marked = [(rule, number) for number, line in enumerate(lines, 1) if "# found" in line]
        assert [(finding["rule"], finding["line"]) for finding in self.findings("--select", rule)] == marked

    def fixed(self, name, text, *words):
        """The text after a fix, which a second run leaves alone."""
        path = self.write(name, text)
        self.run("--fix", *words)
        once = path.read_bytes()
        assert "Fixed 1" not in self.run("--fix", *words).out
        assert path.read_bytes() == once
        return once if isinstance(text, bytes) else once.decode()


def clean(text):
    return textwrap.dedent(text[1:]) if text.startswith("\n") else text


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    root = tmp_path.resolve() / "repo"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Repository(root, capsys)

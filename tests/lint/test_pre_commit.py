"""The hooks, installed by pre-commit from a git URL."""

import os
import subprocess

import pytest

from tests.support.checkout import git, snapshot
from tests.support.programs import need

from .samples import COMPOSE, LOAD, SERVICES

pytestmark = pytest.mark.slow


def test_an_old_repository_adopts_the_hooks(repo, tmp_path, monkeypatch):
    hooks = snapshot(tmp_path / "readyhook")
    revision = git(hooks, "rev-parse", "HEAD").stdout.strip()
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))

    def use(hook):
        config = f"repos:\n- repo: {hooks.as_uri()}\n  rev: '{revision}'\n  hooks:\n  - id: {hook}\n"
        repo.write(".pre-commit-config.yaml", config)

    def commit():
        git(repo.root, "add", "--all")
        done = git(repo.root, "commit", "--message", "Change", check=False)
        return done.returncode, done.stdout + done.stderr

    git(repo.root, "init", "--quiet")
    subprocess.run([need("pre-commit"), "install"], check=True, capture_output=True)
    use("readyhook-lint-baseline")
    repo.write("hooks/old.py", LOAD)
    repo.write("logo", b"\0\1")
    os.symlink("old.py", repo.root / "hooks/install")
    git(repo.root, "add", "--all")
    subprocess.run([need("pre-commit"), "run", "--hook-stage", "manual", "readyhook-lint-baseline"], check=True)
    use("readyhook-lint")
    code, output = commit()
    assert code == 0, output

    template = repo.write("templates/app.yaml.j2", COMPOSE)
    code, output = commit()
    assert code != 0
    assert "templates/app.yaml.j2:1:1: compose-version" in output
    assert template.read_text() == COMPOSE

    use("readyhook-lint-fix")
    code, output = commit()
    assert code != 0
    assert "Fixed 1 finding in templates/app.yaml.j2" in output
    assert commit()[0] == 0
    assert git(repo.root, "show", "HEAD:templates/app.yaml.j2").stdout == SERVICES

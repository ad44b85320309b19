"""The whole example that each guide starts with runs, as it stands there, on the real thing."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.support import ansible, node, systemd
from tests.support.docker import docker, shared_engine  # noqa: F401
from tests.support.processes import free_port
from tests.support.programs import ROOT, need

pytestmark = pytest.mark.slow


def example(guide, folder, **replacements):
    """Save the files of a guide's first example, and return its commands. Replacements fit it to the test's servers."""
    text = (ROOT / f"docs/{guide}.md").read_text("utf-8")
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    for title, body in re.findall(r'(?ms)^```\w+ title="(.*?)"\n(.*?)^```$', text):
        if title == "Run it":
            return body
        (folder / title).parent.mkdir(exist_ok=True)
        with open(folder / title, "a") as file:
            file.write(body)
    raise AssertionError("it has no commands")


def run(commands, folder, code=0):
    env = ansible.environment(folder)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["sh", "-ec", commands], cwd=folder, env=env, text=True, **streams)
    assert done.returncode == code, done.stdout
    return done.stdout


def test_replace_a_pause(tmp_path):
    output = run(example("replace-a-pause", tmp_path, **{"18080": free_port()}), tmp_path)
    assert re.search(r"ok=4 +changed=2 .* failed=0", output)


def test_change_a_service(tmp_path):
    (tmp_path / "host").mkdir()
    with systemd.systemd(tmp_path / "host") as system:
        settings = system.folder / "nginx"
        (settings / "conf.d").mkdir(parents=True)
        spools = " ".join(f"{each}_temp_path /run;" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        http = f"http {{ access_log off; {spools} include conf.d/*.conf; }}"
        (settings / "nginx.conf").write_text(f"daemon off; user root; pid /run/nginx.pid; events {{}} {http}")
        nginx = f"{need('unshare')} --user {need('nginx')} -e stderr -c {settings}/nginx.conf"
        system.start(f"exec {nginx}", "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'", name="nginx.service")
        inside = f"{shlex.join(system.enter)} TMPDIR=/run PATH={tmp_path}:{os.environ['PATH']}"
        inside += f" READYHOOK_STATE_DIR={system.folder}/state {sys.executable}"
        for name, command in {"nginx": nginx, "python": inside}.items():
            (tmp_path / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (tmp_path / name).chmod(0o755)
        (tmp_path / "inventory").write_text(
            f"web ansible_connection=local ansible_become=false ansible_python_interpreter={tmp_path}/python "
            f"ansible_remote_tmp={system.folder}/tmp"
        )
        good, bad = example("change-a-service", tmp_path, **{"/etc/nginx": settings}).splitlines()
        run(good, tmp_path)
        output = run(bad, tmp_path, code=2)
        assert "invalid return code" in output and "rolled back: nginx runs on the files that last worked" in output
        assert "return 200" in (settings / "conf.d/shop.conf").read_text()


def test_compose(tmp_path, docker):  # noqa: F811
    docker.import_image("busybox")
    lines = run(example("compose", tmp_path), tmp_path).splitlines()
    assert {"web: created: it had no container", "web: unchanged: it is running", "PORT=8080"} <= set(lines), "\n".join(
        lines
    )
    assert docker.runs() == {}


def test_kubernetes(tmp_path, monkeypatch):
    need("kubectl")
    with node.cluster() as plane:
        monkeypatch.setenv("KUBECONFIG", str(plane.folder / "admin.kubeconfig"))
        monkeypatch.setenv("KUBECACHEDIR", str(tmp_path / "cache"))
        run(example("kubernetes", tmp_path, **{"image: busybox": f"image: {node.IMAGE}"}), tmp_path)
        assert plane.get("/apis/apps/v1/namespaces/default/deployments/web")["status"]["readyReplicas"] == 1


def test_charm(tmp_path):
    assert "1 passed" in run(example("charms", tmp_path), tmp_path)


def test_lint(tmp_path):
    output = run(example("lint", tmp_path), tmp_path)
    assert {"two findings", "that patch has not been applied"} <= set(output.splitlines())
    assert "version" not in (tmp_path / "compose.yaml").read_text()
    [play] = yaml.safe_load((tmp_path / "site.yml").read_text())
    assert play["tasks"][1]["ansible.builtin.wait_for"] == {"port": 6379, "timeout": 310}

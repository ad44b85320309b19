import re

import pytest

from tests.support import ansible, fakes, services
from tests.support.processes import free_port
from tests.support.programs import ROOT

pytestmark = pytest.mark.slow


def wait(name, **options):
    return {"name": name, "readyhook.deploy.wait": options, "ignore_errors": True}


def test_on_a_host_with_no_packages(tmp_path, ssh_hosts):
    closed = free_port()
    cluster = fakes.http_server((200, '{"nodes": [{"up": true}], "note": "{{ 6 * 7 }}"}'))
    with services.redis(tmp_path, "--requirepass", "1") as redis, fakes.http_server(
        503, 503, 401
    ) as api, cluster as nodes:
        tasks = [
            wait(
                "forms",
                targets=[
                    {"host": "127.0.0.1", "port": redis.port},
                    {"target": f"redis://127.0.0.1:{redis.port}", "password": "1", "name": "cache"},
                    {"target": api.url, "expect_status": [200, 401]},
                    {"port": closed, "gone": "yes"},
                ],
            ),
            wait("late", targets=f"127.0.0.1:{closed}", timeout="1s"),
            wait("driver", targets=[f"galera://app:{{{{ secret }}}}@127.0.0.1:{closed}"]),
            wait("typo", targets=[api.url], expect_stauts=200),
            wait("kept", targets=[nodes.url], expect=['self["nodes"][0].up', "len(nodes) == 1"], keep_reply="yes"),
            wait("doomed", targets=[{"target": nodes.url, "fail_if": "any(node.up for node in nodes)"}]),
        ]
        run = ansible.run_tasks(
            tmp_path, tasks, "-vvv", hosts=ssh_hosts, play={"vars": {"secret": "hunter2xyz"}}
        ).succeeded()

    # A password of "1" must not star out every 1 in the result, as a plain no_log argument would.
    labels = [f"tcp://127.0.0.1:{redis.port}", "cache", api.url, f"tcp://127.0.0.1:{closed}"]
    assert [(each["target"], each["state"]) for each in run["forms"]["targets"]] == [(each, "ready") for each in labels]
    assert (run["late"]["status"], run["late"]["timed_out"]) == ("failed", True)
    assert re.fullmatch(rf"127.0.0.1:{closed} is not ready after [\d.]+ s: connection refused", run["late"]["msg"])
    assert re.search("needs the driver PyMySQL.*delegate_to", run["driver"]["msg"])
    assert "did you mean expect_status" in run["typo"]["msg"]
    assert run["kept"]["targets"][0]["reply"] == {"nodes": [{"up": True}], "note": "{{ 6 * 7 }}"}
    assert "fail_if is met: nodes[0].up is true" in run["doomed"]["msg"]
    assert "reply" not in run["doomed"]["targets"][0]
    assert "hunter2xyz" not in run.output
    assert run.changed == []


def test_check_mode_looks_once_runs_nothing_and_does_not_fail(tmp_path):
    task = wait("look", targets=[f"127.0.0.1:{free_port()}", f"cmd:touch {tmp_path}/ran"])
    result = ansible.run_tasks(tmp_path, [task], "--check")["look"]
    assert (result["status"], result["ready"], result["targets"][0]["attempts"]) == ("ok", False, 1)
    assert not (tmp_path / "ran").exists()


def test_the_playbooks_parse_without_variables(tmp_path):
    names = [path.stem for path in ROOT.glob("playbooks/*.yml")]
    run = ansible.run_playbook(tmp_path, *(f"readyhook.deploy.{name}" for name in names), "--syntax-check").succeeded()
    assert [name for name in names if f"{name}.yml" not in run.output] == []


def test_no_log_hides_why_a_task_failed(tmp_path):
    (tmp_path / "hidden").write_text("hunter2")
    path = f"{tmp_path}/{{{{ lookup('file', 'hidden') }}}}"
    tasks = [
        wait("wait", targets=[f"file:{path}"], once=True),
        {"readyhook.deploy.json_file": {"path": path, "content": "{"}},
    ]
    run = ansible.run_tasks(tmp_path, tasks, play={"no_log": True, "ignore_errors": True})
    assert "ignored=2" in run.output
    assert "hunter2" not in run.output

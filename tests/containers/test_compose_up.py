"""`compose_up` on a real engine: what it does, what it leaves alone, and how it fails."""

import concurrent.futures
import os
import shutil

import pytest

import readyhook
from readyhook.composing.options import UpOptions
from readyhook.composing.up import Up
from tests.support.docker import IMAGE
from tests.support.processes import eventually
from tests.support.programs import readyhook as run_command

from .projects import COMPLETED, SERVER, Project, check, failure, one_shot, server

pytestmark = pytest.mark.slow


def changed_runs(docker, before):
    return sorted(name for name, run in docker.runs().items() if before.get(name) != run)


def test_only_what_changed_is_recreated(project, docker):
    folder = project.folder
    readyhook.render_env(folder / "a.env", {"PASSWORD": "one$1", "SAME": "x"})
    (folder / "b$é.conf").write_text("one\n")
    services = {
        "a": server(env_file="a.env"),
        "b": server(volumes=["./b$$é.conf:/b.conf:ro"]),
        "c": server(labels=["colour=red"]),
        "job": one_shot(),
    }
    project.write(**services)
    assert project.up(dry_run=True) == dict.fromkeys(services, "created: it had no container")
    assert not docker.runs()
    assert project.up() == dict.fromkeys(services, "created: it had no container")

    before = docker.runs()
    (folder / "a.env").write_text("# The same.\nSAME=x\nPASSWORD='one$1'\n")
    (folder / "b$é.conf").write_text("one\n")
    project.write(**{**services, "c": server(labels={"colour": "red"})})
    assert str(readyhook.compose_up(project.path)).splitlines() == [
        *(f"{name}: unchanged: it is running" for name in "abc"),
        "job: unchanged: it has run and exited 0",
    ]
    assert docker.runs() == before

    readyhook.render_env(folder / "a.env", {"PASSWORD": "two$2", "SAME": "x"})
    assert project.up() == {"a": "recreated: its environment changed (PASSWORD)"}
    assert changed_runs(docker, before) == ["app-a-1"]
    assert "PASSWORD=two$2" in docker("exec", "app-a-1", "env")

    before = docker.runs()
    readyhook.render_file(folder / "b$é.conf", "two\n")
    project.write(**{**services, "c": server(labels={"colour": "blue"})})
    expected = {"b": f"recreated: {folder}/b$é.conf changed", "c": "recreated: its definition changed"}
    assert project.up(dry_run=True) == expected
    assert docker.runs() == before
    assert project.up() == expected
    assert changed_runs(docker, before) == ["app-b-1", "app-c-1"]
    assert docker("exec", "app-b-1", "cat", "/b.conf") == "two"
    assert project.up() == {}


def test_whatever_was_stopped_paused_or_removed_comes_back(project, docker):
    project.write(
        stopped=server(),
        no_policy=one_shot(SERVER),
        killed=one_shot(SERVER),
        paused=server(),
        removed=server(),
        job=one_shot(),
    ).up()
    docker("stop", "app-stopped-1", "app-no_policy-1")
    docker("kill", "app-killed-1")
    docker("pause", "app-paused-1")
    docker("rm", "--force", "app-removed-1")
    assert docker.inspect("app-no_policy-1")["State"]["ExitCode"] == 0
    before = docker.runs()
    assert project.up(wait=True) == {
        **dict.fromkeys(["stopped", "no_policy", "killed"], "started: it was stopped"),
        "paused": "started: it was paused",
        "removed": "created: it had no container",
    }
    after = docker.runs()
    assert after["app-job-1"] == before["app-job-1"]
    assert all(after[name][0] == identity for name, (identity, _) in before.items())


def test_dependencies_are_waited_for_and_finished_ones_are_not_run_again(project, docker):
    shared = [f"{project.folder}:/shared"]
    services = {
        "db": one_shot(f"sleep 1; touch /shared/db; {SERVER}", volumes=shared, healthcheck=check("test -f /shared/db")),
        "migrate": one_shot(
            "test -f /shared/db && sleep 0.5 && echo ran >>/shared/runs",
            volumes=shared,
            depends_on={"db": {"condition": "service_healthy"}},
        ),
        "web": server(volumes=shared, depends_on={"migrate": COMPLETED}),
    }
    assert list(project.write(**services).up()) == ["db", "migrate", "web"]
    assert docker.inspect("app-web-1")["State"]["StartedAt"] > docker.inspect("app-migrate-1")["State"]["FinishedAt"]
    services["web"]["environment"] = {"A": "1"}
    assert project.write(**services).up() == {"web": "recreated: its environment changed (A)"}
    assert (project.folder / "runs").read_text() == "ran\n"


def test_a_service_is_not_held_up_by_what_another_waits_for(project):
    shared = [".:/shared"]
    project.write(
        db=server(volumes=shared, healthcheck=check("test -f /shared/initiated")),
        app=server(depends_on={"db": {"condition": "service_healthy"}}),
        initiate=one_shot("touch /shared/initiated", volumes=shared, depends_on=["db"]),
    )
    assert list(project.up()) == ["db", "initiate", "app"]


def test_a_file_that_a_one_shot_rewrites_counts_in_the_same_call(project):
    web = server(volumes=["./conf:/conf:ro"], depends_on={"job": COMPLETED})
    project.write(job=one_shot("echo one >/shared/conf", volumes=[".:/shared"]), web=web).up()
    project.write(job=one_shot("sleep 1; echo two >/shared/conf", volumes=[".:/shared"]), web=web)
    assert project.up()["web"] == f"recreated: {project.folder}/conf changed"


def test_a_failed_one_shot_is_an_error_until_it_succeeds(project):
    script = "test -f /shared/mended || { echo bad $$DB_PASSWORD; exit 3; }"
    project.write(job=one_shot(script, volumes=[".:/shared"], environment={"DB_PASSWORD": "hunter22"}))
    for _ in range(2):
        report = failure(project)
        assert report.failed
        assert (report.targets[0].reason, report.targets[0].details[-1]) == (
            "job: it exited with code 3",
            "log: bad ***",
        )
    (project.folder / "mended").touch()
    assert project.up() == {"job": "started: it had exited with code 3"}
    assert project.up() == {}


def test_a_projects_secrets_are_masked_in_its_logs(project):
    (project.folder / "key").write_text("hunter22\n")
    (project.folder / ".env").write_text("WORD='hunter33'\n")
    top = {"secrets": {"a": {"file": "key"}, "b": {"environment": "WORD"}}}
    job = one_shot("cat /run/secrets/*; exit 1", secrets=["a", "b"], labels=["readyhook.one-shot=true"])
    for report in failure(project.write(top, job=job)), readyhook.check(f"compose:{project.path}", timeout=30):
        assert report.targets[0].details == ["log: ***"] * 2


def test_a_labelled_one_shot_is_seen_to_its_end(project):
    project.write(job=one_shot("sleep 1; exit 143", labels=["readyhook.one-shot=true"]))
    assert failure(project, wait=False, stable=0).targets[0].reason == "job: it exited with code 143"


def test_a_one_shot_that_was_running_already_is_seen_to_its_end_too(project, docker):
    project.write(job=one_shot(SERVER, labels=["readyhook.one-shot=true"])).plain_compose("up", "--detach")
    operation = Up(project.path, UpOptions.of({"wait": False, "timeout": 60}))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(operation.run)
        eventually(lambda: any("has not finished yet" in each.reason for each in operation.snapshot()))
        docker("stop", "app-job-1")
    assert running.exception().report.targets[0].reason == "job: it was stopped before it had finished"


def test_a_container_is_watched_while_it_uses_up_its_tries(project):
    project.write(job=one_shot("sleep 0.5; exit 4", restart="on-failure:3"))
    assert failure(project, wait=False).targets[0].reason == "job: it exited with code 4"


def test_a_failure_that_came_after_the_call_is_raised_by_the_next(project, docker):
    script = "sleep 4; until test -f /shared/go; do sleep 0.1; done; echo out of disk; exit 5"
    project.write(job=one_shot(script, volumes=[".:/shared"])).up()
    (project.folder / "go").touch()
    docker("wait", "app-job-1")
    (project.folder / "go").unlink()
    # There is no time to watch it for twice as long as it ran.
    seen = failure(project, stable=0, timeout=8).targets[0]
    assert (seen.reason, seen.details) == ("job: it exited with code 5", ["log: out of disk"])
    assert seen.hint == "it has now been started again"
    assert docker.inspect("app-job-1")["State"]["Running"]


def test_what_depends_on_a_failed_one_shot_is_not_started_unless_that_is_optional(project, docker):
    project.write(job=one_shot("exit 1"), web=server(depends_on={"job": COMPLETED}))
    assert failure(project).targets[0].reason == "job: it exited with code 1"
    assert docker.inspect("app-web-1")["State"]["Status"] == "created"
    project.write(job=one_shot("exit 1"), web=server(depends_on={"job": {**COMPLETED, "required": False}}))
    assert project.up() == {"web": "started: it had not been started"}
    assert docker.inspect("app-web-1")["State"]["Running"]
    project.write(job=one_shot("exit 2"), web=server(depends_on={"job": {**COMPLETED, "required": False}}))
    assert readyhook.compose_up(project.path).warnings == ["job, which is optional, has failed: it exited with code 2"]
    assert project.up() == {}


def test_wait_names_the_service_that_is_not_healthy(project):
    project.write(web=server(healthcheck=check("echo cold; false"))).up(wait=False)
    eventually(lambda: readyhook.check(f"compose:{project.path}", timeout=30).targets[0].details)
    report = failure(project, wait=True, timeout=4)
    assert report.timed_out
    assert report.targets[0].details == ["the check exited 1: cold"]


def test_composes_own_failure_is_passed_on(project):
    project.write(web=server(image="absent:1", pull_policy="never"))
    report = failure(project)
    assert report.failed
    assert "No such image: absent:1" in report.reason


def test_replicas_orphans_and_profiles(project, docker, monkeypatch):
    project.write(web=server(deploy={"replicas": 2}), old=server(), debug=server(profiles=["debug"]), off=server())
    with monkeypatch.context() as patch:
        patch.setenv("COMPOSE_PROFILES", "debug")
        project.up()
    namesake = Project(project.folder / "elsewhere/app").write(foreign=server())
    assert list(namesake.up()) == ["foreign"]
    before = docker.runs()
    project.write(web=server(deploy={"replicas": 3}), debug=server(profiles=["debug"]), off=server(scale=0))
    assert project.up(wait=True) == {
        "old": "removed: it is no longer in the file",
        "off": "scaled: the file asks for 0, and it had 1",
        "web": "scaled: the file asks for 3, and it had 2",
    }
    assert sorted(docker.runs()) == ["app-debug-1", "app-foreign-1", "app-web-1", "app-web-2", "app-web-3"]
    assert changed_runs(docker, before) == ["app-web-3"]
    assert project.up() == {}


def test_those_tied_to_a_replaced_container_follow_it(project, docker):
    services = {
        "vpn": server(),
        "inside": server(network_mode="service:vpn"),
        "client": server(depends_on={"vpn": {"condition": "service_started", "restart": True}}),
        "loose": server(depends_on=["vpn"]),
    }
    project.write(**services).up()
    assert project.up() == {}
    project.write(**{**services, "vpn": server(user="1")})
    expected = {
        "vpn": "recreated: its definition changed",
        "inside": "recreated: it shares a namespace with vpn, which is new",
        "client": "restarted: vpn, which it depends on, was replaced",
    }
    assert project.up(dry_run=True) == expected
    assert project.up() == expected
    assert docker.inspect("app-inside-1")["HostConfig"]["NetworkMode"] == f"container:{docker.runs()['app-vpn-1'][0]}"
    docker("restart", "app-vpn-1")
    assert project.up() == {"inside": "recreated: it shares a namespace with vpn, which was restarted"}
    assert project.up() == {}


def test_a_changed_network_is_replaced_under_services_of_two_waves(project, docker):
    services = {"db": server(networks=["back"]), "web": server(networks=["back"], depends_on=["db"])}
    project.write({"networks": {"back": {}}}, **services).up()
    project.write({"networks": {"back": {"internal": True}}}, **services)
    assert project.up(wait=True) == dict.fromkeys(services, "recreated: the network back changed")
    assert docker.inspect("app_back")["Internal"]


def test_data_outlives_a_recreation_even_if_its_volumes_settings_changed(project, docker):
    def write(version):
        top = {"volumes": {"store": {"labels": {"version": version}}}}
        return project.write(top, db=server(volumes=["store:/named", "/anonymous"], environment={"V": version}))

    write("1").up()
    docker("exec", "app-db-1", "sh", "-c", "echo one >/named/file; echo two >/anonymous/file")
    assert list(write("2").up()) == ["db"]
    assert docker("exec", "app-db-1", "cat", "/named/file", "/anonymous/file") == "one\ntwo"


def test_configs_secrets_and_images_count_too(project, docker):
    (project.folder / "key").write_text("one")
    (project.folder / ".env").write_text("TOKEN=one\n")
    docker("tag", IMAGE, "moving:1")
    top = {"secrets": {"key": {"file": "key"}, "token": {"environment": "TOKEN"}}, "configs": {"c": {"content": "one"}}}
    services = {
        "a": server(secrets=["key"]),
        "b": server(secrets=["token"]),
        "c": server(configs=["c"]),
        "d": server(image="moving:1"),
    }
    project.write(top, **services).up()
    assert project.up() == {}
    (project.folder / "key").write_text("two")
    (project.folder / ".env").write_text("TOKEN=two\n")
    docker.import_image("moving:1", {"new": ""})
    assert project.write({**top, "configs": {"c": {"content": "two"}}}, **services).up() == {
        "a": f"recreated: {project.folder}/key changed",
        "b": "recreated: its /run/secrets/token changed",
        "c": "recreated: its definition changed",
        "d": "recreated: moving:1 now names another image",
    }
    assert docker("exec", "app-b-1", "cat", "/run/secrets/token") == "two"
    assert project.up() == {}


def test_what_a_container_writes_to_its_own_files_is_no_change(project, docker):
    for name in "log", "db", "result", "conf":
        (project.folder / name).write_text("start\n")
    mounted = ["./log:/log", "./db:/db", "./conf:/conf", ".:/folder", "/proc/uptime:/uptime:ro"]
    project.write(
        web=server(volumes=mounted), job=one_shot("echo $$RANDOM >/result", volumes=["./result:/result"])
    ).up()
    docker("exec", "app-web-1", "sh", "-c", r"echo line >>/log; printf 'SQLite\0' >/db; touch /folder/new")
    assert project.up() == {}
    (project.folder / "conf").write_text("edited in place\n")
    assert project.up(dry_run=True) == {"web": f"recreated: {project.folder}/conf changed"}


def test_a_project_that_plain_compose_started_is_taken_over_without_a_restart(project, docker):
    conf = project.folder / "conf"
    conf.write_text("one")
    services = {"a": server(volumes=["./conf:/conf:ro"]), "b": server(), "job": one_shot()}
    project.write(**services).plain_compose("up", "--detach")
    assert project.up() == {}
    readyhook.render_file(conf, "two")
    assert project.write(**{**services, "b": server(user="1")}).up() == {
        "a": f"recreated: {conf} changed",
        "b": "recreated: Compose finds that its container does not match the files",
    }
    assert project.up() == {}


def test_a_recreation_that_was_cut_short_is_finished(project, docker):
    project.write(early=server(), late=server()).up()
    old = docker.inspect("app-early-1")
    labels = [f"--label={key}={value}" for key, value in old["Config"]["Labels"].items()]
    docker("create", f"--name={old['Id'][:12]}_app-early-1", "--network=none", *labels, IMAGE, "true")
    docker("rename", "app-late-1", "0123456789ab_app-late-1")
    assert project.up(wait=True) == dict.fromkeys(["early", "late"], "recreated: its last recreation was cut short")
    assert sorted(docker.runs()) == ["app-early-1", "app-late-1"]


def test_a_service_is_built_when_it_is_new_and_when_its_build_changes(project, docker):
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nARG COLOUR\nENV COLOUR=$COLOUR\n")
    for colour in "red", "blue":
        project.write(
            web=server(image="built:1", pull_policy="build", build={"context": ".", "args": {"COLOUR": colour}})
        )
        assert list(project.up()) == ["web"]
        assert f"COLOUR={colour}" in docker("exec", "app-web-1", "env")
    assert project.up() == {}


def test_calls_at_the_same_time_run_a_one_shot_once(project):
    project.write(job=one_shot("echo ran >>/shared/runs", volumes=[".:/shared"]))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: project.up(), range(3)))
    assert sorted(map(len, results)) == [0, 0, 1]
    assert (project.folder / "runs").read_text() == "ran\n"


def test_the_plugin_is_found_when_there_is_no_standalone_compose(project, tmp_path, monkeypatch):
    for link, program in ("bin/docker", "docker"), ("config/cli-plugins/docker-compose", "docker-compose"):
        (tmp_path / link).parent.mkdir(parents=True)
        (tmp_path / link).symlink_to(shutil.which(program))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.fspath(tmp_path / "bin"))
        patch.setenv("DOCKER_CONFIG", os.fspath(tmp_path / "config"))
        assert project.write(web=server()).up() == {"web": "created: it had no container"}
        patch.setenv("PATH", os.fspath(tmp_path))
        assert "neither `docker compose` nor `docker-compose`" in failure(project).reason


@pytest.mark.parametrize(
    ("env", "settings", "cause"),
    [
        ('PASSWORD="hunter22\n', {}, "line 2: unterminated quoted value"),
        ("hunter22 x!=1\n", {}, "line 1: unexpected character"),
        ("PASSWORD=${hunter22 \n", {}, "Invalid template"),
        ("", {"environment": {"PASSWORD": "${hunter22"}}, "services.web.environment.PASSWORD"),
        ("PASSWORD=$hunter22\n", {"ports": "80"}, "services.web.ports"),
    ],
)
def test_a_rejected_file_gets_one_line_without_its_values(project, env, settings, cause):
    (project.folder / "a.env").write_text(env)
    with pytest.raises(readyhook.UsageError) as raised:
        project.write(web=server(env_file="a.env", **settings)).up()
    assert cause in str(raised.value)
    assert "hunter22" not in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("script", "settings", "reason"),
    [
        ("sleep 1; exit 3", {"ports": ["127.0.0.1::80"], "networks": ["default"]}, "web: it exited with code 3"),
        ("true", {"ports": ["127.0.0.1::80"], "networks": ["default"]}, "web: it is stopped"),
        ("sleep 1; exit 3", {"restart": "always"}, "web: it has crashed once during the wait, and max_restarts is 0"),
    ],
)
def test_by_default_a_service_that_ends_as_it_starts_is_an_error(project, script, settings, reason):
    project.write(web=one_shot(script, **settings))
    with pytest.raises(readyhook.NotReady) as raised:
        readyhook.compose_up(project.path, max_restarts=0)
    assert raised.value.report.targets[0].reason == reason


def test_without_waiting_a_service_is_only_started(project):
    project.write(web=server(healthcheck=check("false")))
    assert run_command("up", project.path, "--no-wait", "--timeout=60").returncode == 0
    assert run_command("up", project.path, "--timeout=2").returncode == 124


def test_a_log_is_shown_without_the_secrets_of_mounted_configs(project):
    (project.folder / "conf").mkdir()
    (project.folder / "conf/db.xml").write_text("<db><password>in-a-folder</password></db>\n")
    (project.folder / "app.ini").write_text("host = db.example\npassword = in-a-file  # of the database\n")
    (project.folder / "said").write_text("db.example refuses in-a-file, in-a-folder and in-a-config\n")
    mounted = ["./app.ini:/app.ini", "./conf:/conf:ro", "./said:/said:ro"]
    top = {"configs": {"inline": {"content": '{"token": "in-a-config"}'}}}
    project.write(top, web=one_shot("cat /said; exit 1", volumes=mounted, configs=["inline"]))
    assert failure(project).targets[0].details == ["log: db.example refuses ***, *** and ***"]
    assert "refuses ***, *** and" in str(readyhook.check("docker:app-web-1", timeout=30))


def test_an_error_of_compose_names_its_service(project, each_compose):
    project.write(db=server(), shopfront=server(container_name="front")).up()
    for fault in {"mem_limit": "1k"}, {"command": ["absent"]}, {"image": "127.0.0.1:1/absent"}:
        project.write(
            db=server(), shopfront=server(container_name="front", environment={"PASSWORD": "shopfront"}, **fault)
        )
        assert failure(project).targets[0].reason.startswith("shopfront: Compose's `up` failed: ")


def test_after_a_takeover_a_changed_variable_is_named(project):
    project.write(web=server(environment={"A": "1"})).plain_compose("up", "--detach")
    changed = project.write(web=server(environment={"A": "2"})).up()
    assert changed == {"web": "recreated: its environment changed (A)"}

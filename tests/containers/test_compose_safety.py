"""What `compose_up` promises about data, takeovers and failures, on a real engine."""

import json
import subprocess
import threading

import pytest

import readyhook
from readyhook.attempts.scope import Scope
from readyhook.composing import turns
from tests.support.docker import IMAGE
from tests.support.processes import eventually
from tests.support.programs import need

from .projects import COMPLETED, failure, one_shot, server
from .random_edits import Walk

pytestmark = pytest.mark.slow


def test_a_random_walk(tmp_path, docker, each_compose, request):
    Walk(tmp_path, docker, seed=5 if "5" in request.node.name else 2).run(steps=4)


def test_containers_of_more_files_than_were_named_are_refused(project, docker):
    override = project.folder / "compose.override.yaml"
    more = {"web": {"volumes": ["up:/uploads"]}, "db": server(volumes=["/data"])}
    override.write_text(json.dumps({"services": more, "volumes": {"up": {}}}))
    project.write(web=server()).plain_compose("-f", override, "up", "--detach")
    before = docker.runs()
    for call, verb in (readyhook.compose_up, "up"), (readyhook.compose_down, "down"):
        with pytest.raises(readyhook.UsageError) as raised:
            call(project.path)
        assert f"made from {override}; name every file, as in `readyhook {verb} {project.path} {override}`" in str(
            raised.value
        )
    assert project.up(project.folder) == project.up([project.path, override]) == {}
    override.unlink()
    with pytest.raises(readyhook.UsageError, match="web has the volume app_up at /uploads"):
        project.up()
    assert docker.runs() == before
    change = readyhook.compose_up(project.write({"volumes": {"up": {}}}, web=server(**more["web"])).path)
    assert change.warnings == ["db is in none of the files, but stays, since a file that has gone may have made it"]
    assert docker.runs() == before


def test_an_env_file_that_was_not_named_is_refused_too(project):
    (project.folder / "prod.env").write_text("WHO=1\n")
    project.write(web=server(user="${WHO:-2}")).up(env_files=project.folder / "prod.env")
    with pytest.raises(readyhook.UsageError, match=f"--env-file {project.folder}/prod.env`"):
        project.up()


def test_changes_outside_a_service_count_after_a_takeover(project, docker, each_compose):
    def write(volume, subnet, config):
        top = {
            "volumes": {"data": {"name": volume}},
            "configs": {"c": {"content": config}},
            "networks": {"own": {"ipam": {"config": [{"subnet": subnet}]}}},
        }
        (project.folder / "a.env").write_text("A=1\n")
        joined = {"inside": server(network_mode="service:d"), "d": server(env_file="a.env")}
        services = {"a": server(volumes=["data:/data"]), "b": server(networks=["own"]), "c": server(configs=["c"])}
        return project.write(top, **services, **joined)

    write("one", "10.91.0.0/24", "one").plain_compose("up", "--detach")
    assert project.up(dry_run=True) == project.up() == {}
    assert write("two", "10.92.0.0/24", "two").up() == {
        "a": "recreated: the volume data is now two",
        "b": "recreated: the network own changed",
        "c": "recreated: its /c changed",
    }
    assert docker.inspect("app-b-1")["NetworkSettings"]["Networks"]["app_own"]["IPAddress"].startswith("10.92.")
    assert project.up() == {}
    readyhook.compose_down(project.path, volumes=True)


def test_a_network_change_that_fails_can_be_taken_back(project, docker, each_compose):
    def write(subnet):
        top = {"networks": {"back": {"ipam": {"config": [{"subnet": subnet}]}}}}
        return project.write(top, web=server(networks=["back"]), debug=server(networks=["back"], profiles=["debug"]))

    write("10.93.0.0/24").up(profiles=["debug"])
    before = docker.runs()
    with pytest.raises(readyhook.UsageError, match="also used by app-debug-1"):
        write("10.94.0.0/24").up()
    assert docker.runs() == before
    docker("network", "create", "--subnet=10.94.0.0/16", "in-the-way")
    assert "failed to create network" in failure(project, profiles=["debug"]).reason
    docker("network", "rm", "in-the-way")
    write("10.93.0.0/24").up(profiles=["debug"], wait=True)
    assert all("eth0" in docker("exec", name, "cat", "/proc/net/dev") for name in before)
    readyhook.compose_down(project.path, profiles=["debug"])


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".env", "BASE=%s\nKEY=${BASE}\n"),
        (".env", 'KEY: "a\n$$%s"\n'),
        ("prod.env", "KEY=%s\n"),
        ("sub/.env", "KEY=%s\n"),
    ],
)
def test_a_secret_from_a_variable_is_rotated(project, docker, file, text):
    (project.folder / "sub").mkdir()
    project.write({"secrets": {"key": {"environment": "KEY"}}}, web=server(secrets=["key"]))
    if file.startswith("sub"):
        project.path.rename(project.folder / "sub/compose.yaml")
        project.write({"include": ["sub/compose.yaml"]})
    options = {"env_files": [project.folder / file]} if file == "prod.env" else {}
    for value in "old", "new":
        (project.folder / file).write_text(text % value)
        assert list(project.up(**options)) == ["web"]
        assert docker("exec", "app-web-1", "cat", "/run/secrets/key").endswith(value)
    assert project.up(**options) == {}


def test_a_file_that_was_put_back_after_a_restart_counts(project, docker):
    conf = project.folder / "conf"
    readyhook.render_file(conf, "a")
    project.write(web=server(volumes=["./conf:/conf:ro"])).up()
    readyhook.render_file(conf, "b")
    docker("restart", "app-web-1")
    readyhook.render_file(conf, "a")
    assert project.up() == {"web": f"recreated: {conf} changed"}
    docker("restart", "app-web-1")
    assert project.up() == {}


def test_a_file_that_gets_its_inode_number_back_has_still_been_replaced(project):
    seed = project.folder / "seed"
    project.write(job=one_shot(volumes=["./seed:/seed"], labels=["readyhook.one-shot=true"]))
    seed.write_text("1\n")
    project.up()
    seed.unlink()
    seed.write_text("1\n2\n")
    assert project.up() == {"job": f"recreated: {seed} changed"}


def test_a_secret_that_a_one_shot_writes_is_waited_for(project, docker):
    services = {"job": one_shot("echo made >/shared/key", volumes=[".:/shared"])}
    services["web"] = server(secrets=["key"], depends_on={"job": COMPLETED})
    assert list(project.write({"secrets": {"key": {"file": "key"}}}, **services).up()) == ["job", "web"]
    assert docker("exec", "app-web-1", "cat", "/run/secrets/key") == "made"
    assert project.up() == {}


def test_a_restart_runs_the_hooks_even_if_the_service_is_scaled_with_it(project):
    for count in 1, 2:
        hook = [{"command": ["sh", "-c", "echo start >>/shared/log"]}]
        needs = {"db": {"condition": "service_started", "restart": True}}
        web = server(volumes=[".:/shared"], post_start=hook, depends_on=needs, deploy={"replicas": count})
        project.write(db=server(user=str(count)), web=web).up()
    assert (project.folder / "log").read_text().count("start") == 3
    assert project.up() == {}


def test_a_stop_that_is_under_way_is_not_taken_for_running(project, docker):
    stubborn = one_shot("trap 'touch /shared/told' TERM; while true; do sleep 0.1; done", volumes=[".:/shared"])
    project.write(web={**stubborn, "restart": "always", "stop_grace_period": "4s"}).up()
    with subprocess.Popen([need("docker"), "stop", "--time=4", "app-web-1"], stdout=subprocess.DEVNULL):
        eventually((project.folder / "told").exists)
        assert project.up() == {"web": "started: it was stopped"}
    assert docker.inspect("app-web-1")["State"]["Running"]


def test_a_renamed_service_keeps_its_name_and_outlives_a_failed_pull(project, docker):
    project.write(old=server(container_name="shop")).up()
    [run] = docker.runs().values()
    failure(project.write(new=server(container_name="shop", image="127.0.0.1:1/absent")))
    project.write(old=server(container_name="shop")).up()
    assert docker.runs() == {"shop": run}
    assert project.write(new=server(container_name="shop")).up() == {
        "new": "created: it had no container",
        "old": "removed: it is no longer in the file",
    }


def test_a_build_that_changed_while_there_was_no_container_is_made(project, docker):
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nARG V\nENV V=$V\n")
    for value in "1", "2":
        project.write(web=server(image=None, build={"context": ".", "args": {"V": value}}))
        project.path.write_text(project.path.read_text().replace('"image": null, ', ""))
        project.up()
        assert f"V={value}" in docker("exec", "app-web-1", "env")
        readyhook.compose_down(project.path)


def test_a_provider_is_refused(project, docker):
    with pytest.raises(readyhook.UsageError, match="db is run by a provider"):
        project.write(db={"provider": {"type": "cloud"}}, web=server(depends_on=["db"])).up()
    assert not docker.runs()


def test_a_run_waits_its_turn_and_then_reads_the_files_afresh(project, docker, monkeypatch):
    waiting, sleep, results = threading.Event(), Scope.sleep, []
    monkeypatch.setattr(Scope, "sleep", lambda scope, seconds: (waiting.set(), sleep(scope, seconds)))
    project.write(old=server())
    second = threading.Thread(target=lambda: results.append(project.up()))
    with turns.turn(Scope(0), docker.host, "app"):
        second.start()
        assert waiting.wait(60)
        project.path.unlink()
        project.write(new=server())
        assert not docker.runs()
    second.join()
    assert results == [{"new": "created: it had no container"}]


def test_a_name_that_is_taken_stops_nothing_and_can_be_taken_back(project, docker):
    docker("create", "--name=taken", IMAGE, "true")
    project.write(web=server(container_name="mine", volumes=["/data"])).up()
    docker("exec", "mine", "touch", "/data/rows")
    before = docker.runs()
    project.write(web=server(container_name="taken", volumes=["/data"]))
    assert failure(project).targets[0].reason == "web: another container has the name taken"
    assert docker.runs() == before
    with pytest.raises(subprocess.CalledProcessError):
        project.plain_compose("up", "--detach")
    project.write(web=server(container_name="mine", volumes=["/data"])).up()
    docker("exec", "mine", "test", "-f", "/data/rows")


def test_down_without_its_env_file_spares_the_other_project_of_the_same_files(project, docker):
    env_file = project.folder / "prod.env"
    env_file.write_text("COMPOSE_PROJECT_NAME=prod\n")
    project.write(web=server()).up(env_files=env_file)
    with pytest.raises(readyhook.UsageError, match="staging"):
        readyhook.compose_down(project.path, env_files=project.folder / "staging.env")
    assert list(docker.runs()) == ["prod-web-1"]
    env_file.unlink()
    assert readyhook.compose_down(project.path, env_files=env_file)


def test_a_rename_that_fails_half_way_can_be_taken_back(project, docker):
    if docker.kind == "podman":
        pytest.skip("Podman makes a missing bind source, whatever the file says")
    project.write(web=server(container_name="app")).up()
    before = docker.runs()
    absent = {"type": "bind", "source": f"{project.folder}/absent", "target": "/x", "bind": {"create_host_path": False}}
    failure(project.write(api=server(container_name="app"), z=server(depends_on=["api"], volumes=[absent])))
    project.write(web=server(container_name="app")).up()
    assert docker.runs() == before


def test_what_cannot_work_is_found_before_a_network_is_removed_or_a_one_shot_run(project, docker):
    project.write(db=server(networks=["default"])).up()
    before = docker.runs()
    top = {"volumes": {"ext": {"external": True}}, "networks": {"default": {"labels": {"a": "b"}}}}
    project.write(top, db=server(networks=["default"], volumes=["ext:/x"]))
    assert failure(project).targets[0].reason == "the external volume ext does not exist"
    web = server(image="127.0.0.1:1/absent", volumes=["./new:/new"], depends_on={"job": COMPLETED})
    assert "`pull` failed" in failure(project.write(db=server(), job=one_shot(), web=web)).reason
    assert docker.runs() == before


def test_a_folder_behind_a_link_follows_the_link(project, docker):
    for release in "one", "two":
        (project.folder / release).mkdir()
        (project.folder / release / "page").write_text(release)
        (project.folder / "current").unlink(missing_ok=True)
        (project.folder / "current").symlink_to(release)
        assert list(project.write(web=server(volumes=["./current:/html:ro"])).up()) == ["web"]
        assert docker("exec", "app-web-1", "cat", "/html/page") == release


def test_an_image_that_the_user_has_built_is_not_built_over(project, docker):
    (project.folder / "Dockerfile").write_text(f"FROM {IMAGE}\nARG V\nENV V=$V\n")
    project.write(web=server(image="by-hand", build="."))
    for value in "1", "2":
        # Podman's cache would overlook the argument.
        project.plain_compose("build", "--no-cache", f"--build-arg=V={value}")
        project.up()
        assert f"V={value}" in docker("exec", "app-web-1", "env")


def test_down_runs_the_hooks_of_any_profile_and_foretells_a_lost_volume(project):
    hooked = server(profiles=["t"], volumes=[".:/shared"], pre_stop=[{"command": ["touch", "/shared/stopped"]}])
    project.write({"volumes": {"rows": {}}}, db=server(volumes=["rows:/rows"]), tool=hooked).up(profiles="t")
    foretold, done = (
        readyhook.compose_down(project.path, services="db", volumes=True, dry_run=dry).steps for dry in (True, False)
    )
    assert [step.name for step in foretold] == [step.name for step in done] == ["db", "volume app_rows"]
    readyhook.compose_down(project.path)
    assert (project.folder / "stopped").exists()

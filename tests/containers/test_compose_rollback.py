"""`compose_up` with `rollback`, on a real engine."""

import json

import pytest

import readyhook
from readyhook.composing import last_good
from tests.support import programs

from .projects import COMPLETED, SERVER, Project, check, one_shot, server
from .random_edits import Walk

pytestmark = pytest.mark.slow


def gated(test, **settings):
    """A server that ends at once unless the test passes."""
    return one_shot(f"{test} || exit 3; touch /up; {SERVER}", healthcheck=check("test -e /up"), **settings)


def rolled_back(project, *path, **options):
    with pytest.raises(readyhook.NotReady) as raised:
        project.up(*path, rollback=True, **options)
    assert raised.value.rolled_back, raised.value
    return raised.value


def test_a_release_gives_way_with_its_files_and_leaves_the_rest_alone(project, docker, state_dir):
    folder = project.folder

    def write(release, **more):
        for name in "web.env", ".env", "one.conf", "conf/app.conf", f"conf/{release}.conf":
            readyhook.render_file(folder / name, f"V={release}\n")
        mounted = ["./one.conf:/one:ro", "./conf:/conf:ro"]
        web = gated("test $$V = good", env_file="web.env", volumes=mounted, depends_on={"migrate": COMPLETED})
        migrate = one_shot("echo $V >>/data/runs", volumes=["data:/data"])
        project.write({"volumes": {"data": {}}}, db=server(volumes=["data:/data"]), migrate=migrate, web=web, **more)

    (folder / "conf").mkdir()
    write("good", dropped=server(volumes=["/anonymous"]))
    project.up(rollback=True)
    docker("exec", "app-dropped-1", "touch", "/anonymous/rows")
    before, text = docker.runs(), project.path.read_text()
    write("bad", added=server())
    (folder / "conf/new.log").write_text("a line\n")
    error = rolled_back(project)
    assert error.report.targets[0].reason == "web: it exited with code 3"
    assert "\nmigrate was started by the rejected release; what it did is not undone" in str(error)
    assert "\nrunning now: db (" in str(error)
    assert "bad.conf (new, so taken away)" in str(error)
    assert project.path.read_text() == text
    assert sorted(each.name for each in (folder / "conf").iterdir()) == ["app.conf", "good.conf", "new.log"]
    assert docker("exec", "app-web-1", "cat", "/one", "/conf/app.conf").split() == ["V=good"] * 2
    assert [each.read_text() for each in state_dir.rglob("web.env")] == ["V=bad\n"]
    assert (docker.runs().keys(), docker.runs()["app-db-1"]) == (before.keys(), before["app-db-1"])
    docker("exec", "app-dropped-1", "test", "-e", "/anonymous/rows")
    assert project.up(rollback=True) == {}
    assert readyhook.check(f"compose:{project.path}", stable=0, timeout=30)
    assert docker("exec", "app-db-1", "cat", "/data/runs").split() == ["good", "bad"]
    readyhook.compose_down(project.path, volumes=True)


def test_a_tag_that_has_moved_and_a_variable_of_the_call_go_back(project, docker, monkeypatch):
    docker.import_image("app:stable", {"good": ""})
    monkeypatch.setenv("MODE", "good")
    project.write(web=gated("test -e /good -a $MODE = good", image="app:stable")).up(rollback=True)
    docker.import_image("app:stable", {"bad": ""})
    assert "put back the image " in str(rolled_back(project))
    assert project.up() == {}
    monkeypatch.setenv("MODE", "bad")
    assert "put back the options and variables of the call" in str(rolled_back(project))
    assert "good = good" in docker.inspect("app-web-1")["Config"]["Cmd"][-1]


def test_a_release_folder_gives_way_to_the_one_before(tmp_path, docker):
    good, bad = (Project(tmp_path / name).write(web=gated(name)) for name in ("true", "false"))
    good.up(project_name="shop", rollback=True)
    rolled_back(bad, project_name="shop")
    assert good.up(project_name="shop") == {}
    current = tmp_path / "current"
    current.symlink_to("true")
    good.up(current, project_name="shop", rollback=True)
    current.unlink()
    current.symlink_to("false")
    rolled_back(bad, current, project_name="shop")
    assert (current.resolve(), "false ||" in bad.path.read_text()) == (good.folder, True)


def test_included_files_and_a_new_override_go_back_and_so_do_files_that_compose_rejects(project, docker):
    (project.folder / "part").mkdir()
    (project.folder / "part/web.yaml").write_text(json.dumps({"services": {"web": server(env_file="${NAME}.env")}}))
    (project.folder / ".env").write_text("NAME=web\n")
    env_file = project.folder / "part/web.env"
    env_file.write_text("A=1\n")
    project.write({"include": ["part/web.yaml"]}).up(project.folder, rollback=True)
    before = docker.runs()
    env_file.write_text("A=2\n")
    (project.folder / "compose.override.yaml").write_text("services: [")
    done = programs.readyhook("up", project.folder, "--rollback", "--stable=0", "--format=json")
    assert (done.returncode, json.loads(done.stdout)["rolled_back"]) == (2, True)
    assert done.stderr.startswith("Compose rejects ")
    project.path.write_text("services: [")
    done = programs.readyhook("up", project.folder, "--rollback", "--stable=0")
    assert (done.returncode, done.stdout, "; rolled back: " in done.stderr) == (2, "", True)
    assert (env_file.read_text(), docker.runs()) == ("A=1\n", before)
    assert not (project.folder / "compose.override.yaml").exists()


def test_what_containers_have_written_is_not_put_back(project, docker):
    def write(test, *more):
        script = f"echo line >>/journal; echo new >/state; {test}"
        return project.write(web=gated(script, volumes=[".:/app:ro", "./journal:/journal", "./state:/state", *more]))

    for name in "journal", "state":
        (project.folder / name).touch()
    project.write(web=server(volumes=[".:/app:ro", "./journal:/journal", "./state:/state"])).up(rollback=True)
    rolled_back(write("touch /rows/one; false", "./rows:/rows"))
    assert (project.folder / "rows/one").exists()
    assert ((project.folder / "journal").read_text(), (project.folder / "state").read_text()) == ("line\n", "new\n")


@pytest.mark.parametrize("instead", [{}, {"volumes": ["other:/rows"], "scale": 1}], ids=["nothing", "a named one"])
def test_each_replica_gets_back_the_anonymous_volume_that_a_release_took(project, docker, instead):
    top, names = {"volumes": {"other": {}}}, ["app-web-1", "app-web-2"]
    project.write(top, web=server(volumes=["/rows"], scale=2)).up(rollback=True)
    for name in names:
        docker("exec", name, "sh", "-c", f"echo {name} >/rows/own")
    rolled_back(project.write(top, web=gated("false", **{"scale": 2, **instead})))
    before = docker.runs()
    assert [docker("exec", name, "cat", "/rows/own") for name in sorted(before)] == names
    assert project.write(top, web=server(volumes=["/rows"], scale=2), db=server()).up().keys() == {"db"}
    assert before.items() <= docker.runs().items()


@pytest.mark.parametrize(("probation", "expected"), [(600, "first"), (0, "second")])
def test_a_release_that_crashes_soon_after_it_came_up_is_not_gone_back_to(
    project, docker, monkeypatch, probation, expected
):
    def write(release):
        docker.import_image("app:stable", {"release": release})
        return project.write(web=one_shot(f"trap 'exit 3' USR1; {SERVER}", image="app:stable", labels={"is": release}))

    monkeypatch.setattr(last_good, "_PROBATION", probation)
    write("first").up(rollback=True)
    write("second").up(rollback=True)
    docker("exec", "app-web-1", "sh", "-c", "kill -USR1 1", check=False)
    docker("wait", "app-web-1")
    rolled_back(project.write(web=gated("false")))
    assert (docker("exec", "app-web-1", "cat", "/release"), expected in project.path.read_text()) == (expected, True)


def test_with_no_release_to_go_back_to_it_says_so(project):
    with pytest.raises(readyhook.UsageError, match="wait=False"):
        project.write(web=gated("false")).up(rollback=True, wait=False)
    with pytest.raises(readyhook.NotReady, match=r"no release is known.*\nrunning now: nothing") as raised:
        project.up(rollback=True)
    assert not raised.value.rolled_back


def test_a_call_without_rollback_moves_the_last_good_release_on(project):
    project.write(web=server(user="1")).up(rollback=True)
    project.write(web=server(user="2")).up()
    text = project.path.read_text()
    rolled_back(project.write(web=gated("false", restart="always")))
    assert project.path.read_text() == text


def test_a_rollback_that_is_killed_is_finished_by_the_next_call(tmp_path, docker):
    walk = Walk(tmp_path, docker, seed=3)
    walk.run(steps=1, chosen=[walk.kill_a_rollback])

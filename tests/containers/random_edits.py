"""Random edits, stops, kills, rollbacks and takeovers of one project, each held to plain Compose after an `up`.

    python -m tests.containers.random_edits [--steps N] [--seeds 1,2,3]

That runs more of them than the tests do, with the first `docker-compose` on PATH, on an engine of its own: the one that
READYHOOK_TEST_ENGINE names.
"""

import argparse
import collections
import copy
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

import readyhook
from tests.support import programs
from tests.support.docker import private_engine

from .projects import SERVER, Project, one_shot, server

_OWN_LABELS = ("com.docker.compose.", "readyhook.stamp", "readyhook.has-run")
# By Podman.
_SET_AT_THE_START = ("HOME=", "HOSTNAME=")


class Walk:
    def __init__(self, folder, docker, seed):
        self.docker, self.random = docker, random.Random(seed)
        self.project = Project(folder / f"walk{seed}")
        self.name, self.done = self.project.folder.name, [["first"]]
        # After a rollback: the job that last ran, and the one that the files have.
        self.last_job = None
        self.wanted = {"env": 0, "conf": 0, "secret": 0, "inline": 0, "user": 0, "job": 0, "subnet": 0}
        self.wanted.update(replicas=1, extra=False, image="busybox:local", policy="missing", broken=False)

    def run(self, steps, chosen=()):
        self.up()
        self.docker("exec", f"{self.name}-db-1", "sh", "-c", "echo named >/named/rows; echo anonymous >/anonymous/rows")
        moves = [self.edit] * 4 + [self.kill] * 3 + [self.disturb] * 2 + [self.take_over, self.fail]
        moves = chosen or [*moves, self.roll_back, self.kill_a_rollback]
        for _ in range(steps):
            move = self.random.choice(moves)
            self.done.append([move.__name__])
            try:
                move()
                self.up()
                self.verify()
            except (AssertionError, readyhook.Error) as error:
                raise AssertionError(f"{self.name}, after {self.done[-4:]}: {error}") from error
        readyhook.compose_down(self.project.path, volumes=True)

    def write(self):
        wanted, folder = self.wanted, self.project.folder
        readyhook.render_env(folder / "db.env", {"V": f"env${wanted['env']}"})
        readyhook.render_env(folder / ".env", {"KEY": f"secret{wanted['secret']}"})
        readyhook.render_file(folder / "conf", f"conf{wanted['conf']}")
        needs = {"db": {"condition": "service_started", "restart": True}}
        services = {
            "db": server(networks=["back"], env_file="db.env", volumes=["data:/named", "/anonymous"]),
            "job": one_shot(f"echo {wanted['job']} >>/shared/runs", volumes=[".:/shared"]),
            "web": server(
                image=wanted["image"],
                pull_policy=wanted["policy"],
                networks=["back"],
                volumes=["./conf:/conf:ro"],
                secrets=["key"],
                configs=["inline"],
                deploy={"replicas": wanted["replicas"]},
                depends_on={**needs, "job": {"condition": "service_completed_successfully"}},
            ),
            "side": server(network_mode="service:db", labels={"user": str(wanted["user"])}),
            "gate": one_shot(f"test {wanted['broken']} = False && {{ {SERVER}; }}", depends_on=["web"]),
            **({"extra": server(networks=["back"])} if wanted["extra"] else {}),
        }
        top = {
            "volumes": {"data": {}},
            "secrets": {"key": {"environment": "KEY"}},
            "configs": {"inline": {"content": f"inline{wanted['inline']}"}},
            "networks": {"back": {"ipam": {"config": [{"subnet": self.subnet}]}}},
        }
        self.project.write(top, **services)

    @property
    def subnet(self):
        return f"10.77.{self.wanted['subnet']}.0/24"

    def up(self):
        self.write()
        self.done[-1].append(self.project.up(wait=True, rollback=True, timeout=180))

    def edit(self):
        for key in self.random.sample(
            sorted(self.wanted.keys() - {"image", "policy", "broken"}), self.random.randint(1, 3)
        ):
            choices = {"replicas": [1, 2], "extra": [False, True]}.get(key, [0, 1, 2])
            self.wanted[key] = self.random.choice([each for each in choices if each != self.wanted[key]])
            self.done[-1].append(f"{key}={self.wanted[key]}")
        self.write()

    def disturb(self):
        verb = self.random.choice(["stop", "kill", "pause", "restart", "rm --force"])
        # Removing db by hand would be what loses its anonymous volume.
        service = self.random.choice(["web", "side"] + ["db"] * (not verb.startswith("rm")))
        name = self.random.choice(sorted(each for each in self.docker.runs() if f"{self.name}-{service}-" in each))
        self.done[-1].append(f"{verb} {name}")
        self.docker(*verb.split(), name)
        if self.random.random() < 0.5:
            self.edit()

    def kill(self):
        """Kill a run once the engine has done some of its work. Half the time, go back to the old files."""
        before = copy.copy(self.wanted)
        self.edit()
        count = self.random.randint(1, 12)
        self.done[-1].append(f"after {count} events")
        with tempfile.TemporaryFile() as log:
            words = [programs.need("docker"), "events", f"--since={time.time():.6f}"]
            with subprocess.Popen(words, stdout=log) as events:
                with subprocess.Popen(
                    [programs.BIN / "readyhook", "up", self.project.path], stdout=subprocess.PIPE
                ) as run:
                    while run.poll() is None and os.pread(log.fileno(), 1 << 20, 0).count(b"\n") < count:
                        time.sleep(0.005)
                    run.kill()
                events.kill()
        if self.random.random() < 0.5:
            self.wanted = before
            self.done[-1].append("rolled back")

    def break_it(self):
        """Write a release that does not come up. Return the files of the one before."""
        before, files = copy.copy(self.wanted), self.files()
        self.wanted["broken"] = True
        self.edit()
        self.wanted = before
        return files

    def files(self):
        return {name: (self.project.folder / name).read_text() for name in ("compose.yaml", "db.env", ".env", "conf")}

    def roll_back(self):
        self.expect_a_rollback(self.break_it(), self.jobs())

    def kill_a_rollback(self):
        """Kill a run some time after it has begun to put the files back."""
        files, jobs = self.break_it(), self.jobs()
        rejected, pause = self.files(), self.random.choice([0, 0.1, 0.5, 1, 1.5, 2.5])
        self.done[-1].append(f"after {pause} s")
        words = [programs.BIN / "readyhook", "up", self.project.path, "--rollback", "--quiet"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            while run.poll() is None and self.files() == rejected:
                time.sleep(0.001)
            time.sleep(pause)
            run.kill()
        self.expect_a_rollback(files, jobs, may_be_over=pause > 0)

    def expect_a_rollback(self, files, jobs, may_be_over=False):
        try:
            self.project.up(rollback=True, stable=None, timeout=180)
            assert may_be_over
        except readyhook.NotReady as error:
            assert error.rolled_back, error
        assert self.files() == files
        # Only the rejected release's job may have run.
        assert self.jobs()[len(jobs) :] in ([], *([each] for each in "012" if each != str(self.wanted["job"])))
        self.last_job = self.jobs()[-1], self.wanted["job"]
        assert self.project.up(timeout=180) == {}

    def jobs(self):
        return (self.project.folder / "runs").read_text().split()

    def take_over(self):
        if self.docker.kind == "podman":
            # Plain Compose cannot replace db there while side shares its namespace.
            self.project.plain_compose("rm", "--stop", "--force", "side")
        self.project.plain_compose("up", "--detach", "--force-recreate")
        self.docker("wait", f"{self.name}-job-1")
        before = self.docker.runs()
        assert self.project.up(timeout=180) == {}
        assert self.docker.runs() == before
        self.edit()

    def fail(self):
        before, runs = copy.copy(self.wanted), self.docker.runs()
        self.wanted["image"] = "127.0.0.1:1/absent"
        self.wanted["policy"] = self.random.choice(["missing", "never"])
        self.edit()
        try:
            self.project.up(timeout=180)
        except readyhook.NotReady:
            assert runs.items() <= self.docker.runs().items()
            assert all(self.docker.inspect(name)["State"]["Running"] for name in runs if "-job-" not in name)
        else:
            raise AssertionError("an image that cannot be pulled was brought up")
        self.wanted = before

    def verify(self):
        wanted, runs = self.wanted, self.docker.runs()
        jobs = (self.project.folder / "runs").read_text()
        assert self.project.up(timeout=180) == {}
        assert (self.docker.runs(), (self.project.folder / "runs").read_text()) == (runs, jobs)
        assert jobs.split()[-1] == str(wanted["job"]) or self.last_job == (jobs.split()[-1], wanted["job"])
        said = self.docker("exec", f"{self.name}-db-1", "sh", "-c", "cat /named/rows /anonymous/rows; echo $V")
        assert said.split() == ["named", "anonymous", f"env${wanted['env']}"]
        ours = self.described(self.name)
        for web in ours["web"]:
            said = self.docker("exec", web["Id"], "cat", "/conf", "/run/secrets/key", "/inline")
            assert said == f"conf{wanted['conf']}secret{wanted['secret']}inline{wanted['inline']}"
        for each in (each for name in ours.keys() - {"job", "side", "gate"} for each in ours[name]):
            network = each["NetworkSettings"]["Networks"][f"{self.name}_back"]
            assert network["IPAddress"].startswith(self.subnet[:-4])
            assert each["Config"]["Labels"]["com.docker.compose.service"] in network["Aliases"]
        namespaces = {os.readlink(f"/proc/{ours[name][0]['State']['Pid']}/ns/net") for name in ("db", "side")}
        assert len(namespaces) == 1
        made, expected = self.comparable(ours, self.name), self.made_by_plain_compose()
        assert made == expected, {
            name: (made.get(name), each) for name, each in expected.items() if made.get(name) != each
        }

    def made_by_plain_compose(self):
        """The same files as another project, from nothing. Only its subnet cannot be the same."""
        twin = json.loads(self.project.path.read_text())
        twin["networks"] = {"back": {}}
        path = self.project.folder / "twin.yaml"
        path.write_text(json.dumps(twin))
        compose = ["docker-compose", "-f", path, "-p", "twin"]
        subprocess.run([*compose, "up", "--no-start"], check=True, capture_output=True)
        described = self.described("twin")
        for names in ["side"], described.keys() - {"side"}:
            self.docker("rm", "--volumes", *(each["Id"] for name in names for each in described[name]))
        return self.comparable(described, "twin")

    def described(self, project):
        ids = self.docker("ps", "--all", "--quiet", f"--filter=label=com.docker.compose.project={project}").split()
        found = collections.defaultdict(list)
        for each in json.loads(self.docker("inspect", *ids)):
            found[each["Config"]["Labels"]["com.docker.compose.service"]].append(each)
        return found

    @staticmethod
    def comparable(found, project):
        def settings(each):
            config, host = each["Config"], each["HostConfig"]
            labels = {key: value for key, value in config["Labels"].items() if not key.startswith(_OWN_LABELS)}
            mounts = sorted((mount["Type"], mount["Destination"], mount["RW"]) for mount in each["Mounts"])
            name = each["Name"].replace(project, "").rstrip("0123456789")
            networks = [network.replace(project, "") for network in each["NetworkSettings"]["Networks"]]
            return (
                name,
                each["Image"],
                config["Cmd"],
                sorted(each for each in config["Env"] or () if not each.startswith(_SET_AT_THE_START)),
                labels,
                mounts,
                networks,
                host["RestartPolicy"],
            )

        return {name: [settings(each) for each in listed] for name, listed in found.items()}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=25)
    parser.add_argument("--seeds", default="1,2,3,4")
    arguments = parser.parse_args()
    with private_engine() as docker, tempfile.TemporaryDirectory() as folder:
        docker.use(pytest.MonkeyPatch())
        os.environ["READYHOOK_STATE_DIR"] = f"{folder}/state"
        for seed in map(int, arguments.seeds.split(",")):
            walk = Walk(Path(folder), docker, seed)
            walk.run(arguments.steps)
            print(f"seed {seed}: {dict(collections.Counter(move[0] for move in walk.done))}", flush=True)


if __name__ == "__main__":
    main()

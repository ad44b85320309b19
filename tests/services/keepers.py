"""The real keepers of services, each behind the same few methods.

`start` runs a shell script. One that `signals` is ready once it has made the file $UP.
"""

import json
import subprocess
from types import SimpleNamespace

import readyhook
import readyhook.charm
from tests.kubernetes.space import Space, pod, workload
from tests.support import node
from tests.support.programs import BIN


class Keeper:
    has_one_shots = True

    def wait(self, name, timeout):
        try:
            return readyhook.wait(self.target(name), timeout=timeout).targets[0]
        except readyhook.NotReady as error:
            return error.report.targets[0]


class Systemd(Keeper):
    def __init__(self, system):
        self._system = system

    def start(self, name, script, *, signals, restarts, one_shot):
        settings = [f"Environment=UP=/run/{name} TOKEN=hunter22", *["Type=oneshot"] * one_shot]
        settings += ["Restart=always", "[Unit]", "StartLimitIntervalSec=0"] if restarts else []
        if signals:
            settings += ["Type=notify", "NotifyAccess=all"]
            script = f"(until test -e $UP; do sleep 0.1; done; systemd-notify --ready) & {script}"
        self._system.start(script, *settings, name=f"{name}.service", until=None)

    def stop(self, name):
        self._system.systemctl("stop", name)

    def wait(self, name, timeout):
        command = [*self._system.enter, BIN / "readyhook", "wait", f"systemd:{name}", "--format=json", f"-t{timeout}"]
        report = json.loads(subprocess.run(command, capture_output=True).stdout)["targets"][0]
        return SimpleNamespace(**{**report, "history": [SimpleNamespace(**each) for each in report["history"]]})


class Docker(Keeper):
    def __init__(self, engine):
        self._engine = engine

    def target(self, name):
        return f"docker:{name}"

    def start(self, name, script, *, signals, restarts, one_shot):
        flags = ["--env=UP=/up", "--env=TOKEN=hunter22", *["--restart=always"] * restarts]
        flags += ["--health-cmd=test -e /up", "--health-interval=300ms"] if signals else []
        self._engine.run(name, script, *flags)

    def stop(self, name):
        self._engine("kill", name)


class Podman(Docker):
    def target(self, name):
        return f"podman:{name}"


class Kubelet(Keeper):
    def __init__(self, plane):
        self._space = Space(plane)

    def target(self, name):
        # Only a bare pod is left alone when it ends.
        kind = "deployment" if name == "crash-loop" else "pod"
        return readyhook.target(f"k8s:{kind}/{name}", **self._space.options)

    def start(self, name, script, *, signals, restarts, one_shot):
        variables = [{"name": "UP", "value": "/up"}, {"name": "TOKEN", "value": "hunter22"}]
        container = {"image": node.IMAGE, "command": ["sh", "-c", script], "env": variables}
        if signals:
            container["readinessProbe"] = {"exec": {"command": ["test", "-e", "/up"]}, "periodSeconds": 1}
        if restarts:
            self._space.create(workload("Deployment", name, {"container": container}))
        else:
            self._space.create(pod(name, container=container, restartPolicy="Never"))

    def stop(self, name):
        self._space.delete(pod(name))


class Pebble(Keeper):
    """Its checks belong to no one service, so each service gets a Pebble of its own."""

    has_one_shots = False

    def __init__(self, pebbles):
        self._pebbles = pebbles

    def target(self, name):
        return readyhook.charm.pebble(self._pebbles[name].container, name)

    def start(self, name, script, *, signals, restarts, one_shot):
        started = self._pebbles[name]
        (started.folder / "script").write_text(script)
        variables = {"UP": str(started.folder / "up"), "TOKEN": "hunter22"}
        service = {"override": "replace", "command": f"sh {started.folder}/script", "environment": variables}
        service["on-failure"] = "restart" if restarts else "ignore"
        check = {"override": "replace", "level": "ready", "period": "300ms", "timeout": "200ms", "threshold": 99}
        checks = {"up": {**check, "exec": {"command": f"test -e {variables['UP']}"}}} if signals else {}
        started.container.add_layer(name, {"services": {name: service}, "checks": checks})
        started.container.start(name)

    def stop(self, name):
        self._pebbles[name].container.stop(name)

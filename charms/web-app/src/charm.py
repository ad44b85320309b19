#!/usr/bin/env python3
"""A Kubernetes charm that runs an application once its PostgreSQL database is really ready."""

from __future__ import annotations

import shlex

import ops

import readyhook
import readyhook.charm

SERVICE = "app"
ENV_FILE = "/etc/app/app.env"


class WebAppCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self._container = self.unit.get_container("app")
        database = self.on["database"]
        events = [self.on.config_changed, self.on.leader_elected, self.on.update_status, self.on["app"].pebble_ready]
        events += [database.relation_created, database.relation_changed, database.relation_broken]
        self._reconcile = readyhook.charm.Reconciler(self, self._run_application, on=events)

    def _run_application(self) -> ops.StatusBase | readyhook.Report:
        relation = self.model.get_relation("database")
        if relation is None:
            return ops.BlockedStatus("needs the database relation")
        if self.unit.is_leader():
            relation.data[self.app]["database"] = self.app.name
        offer = relation.data[relation.app]
        missing = [key for key in ("endpoints", "username", "password") if not offer.get(key)]
        if missing:
            return ops.WaitingStatus(f"waiting for {', '.join(missing)} from the database")
        if not self._container.can_connect():
            return ops.WaitingStatus("waiting for the container")

        endpoint = offer["endpoints"].split(",")[0]
        database = readyhook.target(f"postgres://{endpoint}", name="database")
        variables = {
            "DATABASE_ADDRESS": endpoint,
            "DATABASE_NAME": self.app.name,
            "DATABASE_USER": offer["username"],
            "DATABASE_PASSWORD": offer["password"],
            "LOG_LEVEL": self.config["log-level"],
        }
        env_file = readyhook.charm.in_container(self._container, ENV_FILE)
        readyhook.render_env(env_file, variables, readers="shell", restarts=SERVICE)

        # The relation's data comes before the database accepts clients. Until then the restart stays due.
        report = readyhook.charm.wait(database, timeout=1)
        if not report:
            return report
        application = readyhook.target(readyhook.charm.pebble(self._container, SERVICE), name="application")
        self._container.add_layer(SERVICE, self._layer(), combine=True)
        readyhook.restart(SERVICE, lambda: self._container.restart(SERVICE), ready=application, start=True, timeout=10)
        return readyhook.charm.check(application)

    def _layer(self) -> ops.pebble.LayerDict:
        script = f"set -a && . {ENV_FILE} && exec {self.config['command']}"
        command = shlex.join(["/bin/sh", "-c", script])
        return {"services": {SERVICE: {"override": "replace", "command": command, "startup": "enabled"}}}


if __name__ == "__main__":
    ops.main(WebAppCharm)

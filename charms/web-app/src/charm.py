#!/usr/bin/env python3
"""A Kubernetes charm that runs an application once its PostgreSQL database is really ready."""

from __future__ import annotations

import logging
import os
import shlex

import ops

import readyhook
import readyhook.charm

logger = logging.getLogger(__name__)

SERVICE = "app"
ENV_FILE = "/etc/app/app.env"


class WebAppCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        self._container = self.unit.get_container("app")
        self._retry = readyhook.charm.Retry(self, self._reconcile)
        # None until this run has reconciled.
        self._status: ops.StatusBase | None = None
        database = self.on["database"]
        for event in (
            self.on.config_changed,
            self.on.leader_elected,
            self.on.update_status,
            self.on["app"].pebble_ready,
            database.relation_created,
            database.relation_changed,
            database.relation_broken,
        ):
            framework.observe(event, self._on_change)
        framework.observe(self.on.collect_unit_status, self._on_collect_status)

    def _on_change(self, _: ops.EventBase) -> None:
        self._reconcile()

    def _on_collect_status(self, event: ops.CollectStatusEvent) -> None:
        # After a hook that this charm does not observe, Juju keeps the status that it has.
        if self._status:
            event.add_status(self._status)

    def _reconcile(self) -> None:
        # A retry at the start of this run has seen the same inputs as its hook does.
        if self._status:
            return
        try:
            self._status = self._run_application()
        except (readyhook.Error, ops.pebble.Error) as error:
            self._status = readyhook.charm.status(error)
            # Pebble's own errors quote the application's output unmasked.
            logger.warning("%s", error if isinstance(error, readyhook.Error) else self._status.message)
        if isinstance(self._status, ops.WaitingStatus):
            self._retry.later()

    def _run_application(self) -> ops.StatusBase:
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
        report = readyhook.charm.wait(database, timeout=3)
        if not report:
            return readyhook.charm.status(report)
        application = readyhook.target(readyhook.charm.pebble(self._container, SERVICE), name="application")
        before = self._container.get_plan()
        self._container.add_layer(SERVICE, self._layer(), combine=True)
        restarted = readyhook.restart(SERVICE, lambda: self._container.restart(SERVICE), ready=application, timeout=10)
        # Even if the plan is as it was, since an earlier hook may have died before its replan. But a replan would also
        # start a service that is between two crashes, and so hide its loop.
        is_crashing = self._container.get_service(SERVICE).current == "backoff"
        if not restarted and (not is_crashing or self._container.get_plan() != before):
            self._container.replan()
        return readyhook.charm.status(readyhook.charm.check(application))

    def _layer(self) -> ops.pebble.LayerDict:
        script = f"set -a && . {ENV_FILE} && exec {self.config['command']}"
        command = shlex.join(["/bin/sh", "-c", script])
        return {"services": {SERVICE: {"override": "replace", "command": command, "startup": "enabled"}}}


if __name__ == "__main__":
    # Unlike the rest of the charm's container, this volume lasts as long as the pod, and so as the workload.
    os.environ.setdefault("READYHOOK_STATE_DIR", "/var/lib/juju/readyhook")
    ops.main(WebAppCharm)

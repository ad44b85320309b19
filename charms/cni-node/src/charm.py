#!/usr/bin/env python3
"""A subordinate that installs the OpenSDN CNI plugin on a Kubernetes worker."""

from __future__ import annotations

import logging

import cni_plugin
import inputs
import ops

import readyhook
import readyhook.charm

logger = logging.getLogger(__name__)


class CniNodeCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        cni, cluster = self.on["cni"], self.on[inputs.CONFIG_RELATION]
        events = [self.on.config_changed, self.on.start, self.on.upgrade_charm, self.on.update_status]
        events += [cni.relation_joined, cni.relation_changed, cluster.relation_changed, cluster.relation_departed]
        self._reconcile = readyhook.charm.Reconciler(self, self._install_plugin, on=events)
        framework.observe(self.on.install, self._on_install)
        framework.observe(self.on.stop, self._on_stop)
        framework.observe(self.on["status"].action, self._on_status_action)

    def _on_install(self, _: ops.InstallEvent) -> None:
        cni_plugin.install_engine()
        self._reconcile()

    def _on_stop(self, _: ops.StopEvent) -> None:
        self.unit.status = ops.MaintenanceStatus("stopped")
        try:
            cni_plugin.remove()
        except readyhook.Error as error:
            # A container that has exited is no reason to keep the unit from leaving.
            logger.warning("%s", error)

    def _on_status_action(self, event: ops.ActionEvent) -> None:
        try:
            inputs.settings(self.model)
        except inputs.Unusable as error:
            event.set_results({"status": error.status.name, "message": error.status.message})
            return
        report = readyhook.charm.check(cni_plugin.targets())
        status = readyhook.charm.status(report)
        event.set_results({"status": status.name, "message": status.message, "report": str(report)})

    def _install_plugin(self) -> ops.StatusBase | readyhook.Report:
        self._publish()
        try:
            change = cni_plugin.apply(inputs.settings(self.model))
        except inputs.Unusable as error:
            return error.status
        if change:
            logger.info("%s", change)
        return readyhook.charm.check(cni_plugin.targets())

    def _publish(self) -> None:
        cidr = inputs.cluster_data(self.model).get("pod_subnets")
        for relation in self.model.relations["cni"]:
            relation.data[self.unit]["cni-conf-file"] = cni_plugin.CONFIG_NAME
            if cidr:
                relation.data[self.unit]["cidr"] = cidr


if __name__ == "__main__":
    ops.main(CniNodeCharm)

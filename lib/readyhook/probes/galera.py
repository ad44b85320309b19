"""`galera://`. A node that is cut off or catching up still answers `SELECT 1`, so its status is read."""

from __future__ import annotations

from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from . import mysql, service


class GaleraProbe(mysql.MysqlProbe):
    """Ready when the node is Synced and takes queries, in a Primary cluster of at least `min_cluster_size` nodes.

    `galera://[USER[:PASSWORD]@]HOST[:PORT]`, with the parameters of `mysql://`

    Only a login shows the node's state, so it needs PyMySQL. The account needs no privileges. Without a password, an
    empty one is tried.
    """

    OPTIONS = mysql.MysqlProbe.OPTIONS | {"min_cluster_size"}

    def configure(self) -> None:
        super().configure()
        self.pymysql = service.driver(self.label, "PyMySQL", "pymysql")

    def examine(self, attempt: Attempt) -> Outcome:
        status = {name.lower(): value for name, value in self.query(attempt, "SHOW GLOBAL STATUS LIKE 'wsrep_%'")}
        component, state = status.get("wsrep_cluster_status"), status.get("wsrep_local_state_comment")
        if state is None:
            return Outcome(WAITING, "Galera is not running on this server", "for a server on its own, use mysql://")
        if component != "Primary":
            hint = "this node cannot reach a majority of the cluster"
            return Outcome(WAITING, f"the cluster status is {component}, not Primary", hint)
        if state != "Synced":
            return Outcome(WAITING, f"the node is {state}, not Synced")
        if status.get("wsrep_ready") != "ON":
            return Outcome(WAITING, f"wsrep_ready is {status.get('wsrep_ready')}")
        size, least = int(status["wsrep_cluster_size"]), self.options.min_cluster_size
        if size < least:
            return Outcome(WAITING, f"the cluster has {size} of {least} nodes")
        if self.options.query:
            return self.by_query(attempt)
        return Outcome(READY, f"the node is Synced, in a Primary cluster of {size}")

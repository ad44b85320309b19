"""The protocol of a server, by its program. These open their port before they can serve."""

from __future__ import annotations

import os
from typing import Collection, NamedTuple

from ..running.procfs import Process


class Protocol(NamedTuple):
    scheme: str
    usual_port: int

    def port_among(self, numbers: Collection[int]) -> int:
        """A server's ports for its peers and its administrators lie above the one for its clients."""
        return self.usual_port if self.usual_port in numbers else min(numbers)

    def at_socket(self, path: str) -> str:
        """The target for a Unix socket of the server, or "" if that is not one for its clients."""
        folder, name = os.path.split(path)
        if self.scheme == "postgres://":
            port = name.rpartition(".")[2]
            return f"postgres://:{port}/?host={folder}" if name.startswith(".s.PGSQL.") else ""
        takes_one = self.scheme in ("mysql://", "redis://", "valkey://", "memcached://") and "mysqlx" not in name
        return f"{self.scheme}?unix_socket={path}" if takes_one else ""


_BY_PROGRAM = {
    b"postgres": Protocol("postgres://", 5432),
    b"postmaster": Protocol("postgres://", 5432),
    b"mysqld": Protocol("mysql://", 3306),
    b"mariadbd": Protocol("mysql://", 3306),
    b"mongod": Protocol("mongodb://", 27017),
    b"redis-server": Protocol("redis://", 6379),
    b"valkey-server": Protocol("valkey://", 6379),
    b"memcached": Protocol("memcached://", 11211),
    b"etcd": Protocol("etcd:http://", 2379),
    b"kube-apiserver": Protocol("kube-api:https://", 6443),
}


def of(process: Process | None) -> Protocol | None:
    if process and process.name == b"beam.smp":
        return Protocol("amqp://", 5672) if b"rabbit" in process.words() else None
    return _BY_PROGRAM.get(process.name) if process else None

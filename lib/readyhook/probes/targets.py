"""A target is text that begins with its kind, as in `redis://cache`, or a Python callable.

- `NAME:DIGITS` is always TCP, so `redis:6379` is a host.
- An IPv6 address goes in brackets.
- A name is looked up again for each attempt, and each of its addresses is tried.

An attempt ends in `ready`, in `waiting` with a reason, or in `failed` when no amount of waiting can help. In doubt it
is `waiting`. So is a wrong password, since the account may be made a moment later.
"""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING, cast

from ..errors import UsageError, did_you_mean
from .base import Probe

if TYPE_CHECKING:
    # Ansible ships only the modules that it sees in an import statement, so each one below is also named here.
    from . import amqp, cni, command, compose, dns, docker, etcd, file, galera, grpc, http, k8s, kube_api  # noqa: F401, I001
    from . import interface, kafka, memcached, mesos, mongodb, mysql, podman, postgres, process, redis  # noqa: F401
    from . import systemd, tcp  # noqa: F401

# The word before the first colon, and where its probe lives. Only the probes in use are imported.
KINDS = {
    "tcp": "tcp.TcpProbe",
    "unix": "tcp.TcpProbe",
    "http": "http.HttpProbe",
    "https": "http.HttpProbe",
    "dns": "dns.DnsProbe",
    "file": "file.FileProbe",
    "cmd": "command.CommandProbe",
    "systemd": "systemd.SystemdProbe",
    "process": "process.ProcessProbe",
    "interface": "interface.InterfaceProbe",
    "kube-api": "kube_api.ApiServerProbe",
    "k8s": "k8s.KindProbe",
    "k8s-file": "k8s.ManifestProbe",
    "etcd": "etcd.EtcdProbe",
    "postgres": "postgres.PostgresProbe",
    "postgresql": "postgres.PostgresProbe",
    "mysql": "mysql.MysqlProbe",
    "mariadb": "mysql.MysqlProbe",
    "galera": "galera.GaleraProbe",
    "mongodb": "mongodb.MongoProbe",
    "redis": "redis.RedisProbe",
    "rediss": "redis.RedisProbe",
    "valkey": "redis.RedisProbe",
    "valkeys": "redis.RedisProbe",
    "memcached": "memcached.MemcachedProbe",
    "memcacheds": "memcached.MemcachedProbe",
    "amqp": "amqp.AmqpProbe",
    "amqps": "amqp.AmqpProbe",
    "rabbit": "amqp.AmqpProbe",
    "kafka": "kafka.KafkaProbe",
    "grpc": "grpc.GrpcProbe",
    "grpcs": "grpc.GrpcProbe",
    "docker": "docker.DockerProbe",
    "podman": "podman.PodmanProbe",
    "compose": "compose.ComposeProbe",
    "cni": "cni.CniProbe",
    "mesos": "mesos.MesosProbe",
}


def probe_class(text: str) -> type[Probe]:
    """Raises UsageError if the text names no known kind of target."""
    if "\0" in text:
        raise UsageError("a target cannot hold a NUL")
    kind = "tcp" if re.fullmatch(r"(\[.*\]|[^:]*):[0-9]+", text) else text.partition(":")[0].lower()
    # Applications name their driver, as in postgresql+psycopg://.
    if re.match(r"(?i)(postgres|postgresql|mysql|mariadb|galera|mongodb)\+\w+://", text):
        kind = kind.partition("+")[0]
    if kind not in KINDS:
        # Only the first word is shown: the rest may be a password in a form that we do not know.
        shown = text.partition(":")[0]
        advice = did_you_mean(kind, KINDS) or f"; write HOST:PORT, or begin with one of: {', '.join(KINDS)}"
        raise UsageError(f"unknown kind of target {shown!r}{advice}")
    module, _, name = KINDS[kind].rpartition(".")
    return cast("type[Probe]", getattr(importlib.import_module(f".{module}", __package__), name))

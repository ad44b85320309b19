"""`kafka://`: a request for metadata, in a version that releases 1 to 4 all take."""

from __future__ import annotations

import io
import re
import struct
from typing import Any, Iterator

from ..attempts import options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Scope
from ..errors import UsageError
from ..net.connection import Connection
from ..net.faults import Closed, wrong_protocol
from . import service, several_hosts

# The key and the version of each request. Version 4 is the first that can forbid the broker to create the topic.
_API_VERSIONS, _METADATA = (18, 0), (3, 4)
_TOPIC_FAULTS = {
    3: "there is no topic {}",
    5: "topic {} has no leader yet",
    17: "the broker rejects the name {}",
    29: "a client with no login may not describe topic {}",
}


class _Broker(service.ServiceProbe):
    OPTIONS = service.ServiceProbe.OPTIONS - options.PASSWORD
    PORT = 9092
    PARAMETERS = frozenset()

    def configure(self) -> None:
        if not re.fullmatch(r"[\w.-]{0,249}", self.resource, re.ASCII):
            raise UsageError("a topic's name has up to 249 letters, digits, dots, hyphens and underscores")

    def attempt(self, attempt: Scope) -> Outcome:
        names = [self.resource] if self.resource else []
        with self.session(attempt) as connection:
            # A listener answers this before any login, so a close that follows it has another cause.
            _exchange(connection, _API_VERSIONS, b"")
            try:
                reply = _exchange(connection, _METADATA, struct.pack(">i", len(names)) + _texts(*names) + b"\0")
            except Closed:
                hint = "this listener most likely wants a SASL login; wait on one that does not, or for HOST:PORT"
                raise NotYet("it closes the connection when asked for metadata", hint, retry_after=1) from None
        brokers = set(_brokers(reply))
        if not brokers:
            return Outcome(WAITING, "its metadata has no broker")
        if not names:
            return Outcome(READY, f"its metadata has {len(brokers)} broker{'s' * (len(brokers) > 1)}")
        return self._of_topic(reply, brokers)

    def _of_topic(self, reply: _Reply, brokers: set[int]) -> Outcome:
        topic = self.resource
        reply.text()  # the cluster's ID
        reply.take(">i")  # its controller
        code = reply.take(">h") if reply.take(">i") else 3
        if code:
            return Outcome(WAITING, _TOPIC_FAULTS.get(code, f"topic {{}} has the error {code}").format(topic))
        reply.text()
        reply.take(">b")  # whether it is internal
        leaders = list(_leaders(reply))
        led = sum(leader in brokers for leader in leaders)
        if not leaders or led < len(leaders):
            return Outcome(WAITING, f"{led} of {len(leaders)} partitions of {topic} have a leader")
        return Outcome(READY, f"each partition of {topic} has a leader")


class KafkaProbe(several_hosts.SeveralHostsProbe):
    """Ready when Kafka's metadata has a broker and, with a topic, each of its partitions has a leader.

    `kafka://HOST[:PORT][,HOST...][/TOPIC]`

    - It never makes the broker create the topic.
    - It takes the option `tls`, but no SASL login: wait on a listener that needs none.
    - It follows the protocol guide for releases 2 to 4. It is tested against librdkafka's stand-in for a cluster, and
      has met no real Kafka.
    """

    HOST = _Broker
    OPTIONS = _Broker.OPTIONS


class _Reply(io.BytesIO):
    """Its methods raise NotYet."""

    def take(self, shape: str) -> Any:
        """Return the last field."""
        try:
            return struct.unpack(shape, self.read(struct.calcsize(shape)))[-1]
        except struct.error:
            raise wrong_protocol("Kafka's") from None

    def text(self) -> bytes:
        return self.read(max(0, self.take(">h")))


def _exchange(connection: Connection, request: tuple[int, int], body: bytes) -> _Reply:
    number = struct.pack(">i", request[0])
    message = struct.pack(">hh", *request) + number + _texts("readyhook") + body
    connection.send(struct.pack(">i", len(message)) + message)
    head = connection.read(5)
    if head[0] == 0x15:
        raise NotYet("the reply is a TLS alert", "this listener speaks TLS: use the option tls")
    reply = _Reply(head[4:] + connection.read(int.from_bytes(head[:4], "big") - 1))
    if reply.read(4) != number:
        raise wrong_protocol("Kafka's")
    return reply


def _texts(*texts: str) -> bytes:
    return b"".join(struct.pack(">h", len(text)) + text.encode() for text in texts)


def _brokers(reply: _Reply) -> Iterator[int]:
    # The count follows the time for which we were throttled.
    for _ in range(reply.take(">ii")):
        yield reply.take(">i")
        reply.text(), reply.take(">i"), reply.text()  # its host, port and rack


def _leaders(reply: _Reply) -> Iterator[int]:
    for _ in range(reply.take(">i")):
        # After its error and its number. An error alone may be only that of a replica.
        yield reply.take(">hii")
        for _ in "replicas", "those in sync":
            reply.read(4 * max(0, reply.take(">i")))

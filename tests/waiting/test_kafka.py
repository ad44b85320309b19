"""Against librdkafka's stand-in for a cluster. Scripted replies cover what that cannot be made to say."""

import struct

import confluent_kafka
import pytest

import readyhook
from tests.support import fakes
from tests.support.processes import free_port
from tests.waiting.looks import look


@pytest.fixture(scope="module")
def cluster():
    client = confluent_kafka.Producer({"test.mock.num.brokers": 3, "log_level": 0})
    client.produce("orders", b"first")
    client.flush(30)
    broker = next(iter(client.list_topics(timeout=30).brokers.values()))
    yield f"{broker.host}:{broker.port}"
    del client


def test_brokers_and_a_topic(cluster):
    assert look(f"kafka://{cluster}")[1:3] == ("ready", "its metadata has 3 brokers")
    assert look(f"kafka://{cluster}/orders")[1:3] == ("ready", "each partition of orders has a leader")
    assert look(f"kafka://127.0.0.1:{free_port()},{cluster}/orders").ready


def test_no_topic_is_created(cluster):
    assert [look(f"kafka://{cluster}/absent")[1:3] for _ in range(2)] == [("waiting", "there is no topic absent")] * 2


def text(word):
    return struct.pack(">h", len(word)) + word


def metadata(brokers, leaders=(), error=0):
    listed = b"".join(struct.pack(">i", each) + text(b"host") + struct.pack(">ih", 9092, -1) for each in brokers)
    partitions = b"".join(struct.pack(">hiiiii", 0, number, each, 1, 7, 0) for number, each in enumerate(leaders))
    topic = struct.pack(">h", error) + text(b"orders") + struct.pack(">bi", 0, len(leaders)) + partitions
    return struct.pack(">ii", 0, len(brokers)) + listed + struct.pack(">hii", -1, 1, 1) + topic


def answering(*bodies):
    def script(sock, _server):
        for body in bodies:
            number = sock.recv(65536)[8:12]
            sock.sendall(struct.pack(">i", len(body) + 4) + number + body)

    return script


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (metadata([]), "its metadata has no broker"),
        (metadata([1, 2], [1, -1, 2]), "2 of 3 partitions of orders have a leader"),
        (metadata([1], [1, 2]), "1 of 2 partitions of orders have a leader"),
        (metadata([1]), "0 of 0 partitions of orders have a leader"),
        (metadata([1], error=5), "topic orders has no leader yet"),
        (metadata([1], [1, 1])[:-9], "the reply is not Kafka's"),
        (None, "it closes the connection when asked for metadata"),
    ],
    ids=range(7),
)
def test_what_is_not_ready(reply, reason):
    with fakes.tcp_server(answering(bytes(6), *filter(None, [reply]))) as server:
        assert look(f"kafka://{server.address}/orders")[1:3] == ("waiting", reason)


@pytest.mark.parametrize(
    "target", ["kafka://user:hunter2@host", "kafka://a,user:hunter2@b", "kafka://host/a b", "kafka://"]
)
def test_bad_input(target):
    with pytest.raises(readyhook.UsageError) as raised:
        readyhook.check(target)
    assert "hunter2" not in str(raised.value)

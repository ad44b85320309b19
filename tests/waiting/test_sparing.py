"""Servers that punish a client which keeps connecting and leaving."""

import contextlib
import socket
import time

import pytest

import readyhook
from tests.support import fakes, services, ssh
from tests.support.kubernetes import forward
from tests.support.processes import eventually, free_port, running
from tests.support.programs import need, need_namespaces
from tests.waiting.looks import give_up, look


@pytest.mark.slow
def test_a_mysql_port_can_be_watched_without_this_host_being_blocked():
    """The server allows three broken handshakes. It counts none from 127.0.0.1, so a relay comes from elsewhere."""

    def relay(client, _server):
        with socket.create_connection(("127.0.0.1", node.port), source_address=("127.0.0.2", 0)) as server:
            forward(client, server)

    with services.galera_node() as node, fakes.tcp_server(relay) as front:
        login = f"mysql://monitor:s3cr3t%2Fpw@{front.address}"
        assert look(login).ready
        assert all(look(f"mysql://{front.address}").ready for _ in range(10))
        assert readyhook.wait(front.address, stable=4, timeout=60)
        assert all(look(front.address, expect_text="MariaDB").ready for _ in range(4))
        give_up(front.address, gone=True, timeout=1)
        give_up(f"http://{front.address}", timeout=1)
        assert look(login).ready
        for _ in range(4):
            with socket.create_connection(("127.0.0.1", front.port)) as abrupt:
                abrupt.recv(100)
        eventually(lambda: "is blocked" in look(login).reason)


@pytest.mark.slow
def test_sshd_does_not_come_to_refuse_this_host(tmp_path):
    def greets():
        with socket.create_connection(("127.0.0.1", port)) as client, contextlib.suppress(OSError):
            return client.recv(100).startswith(b"SSH-")

    need_namespaces()
    port = free_port()
    jailed = [need("unshare"), "--mount", "sh", "-c", 'mount -t tmpfs none /var; mkdir /var/empty; exec "$@"', "-"]
    command = ssh.sshd_command(ssh.make_key(tmp_path / "key"), "127.0.0.1", port)
    with running([*jailed, need("sshd", "openssh"), *command[1:]], tmp_path / "log"):
        eventually(lambda: "listening" in (tmp_path / "log").read_text())
        assert readyhook.wait(f"127.0.0.1:{port}", stable=3, timeout=60)
        assert greets()
        eventually(lambda: not greets(), 20)


@pytest.mark.parametrize(
    ("greeting", "goodbye"),
    [
        (b"220 mail ESMTP\r\n", b"QUIT\r\n"),
        (b"220-mail ESMTP\r\n", b""),
        (b"+OK POP3\r\n", b"QUIT\r\n"),
        (b"* OK IMAP\r\n", b"a LOGOUT\r\n"),
        (b"RFB 003.008\n", b""),
    ],
)
def test_a_server_that_greets_gets_its_goodbye_and_a_rest(greeting, goodbye):
    heard = []

    def script(sock, _server):
        sock.sendall(greeting)
        heard.append(sock.recv(100))

    with fakes.tcp_server(script) as server:
        give_up(server.address, gone=True, timeout=0.9)
        assert eventually(lambda: heard) == [goodbye]


def test_a_server_that_greets_late_is_found_out():
    def script(sock, _server):
        time.sleep(0.3)
        sock.sendall(b"SSH-2.0-slow\r\n")

    with fakes.tcp_server(script) as server:
        give_up(server.address, gone=True, timeout=4)
        assert len(server.requests) < 15

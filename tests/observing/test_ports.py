"""On a host with neither systemd nor Docker."""

import contextlib
import re
import subprocess
import sys

import pytest

from tests.support import ssh
from tests.support.processes import eventually, running
from tests.support.programs import need, need_namespaces

from .watching import listen, met, story, targets, watching

LOADING_SERVER = """
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if os.path.exists(sys.argv[1]) else 503)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()
"""


class Host:
    def __init__(self, stack, log):
        self._stack, self._log = stack, log
        script = "mount -t tmpfs none /run && mkdir /run/sshd && ip link set lo up && echo up && exec sleep infinity"
        holder = stack.enter_context(running([need("unshare"), "--net", "--mount", "sh", "-c", script], log))
        eventually(lambda: "up" in log.read_text())
        self.enter = [need("nsenter"), "--net", "--mount", f"--target={holder.pid}"]
        self._tables = f"/proc/{holder.pid}/net/tcp", f"/proc/{holder.pid}/net/tcp6"

    def start(self, *command):
        return self._stack.enter_context(running([*self.enter, *command], self._log))

    def listen(self, *addresses):
        server = self.start("sh", "-c", f"exec {listen(*addresses)}")
        self.has_port(addresses[-1][1])
        return server

    def has_port(self, port):
        eventually(lambda: f":{port:04X} " in self.sockets())

    def sockets(self):
        return subprocess.run(["cat", *self._tables], capture_output=True, text=True).stdout


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "unix:///run/none")
    need_namespaces()
    with contextlib.ExitStack() as stack:
        yield Host(stack, tmp_path / "log")


def test_a_web_server_that_answers_503_is_told_apart_by_the_url_that_the_note_gives(host, tmp_path):
    loaded = tmp_path / "loaded"
    with watching(host.enter) as watch:
        host.start(sys.executable, "-c", LOADING_SERVER, loaded)
        watch.sees(":8080 opened")
        [note] = watch.end()["notes"]
    url = note.rpartition(" ")[2]
    assert "may still refuse requests or answer 503" in note
    with watching(host.enter, url) as watch:
        assert met(host.enter, [url, "127.0.0.1:8080"]) == {"127.0.0.1:8080"}
        loaded.touch()
        watch.sees(f"{url} is ready")


def test_what_opens_is_suggested_by_an_address_that_reaches_it_and_never_connected_to(host):
    wanted = ["127.0.0.1:8080", "127.0.0.2:8081", "[::1]:8082"]
    early = host.listen(("127.0.0.1", 7000))
    assert met(host.enter, wanted) == set()
    with watching(host.enter) as watch:
        server = host.listen(("0.0.0.0", 8080), ("::", 8080), ("127.0.0.2", 8081), ("::", 8082), ("::1", 7000))
        watch.sees(":8080 opened", ":8081 opened", ":8082 opened", ":7000 opened")
        found = watch.end()
    [opened] = story(found, "0.0.0.0:8080")
    assert opened.startswith("opened (also on [::]), by python")
    assert opened.endswith(f"(pid {server.pid})")
    assert targets(found) == {"0.0.0.0:8080", "127.0.0.2:8081", "[::]:8082", "[::1]:7000"}
    assert found["quiet_after"] == found["events"][-1]["elapsed"] > 0
    assert (sorted(found["suggested"]), found["unseen"]) == (wanted, [])
    only_open, note = found["notes"]
    assert only_open.startswith("only an open port or socket was seen of 127.0.0.1:8080, 127.0.0.2:8081 and [::1]:8082")
    assert re.search(rf"\(pid {early.pid}\) started \d+ s before the pause, and was already listening on 7000$", note)
    # No connection is left in any state: the rows are the headings and the six listeners.
    assert len(host.sockets().splitlines()) == 2 + 6
    assert met(host.enter, wanted) == set(wanted)


def test_only_what_differs_between_the_start_and_the_end_is_suggested(host):
    old, restarted = host.listen(("0.0.0.0", 4001)), host.listen(("127.0.0.1", 4002))
    with watching(host.enter) as watch:
        passing, unsteady = host.listen(("127.0.0.1", 4003)), host.listen(("127.0.0.1", 4004))
        watch.sees(":4003 opened", ":4004 opened")
        for server in old, restarted, passing, unsteady:
            server.kill()
        watch.sees(":4001 closed", ":4002 closed", ":4003 closed", ":4004 closed")
        host.listen(("127.0.0.1", 4002), ("127.0.0.1", 4004), ("127.0.0.1", 45000))
        watch.sees(":4002 opened", ":4004 opened", ":45000 opened")
        found = watch.end()
    assert story(found, "0.0.0.0:4001")[0].endswith(f"(pid {old.pid})")
    assert (found["suggested"], found["suggested_gone"]) == (["127.0.0.1:4004"], ["127.0.0.1:4001"])
    assert found["notes"][0] == "port 4004 had opened and closed before, so a wait for it needs stable"
    assert met(host.enter, found["suggested_gone"], "--gone") == {"127.0.0.1:4001"}


def test_noise_is_left_out(host, tmp_path):
    key = ssh.make_key(tmp_path / "key")
    host.start(*ssh.sshd_command(key, "127.0.0.1", 22))
    host.has_port(22)
    go = tmp_path / "go"
    command = tmp_path / "command"
    command.write_text(f"test -e {go} && exec {listen(('127.0.0.1', 5001))}")
    with watching(host.enter, f"cmd:sh {command}") as watch:
        go.touch()
        options = ["-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", f"-i{key}"]
        host.start(need("ssh"), *options, "-N", "-R127.0.0.1:5002:127.0.0.1:22", "127.0.0.1")
        host.start(sys.executable, "-c", "import socket; socket.create_server(('127.0.0.1', 5003)).close()").wait()
        host.has_port(5001)
        host.has_port(5002)
        host.listen(("127.0.0.1", 45000))
        watch.sees(":45000 opened")
        found = watch.end()
    assert (targets(found), found["suggested"]) == ({"127.0.0.1:45000"}, ["127.0.0.1:45000"])
    assert found["notes"][0] == "the kernel may have chosen port 45000, and then it will differ next time"


def test_a_name_cannot_forge_a_line_and_a_known_server_gets_a_deeper_target(host, tmp_path):
    with watching(host.enter) as watch:
        for port, name in (7379, "redis-server"), (6380, "a\n\x1b[2Jb"):
            code = f"import socket, time; open('/proc/self/comm', 'w').write({name!r}); "
            host.start(sys.executable, "-c", f"{code}s = socket.create_server(('127.0.0.1', {port})); time.sleep(600)")
        watch.sees(":7379 opened", ":6380 opened")
        found = watch.end()
    assert story(found, "127.0.0.1:6380")[0].startswith("opened, by a [2Jb (pid")
    assert sorted(found["suggested"]) == ["127.0.0.1:6380", "redis://127.0.0.1:7379"]


def test_a_server_that_listened_from_the_start_is_named_by_its_protocol(host, tmp_path):
    host.start(need("redis-server"), "--port", "7001", "--bind", "127.0.0.1", "--dir", tmp_path)
    host.has_port(7001)
    with watching(host.enter) as watch:
        found = watch.end()
    assert found["suggested"] == ["redis://127.0.0.1:7001"]
    assert met(host.enter, found["suggested"]) == {"redis://127.0.0.1:7001"}


def test_unix_sockets(host, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    code = f"import socket, time; s = socket.socket(1); s.bind('{folder}/app'); s.listen(); time.sleep(600)"
    with watching(host.enter) as watch:
        host.start(sys.executable, "-c", code)
        host.start(need("redis-server"), "--port", "0", "--unixsocket", folder / "redis", "--dir", folder)
        watch.sees("/app opened, by python", "/redis opened, by redis-server")
        found = watch.end()
    wanted = {f"unix://{folder}/app", f"redis://?unix_socket={folder}/redis"}
    assert set(found["suggested"]) == met(host.enter, wanted) == wanted


def test_a_run_in_which_nothing_starts_says_that_it_shows_nothing(host):
    with watching(host.enter) as watch:
        [note] = watch.end()["notes"]
    assert note.startswith("nothing was seen to start")


def test_another_user_sees_the_port_and_says_what_it_does_not(host, as_nobody):
    with watching(host.enter, program=as_nobody) as watch:
        host.listen(("127.0.0.1", 8080))
        watch.sees(":8080 opened")
        found = watch.end()
    assert (story(found, "127.0.0.1:8080"), found["suggested"]) == (["opened, by the user root"], ["127.0.0.1:8080"])
    assert found["unseen"] == ["which process has another user's port: that takes root"]

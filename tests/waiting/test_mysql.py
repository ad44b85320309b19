import contextlib

import pytest

import readyhook
from tests.support import fakes, services
from tests.support.programs import readyhook as run_command
from tests.waiting.looks import look, wait_through

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def node():
    with services.galera_node() as node:
        yield node


def login(node, scheme="galera"):
    return f"{scheme}://monitor:s3cr3t%2Fpw@127.0.0.1:{node.port}"


def test_without_a_password_a_request_to_log_in_is_ready(node):
    assert look(f"mysql://monitor@127.0.0.1:{node.port}").reason == "it accepts connections, and asks for a login"


def test_the_named_account_is_tried_only_with_a_password_even_an_empty_one(node):
    """MySQL counts each try towards FAILED_LOGIN_ATTEMPTS, which locks the account."""
    node.sql("CREATE USER open; GRANT SELECT ON *.* TO open")
    assert look(f"mysql://open@127.0.0.1:{node.port}").reason == "it accepts connections, and asks for a login"
    assert look(f"mysql://open:@127.0.0.1:{node.port}").reason == "it accepts connections"


def test_a_login(node, monkeypatch):
    assert look(login(node, "mysql")).reason == "it accepts the login and answers a query"
    monkeypatch.setenv("MYSQL_PWD", "hunter2")
    report = look(f"mysql://monitor@127.0.0.1:{node.port}")
    assert report.state == "waiting"
    assert report.reason.startswith("the login is refused: Access denied for user 'monitor'")


def test_it_waits_for_the_database_that_is_named(node):
    target = f"mysql://root@/shop?unix_socket={node.folder}/sock"
    wait_through(target, "Unknown database 'shop' (1049)", lambda: node.sql("CREATE DATABASE shop"))


@pytest.mark.parametrize("credentials", ["", "monitor:s3cr3t%2Fpw@"])
def test_tls(node, credentials):
    url = f"mysql://{credentials}127.0.0.1:{node.port}"
    assert look(url, ca_file=node.certificates.ca_file).ready
    assert look(url, insecure=True).ready
    untrusted = look(url, tls=True)
    assert "not trusted" in untrusted.reason
    assert "issued by Test CA" in untrusted.hint


def test_a_password_never_goes_to_a_server_without_the_tls_that_was_asked_for():
    heard = []
    greeting = b"\x0a5.7.0\0" + b"\1\0\0\0" + b"12345678\0" + b"\xff\xf7" + bytes(30)

    def plain(sock, _server):
        sock.sendall(bytes([len(greeting), 0, 0, 0]) + greeting)
        with contextlib.suppress(ConnectionResetError):
            heard.append(sock.recv(4096))

    with fakes.tcp_server(plain) as server:
        assert look(f"mysql://app:secret@{server.address}", insecure=True).reason == "the server does not offer TLS"
    assert not any(heard)


def test_galera_needs_a_login_to_see_the_state(node):
    report = look(f"galera://monitor@127.0.0.1:{node.port}")
    assert report.state == "waiting"
    assert report.hint.startswith("no password was given")
    assert look(f"galera://root@?unix_socket={node.folder}/sock").ready


def test_a_desynced_node_answers_queries_but_is_not_ready(node):
    node.sql("SET GLOBAL wsrep_desync=ON")
    assert look(login(node, "mysql")).ready
    wait_through(login(node), "the node is Donor/Desynced, not Synced", lambda: node.sql("SET GLOBAL wsrep_desync=OFF"))


def test_a_node_that_rejects_queries_is_not_ready(node):
    assert node.sql("SET GLOBAL wsrep_reject_queries=ALL") is not None
    assert look(login(node, "mysql")).reason == "wsrep_reject_queries is ALL"
    wait_through(login(node), "wsrep_reject_queries is ALL", lambda: node.sql("SET GLOBAL wsrep_reject_queries=NONE"))


def test_the_urls_that_applications_keep(node):
    node.sql("CREATE USER strict IDENTIFIED BY 'pw' REQUIRE SSL")
    url, ca_file = f"mysql+pymysql://strict:pw@127.0.0.1:{node.port}/?", node.certificates.ca_file
    for query in [
        "charset=utf8mb4&read_timeout=30&plugin=dbcounter",
        f"ssl_ca={ca_file}",
        "ssl-mode=REQUIRED",
        "tls=skip-verify&parseTime=true",
        "useSSL=true&verifyServerCertificate=false&serverTimezone=UTC",
    ]:
        assert look(url + query).ready, query
    for query in "sslMode=VERIFY_IDENTITY", "tls=true", "ssl_verify_cert=true":
        assert "not trusted" in look(url + query).reason
    assert look(url + "ssl-mode=DISABLED").reason.startswith("the login is refused")
    assert look(url + "ssl-mode=DISABLED", ca_file=ca_file).ready
    assert look(f"galera+pymysql://localhost/?user=root&socket={node.folder}/sock").ready


@pytest.mark.parametrize(("credentials", "ready"), [("", True), ("app:pw@", False)])
def test_the_answer_of_mysql_8_4_to_an_unknown_user(credentials, ready):
    greeting = b"\x0a8.4.0\0" + b"\1\0\0\0" + b"12345678\0" + b"\xff\xf7" + bytes(30)
    refusal = b"\xff" + (1524).to_bytes(2, "little") + b"#HY000Plugin 'mysql_native_password' is not loaded"

    def mysql(sock, _server):
        sock.sendall(bytes([len(greeting), 0, 0, 0]) + greeting)
        sock.recv(4096)
        sock.sendall(bytes([len(refusal), 0, 0, 2]) + refusal)

    with fakes.tcp_server(mysql) as server:
        report = look(f"mysql://{credentials}{server.address}")
    assert (report.ready, "(1524)" in report.reason) == (ready, not ready)


def test_a_cluster_grows_and_then_loses_its_quorum(node):
    assert look(login(node), min_cluster_size=2).reason == "the cluster has 1 of 2 nodes"
    with services.galera_node(joining=node) as second:
        done = run_command("wait", login(node), login(second), "--min-cluster-size", 2, "--timeout", "2m")
        assert done.returncode == 0, done.stderr
        assert "s3cr3t" not in done.stdout + done.stderr

    def bootstrap():
        node.sql("SET GLOBAL wsrep_provider_options='pc.bootstrap=YES'")

    readyhook.wait(lambda: "non-Primary" in look(login(node)).reason, timeout=60)
    wait_through(login(node), "the cluster status is non-Primary, not Primary", bootstrap)

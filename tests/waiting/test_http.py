import base64
import gzip
import time

import pytest

import readyhook
from readyhook.attempts.scope import Scope
from readyhook.net import http_client
from readyhook.net.connection import connect
from tests.support import fakes
from tests.support.processes import accepts, eventually, free_port, running
from tests.support.programs import need
from tests.waiting.looks import give_up, look


def test_the_history_has_each_reason_once():
    with fakes.http_server(503, 502, 503, 502, 204) as server:
        report = readyhook.wait(server.url).targets[0]
    reasons = ["HTTP 503 Service Unavailable", "HTTP 502 Bad Gateway", "HTTP 204 No Content"]
    assert ([seen.reason for seen in report.history], report.attempts) == (reasons, 5)


@pytest.mark.parametrize(
    ("status", "expected", "ready"),
    [
        (401, None, False),
        (401, "200,401", True),
        (200, 204, False),
        (300, "200-399", True),
        (404, ["2xx", "4xx"], True),
    ],
)
def test_statuses(status, expected, ready):
    with fakes.http_server(status) as server:
        assert look(server.url, expect_status=expected).ready == ready


@pytest.mark.parametrize(
    ("expected", "reason"),
    [
        ({"status": "UP"}, "HTTP 200 OK"),
        ({"status": ["green", "UP"], "db": {"ok": True}}, "HTTP 200 OK"),
        (["db.ok=true", "nodes[1].n=2", "a.b=c"], "HTTP 200 OK"),
        (["status=green", "status=yellow"], 'HTTP 200, but status is "UP", not "green" or "yellow"'),
        ({"db.ok": 1}, "HTTP 200, but db.ok is true, not 1"),
        ({"nodes.2": 1}, "HTTP 200, but the body has no nodes.2"),
        ({"token": "other"}, "HTTP 200, but token is ***, not ***"),
    ],
)
def test_json(expected, reason):
    body = '{"status": "UP", "db": {"ok": true}, "nodes": [{}, {"n": 2}], "a.b": "c", "token": "hunter2"}'
    with fakes.http_server((200, body)) as server:
        assert look(server.url, expect_json=expected).reason == reason


@pytest.mark.parametrize(
    "body", ["<html>down</html>", "", "[" * 200_000, gzip.compress(b"{}")], ids=["html", "empty", "deep", "gzip"]
)
@pytest.mark.parametrize("status", [200, 503])
def test_a_json_condition_that_meets_something_else_is_waiting(status, body):
    with fakes.http_server((status, body)) as server:
        report = look(server.url, expect_json={"status": "UP"})
    assert report.reason in ("HTTP 200, but the body is not JSON", "HTTP 503 Service Unavailable")


def test_only_the_start_of_a_large_body_is_read():
    with fakes.http_server((200, "x" * 2**21 + "ready")) as server:
        assert (
            look(server.url, expect_text="ready").reason
            == "HTTP 200, but the body's first 1 MiB does not match 'ready'"
        )


def test_a_doubled_slash_is_pointed_out():
    with fakes.http_server(404) as server:
        assert "doubled slash" in look(f"{server.url}//api/v1/pods").hint
        assert look(f"{server.url}/api/v1/pods").hint == ""


def test_a_503_is_not_gone():
    with fakes.http_server(503) as server:
        assert look(server.url, gone=True).reason == "no sign that it has gone: HTTP 503 Service Unavailable"
    assert look(server.url, gone=True).ready


def test_retry_after_is_respected():
    with fakes.http_server((503, "", {"Retry-After": 5})) as server:
        give_up(server.url, timeout=1.5)
    # The first request, and at most one last look before the deadline.
    assert len(server.requests) <= 2


def test_a_service_that_answers_gets_at_most_twenty_requests_a_second():
    with fakes.http_server(503) as server:
        give_up(server.url, timeout=1)
    assert len(server.requests) <= 21


def test_credentials_follow_a_redirect_only_within_the_server():
    within = 302, "", {"Location": "/b"}
    with fakes.http_server(401) as other, fakes.http_server(within, (307, "", {"Location": other.url})) as home:
        report = look(f"http://app:p%40ss@{home.address}/a", headers={"X-Token": "hunter2"})
    login = "Basic " + base64.b64encode(b"app:p@ss").decode()
    sent = [(each.headers["Authorization"], each.headers["X-Token"]) for each in home.requests + other.requests]
    assert sent == [(login, "hunter2"), (login, "hunter2"), (None, None)]
    assert "credentials do not follow a redirect" in report.hint


def test_redirects_that_lead_nowhere():
    with fakes.http_server((302, "", {"Location": "/"})) as server:
        assert look(server.url).reason == "more than 10 redirects"
        assert look(server.url, expect_status=302).ready
    with fakes.http_server((302, "", {"Location": "file:///etc/passwd"})) as server:
        assert look(server.url).reason == "HTTP 302 redirects to something that is not an HTTP URL"


def test_missing_credentials_are_pointed_out():
    with fakes.http_server(401) as server:
        assert look(server.url).hint.startswith("no credentials were given")


@pytest.fixture(scope="module")
def nginx(tmp_path_factory, certificates):
    folder, plain, secure, mutual = tmp_path_factory.mktemp("nginx"), free_port(), free_port(), free_port()
    temporary = " ".join(f"{kind}_temp_path {folder};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
        http {{
            access_log off; {temporary}
            ssl_certificate {certificates.server_cert}; ssl_certificate_key {certificates.server_key};
            ssl_client_certificate {certificates.ca_file};
            server {{ listen 127.0.0.1:{plain}; return 200; }}
            server {{ listen 127.0.0.1:{secure} ssl; listen 127.0.0.2:{secure} ssl; return 200; }}
            server {{ listen 127.0.0.1:{mutual} ssl; ssl_verify_client on; return 200; }}
        }}
    """)
    with running([need("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], folder / "log"):
        eventually(lambda: accepts(mutual))
        yield {"plain": plain, "secure": secure, "mutual": mutual}


def test_tls_is_verified(nginx, certificates):
    url = f"https://localhost:{nginx['secure']}"
    assert look(url, ca_file=certificates.ca_file).ready
    assert look(url, insecure=True).ready
    assert look(url).hint == (
        "the certificate is for localhost, 127.0.0.1, issued by Test CA; pass its issuer's certificate as the CA file"
    )
    wrong_name = look(f"https://127.0.0.2:{nginx['secure']}", ca_file=certificates.ca_file)
    assert wrong_name.hint.endswith("use a name that the certificate has")


def test_a_client_certificate(nginx, certificates):
    url = f"https://localhost:{nginx['mutual']}"
    assert look(url, **certificates.client).ready
    assert "client certificate" in look(url, ca_file=certificates.ca_file).hint


def test_the_wrong_scheme_is_pointed_out(nginx, certificates):
    assert look(f"http://127.0.0.1:{nginx['secure']}").hint == "this port speaks TLS: use https://"
    assert look(f"https://127.0.0.1:{nginx['plain']}").hint.startswith("this port speaks plain text")
    # Unlike nginx, most servers close without a word.
    with fakes.http_server(200, context=certificates.server_context()) as server:
        assert look(f"http://{server.address}").hint == "this port speaks TLS: use https://"


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_ca_file_as_people_save_it(nginx, certificates, tmp_path, encoding, line_end):
    text = "# Société\n" + certificates.ca_file.read_text()
    (tmp_path / "ça.pem").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert look(f"https://localhost:{nginx['secure']}", ca_file=tmp_path / "ça.pem").ready


@pytest.fixture
def proxy(tmp_path, monkeypatch):
    port = free_port()
    (tmp_path / "proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth user hunter2\nLogLevel Connect\n")
    with running([need("tinyproxy"), "-d", "-c", tmp_path / "proxy.conf"], tmp_path / "log"):
        eventually(lambda: accepts(port))
        monkeypatch.setenv("http_proxy", f"http://user:hunter2@127.0.0.1:{port}")
        monkeypatch.setenv("HTTPS_PROXY", f"user:hunter2@127.0.0.1:{port}")
        yield f"127.0.0.1:{port}"


# Resolvers read "127.1" as 127.0.0.1, while to the rules for proxies it is an ordinary host name.
def test_a_proxy_is_used_except_for_loopback_and_no_proxy(proxy, monkeypatch):
    with fakes.http_server(200) as server:
        assert look(f"http://127.1:{server.port}").ready
        assert look(server.url).ready
        monkeypatch.setenv("no_proxy", "example.com, 127.1")
        assert look(f"http://127.1:{server.port}").ready
    assert ["Via" in request.headers for request in server.requests] == [True, False, False]


def test_https_goes_through_a_tunnel(proxy, nginx):
    assert look(f"https://127.1:{nginx['secure']}", insecure=True).ready
    assert look(f"https://127.1:{free_port()}").reason == f"the proxy {proxy} answered HTTP 500"


def test_it_says_when_a_proxy_answered(proxy):
    report = look(f"http://127.1:{free_port()}")
    assert report.hint == f"the request went to the proxy {proxy}; to go direct, add 127.1 to no_proxy"


def test_an_unread_reply_can_be_collected_after_its_connection():
    """The collector picks the order, and from Python 3.13 on an error in a finalizer is printed."""
    scope = Scope(time.monotonic() + 30)
    with fakes.http_server((200, "unread")) as server, connect(scope, "127.0.0.1", server.port) as connection:
        connection.send(b"GET / HTTP/1.0\r\n\r\n")
        response = http_client.Response(connection, "GET")
    connection.reader.raw.close()
    response._raw.close()
    assert response._raw.closed


@pytest.mark.parametrize(
    ("path", "location", "kind", "options", "ready"),
    [
        ("/health", "/login?next=/health", "text/html", {}, False),
        ("/api/v1/status", "/maintenance", "text/html; charset=utf-8", {}, False),
        ("/-/ready", "{other}/-/ready", "application/json", {}, False),
        ("/health", "/health/", "text/html", {}, True),
        ("/healthz", "/state.json", "application/json", {}, True),
        ("/health", "/login", "text/html", {"expect_text": "Welcome"}, True),
        ("/", "/login", "text/html", {}, True),
        ("/already", "{other}/", "text/html", {}, True),
    ],
)
def test_a_health_check_that_is_sent_elsewhere_is_not_health(path, location, kind, options, ready):
    page = 200, "Welcome", {"Content-Type": kind}
    with fakes.http_server(page) as other:
        with fakes.http_server((302, "", {"Location": location.format(other=other.url)}), page) as server:
            seen = look(server.url + path, **options)
        assert (seen.ready, "says nothing of its health" in seen.reason) == (ready, not ready)

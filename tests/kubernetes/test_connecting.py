"""Reaching the real API server in each way that kubectl can."""

import base64
import json
import os
import subprocess
import sys

import pytest
import yaml

import readyhook
from tests.kubernetes.space import Steps
from tests.support import fakes, programs, ssh
from tests.support.processes import accepts, eventually, free_port, running
from tests.waiting.looks import look, stuck, wait_through

pytestmark = pytest.mark.slow

# Unlike /readyz, this needs credentials.
PRIVATE = "k8s:namespace/default"
EXEC = "client.authentication.k8s.io/v1"


def encoded(data):
    return base64.b64encode(data).decode()


@pytest.fixture
def config(plane, tmp_path):
    """Write a kubeconfig for the admin, with some fields changed."""

    def write(cluster=None, user=None, context=None, name="config"):
        cluster = {"server": plane.url, "certificate-authority": str(plane.ca_file), **(cluster or {})}
        content = {
            "current-context": "main",
            "clusters": [{"name": "main", "cluster": cluster}],
            "users": [{"name": "main", "user": {"token": "admin-token"} if user is None else user}],
            "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main", **(context or {})}}],
        }
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(content))
        return path

    return write


@pytest.fixture
def admin_pair(plane):
    leaf = plane.client_ca.issue_cert("admin", common_name="admin", organization_name="system:masters")
    return leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes()


@pytest.fixture
def plugin(tmp_path):
    """Write a credential plugin beside the kubeconfig. It prints each status in turn and logs how it was called."""

    def write(*statuses, **settings):
        script = tmp_path / "plugin"
        script.write_text(
            f"#!{sys.executable}\nimport json, os, sys\nlog = open(__file__ + '.log', 'a+')\n"
            "print(json.dumps([sys.argv[1:], *map(os.getenv, ['REGION', 'KUBERNETES_EXEC_INFO'])]), file=log)\n"
            f"log.seek(0)\nstatus = {statuses!r}[:len(log.readlines())][-1]\n"
            f"print(json.dumps({{'apiVersion': {EXEC!r}, 'kind': 'ExecCredential', 'status': status}}))\n"
        )
        script.chmod(0o755)
        return {"exec": {"apiVersion": EXEC, "command": "./plugin", "interactiveMode": "IfAvailable", **settings}}

    write.calls = lambda: [json.loads(line) for line in (tmp_path / "plugin.log").read_text().splitlines()]
    return write


@pytest.mark.parametrize("ending", ["", "/", "//", "/readyz"])
def test_slashes_after_the_address_are_harmless(plane, config, ending):
    assert look(f"kube-api:{plane.url}{ending}", ca_file=plane.ca_file).reason == "/readyz answered 200"
    assert look(PRIVATE, kubeconfig=config({"server": plane.url + ending.replace("/readyz", "///")})).ready


def test_the_hints_for_plain_http_an_unknown_issuer_and_credentials(plane, config):
    assert "use https://" in look(f"kube-api:http://127.0.0.1:{plane.port}").hint
    assert "issued by" in look(f"kube-api:{plane.url}").hint
    assert "no credentials were given" in look(PRIVATE, kubeconfig=config(user={})).hint
    for target in "kube-api", PRIVATE:
        report = look(target, kubeconfig=config(user={"token": "wrong-token"}))
        assert (report.state, report.hint) == ("waiting", "the server does not accept the credentials that were given")
        assert "wrong-token" not in str(report.to_dict())


def test_an_address_finds_its_own_context_in_the_default_kubeconfig(plane, config):
    config(name="home/.kube/config")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("KUBECONFIG")
        assert readyhook.check(f"kube-api:{plane.url}", "kube-api", PRIVATE, timeout=30)


def test_several_files_merge_as_they_do_for_kubectl(space, config, tmp_path, monkeypatch):
    plane = space.plane
    (tmp_path / "clusters").mkdir()
    (tmp_path / "clusters/ca.crt").write_bytes(plane.ca_file.read_bytes())
    first = tmp_path / "first"
    first.write_text(
        "current-context: own\nusers: [{name: main, user: {tokenFile: token}}]\n"
        f"contexts: [{{name: own, context: {{cluster: main, user: main, namespace: {space.name}}}}}]\n"
    )
    (tmp_path / "token").write_text("admin-token\n")
    second = config({"certificate-authority": "ca.crt"}, {"token": "loses"}, name="clusters/second")
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, ["", tmp_path / "missing", first, second, first])))
    space.plane.kubectl("create", "configmap", "marker", "-n", space.name)
    assert look("k8s:cm/marker").ready
    assert look("k8s:cm/marker", context="main").reason == "not found in namespace default"
    assert look(f"k8s:cm/marker?namespace={space.name}", namespace="default").ready
    assert "configmap/marker" in subprocess.check_output(["kubectl", "get", "configmaps", "--output=name"], text=True)


def test_an_inline_key_never_touches_the_disk(plane, config, admin_pair, tmp_path):
    user = {"client-certificate-data": encoded(admin_pair[0]), "client-key-data": encoded(admin_pair[1])}
    authority = {"certificate-authority": None, "certificate-authority-data": encoded(plane.ca_file.read_bytes())}
    program = (
        "import os, sys, readyhook\nwritten = []\n"
        "creates = lambda path, mode, flags: not isinstance(path, int) and flags & os.O_CREAT\n"
        "sys.addaudithook(lambda event, how: event == 'open' and creates(*how) and written.append(how))\n"
        f"print(readyhook.check({PRIVATE!r}, kubeconfig=sys.argv[1], timeout=30).ready, written)"
    )
    done = subprocess.run([sys.executable, "-B", "-c", program, config(authority, user)], capture_output=True)
    assert done.stdout == b"True []\n", done.stderr


def test_certificate_files_and_impersonation(config, admin_pair, tmp_path):
    (tmp_path / "admin.crt").write_bytes(b"\xef\xbb\xbf# J\xc3\xbcrgen\r\n" + admin_pair[0].replace(b"\n", b"\r\n"))
    (tmp_path / "admin.key").write_bytes(admin_pair[1])
    user = {"client-certificate": "admin.crt", "client-key": "admin.key"}
    assert look(PRIVATE, kubeconfig=config(user=user)).ready
    assert 'User "guest" cannot' in look(PRIVATE, kubeconfig=config(user={**user, "as": "guest"})).reason
    promoted = {**user, "as": "guest", "as-groups": ["system:masters"], "as-user-extra": {"a/b": ["c"]}}
    assert look(PRIVATE, kubeconfig=config(user=promoted)).ready
    files = {"cert_file": tmp_path / "admin.crt", "key_file": tmp_path / "admin.key"}
    assert look(PRIVATE, kubeconfig=config(user={}), **files).ready


def test_tls_server_name_and_skipping_verification(config):
    assert look(PRIVATE, kubeconfig=config({"tls-server-name": "kubernetes.default"})).ready
    assert "kubernetes.default" in look(PRIVATE, kubeconfig=config({"tls-server-name": "other.test"})).hint
    assert look(PRIVATE, kubeconfig=config({"certificate-authority": None, "insecure-skip-tls-verify": True})).ready


def test_an_exec_plugin_runs_once_for_all_targets(plane, config, plugin):
    settings = {"args": ["get"], "env": [{"name": "REGION", "value": "north"}], "provideClusterInfo": True}
    path = config(user=plugin({"token": "admin-token"}, **settings))
    assert readyhook.wait("kube-api", PRIVATE, "k8s:ns/kube-system", kubeconfig=path, timeout=60)
    ((arguments, region, info),) = plugin.calls()
    assert (arguments, region, json.loads(info)["spec"]["cluster"]["server"]) == (["get"], "north", plane.url)


@pytest.mark.parametrize(
    "first", [{"token": "revoked"}, {"token": "nobody-token", "expirationTimestamp": "2020-01-01T00:00:00.5Z"}]
)
def test_a_plugin_is_asked_again_when_its_credentials_are_refused_or_expire(config, plugin, admin_pair, first):
    second = {"clientCertificateData": admin_pair[0].decode(), "clientKeyData": admin_pair[1].decode()}
    assert readyhook.wait(PRIVATE, kubeconfig=config(user=plugin(first, second)), timeout=60)
    assert len(plugin.calls()) == 2


def test_a_plugin_that_is_missing_fails_or_hangs(config, tmp_path):
    def user(command, *args, **settings):
        return config(user={"exec": {"apiVersion": EXEC, "command": command, "args": list(args), **settings}})

    assert look("kube-api", kubeconfig=user("./absent", installHint="Install it.")).hint == "Install it."
    failing = user(
        "sh", "-c", 'echo "bad secret $1 for eyJhbGciOiJSUzI1NiJ9.e30" >&2; exit 3', "--client-secret", "hunter2"
    )
    report = look("kube-api", kubeconfig=failing)
    assert (report.reason, report.hint) == ("the credential plugin sh exited with 3", "it said: bad secret *** for ***")
    assert "hunter2" not in str(look("kube-api", kubeconfig=user("echo", "hunter2")))
    hanging = user("sh", "-c", f"echo $$ >{tmp_path}/pid; exec sleep 60")
    assert stuck(PRIVATE, "still running", kubeconfig=hanging).reason == "sh is still running"
    eventually(lambda: not os.path.exists(f"/proc/{(tmp_path / 'pid').read_text().strip()}"), 10)


def test_an_http_proxy(config, tmp_path):
    port = free_port()
    (tmp_path / "proxy.conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth me hunter2\n")
    with running([programs.need("tinyproxy"), "-d", "-c", tmp_path / "proxy.conf"], tmp_path / "proxy.log"):
        eventually(lambda: accepts(port))
        assert look(PRIVATE, kubeconfig=config({"proxy-url": f"http://me:hunter2@127.0.0.1:{port}"})).ready
        assert "answered HTTP 407" in look(PRIVATE, kubeconfig=config({"proxy-url": f"http://127.0.0.1:{port}"})).reason


def test_a_socks_proxy(plane, config, tmp_path):
    port = free_port()
    with ssh.ssh_host(tmp_path, sys.executable) as host:
        command = [programs.need("ssh"), *host["ansible_ssh_common_args"].split(), "-N", "-D", f"127.0.0.1:{port}"]
        command += ["-i", host["ansible_ssh_private_key_file"], "-p", host["ansible_port"], "127.0.0.1"]
        path = config({"proxy-url": f"socks5://127.0.0.1:{port}"})
        assert "cannot reach the proxy" in look(PRIVATE, kubeconfig=path).reason
        with running(command, tmp_path / "ssh.log"):
            assert readyhook.wait(PRIVATE, kubeconfig=path, timeout=60)


def test_a_socks_proxy_with_a_login_looks_up_the_name_itself(config):
    heard = []

    def script(sock, _server):
        for reply in b"\5\2", b"\1\0", b"\5\5\0\1\0\0\0\0\0\0":
            heard.append(sock.recv(512))
            sock.sendall(reply)

    with fakes.tcp_server(script) as proxy:
        path = config({"server": "https://api.test", "proxy-url": f"socks5://me:pw@{proxy.address}"})
        report = look("kube-api", kubeconfig=path, gone=True)
    assert heard == [b"\5\2\0\2", b"\1\2me\2pw", b"\5\1\0\3\x08api.test\x01\xbb"]
    assert not report.ready
    assert report.reason.endswith("it cannot reach api.test:443: connection refused")


def test_the_service_account_of_a_pod(space, tmp_path, monkeypatch):
    account = tmp_path / "serviceaccount"
    account.mkdir()
    (account / "ca.crt").write_bytes(space.plane.ca_file.read_bytes())
    (account / "namespace").write_text(space.name)
    (account / "token").write_text("expired")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(space.plane.port))
    space.plane.kubectl(
        "-n",
        space.name,
        "create",
        "rolebinding",
        "r",
        "--clusterrole=cluster-admin",
        f"--serviceaccount={space.name}:default",
    )
    token = space.plane.kubectl("-n", space.name, "create", "token", "default")
    wait_through("k8s:rolebinding/r", "401", lambda: (account / "token").write_text(token))
    assert look(f"kube-api:{space.plane.url}").ready
    assert "does not exist" in look("kube-api", kubeconfig=tmp_path / "named").reason


@pytest.mark.parametrize("target", ["kube-api", PRIVATE])
def test_files_that_the_cluster_has_yet_to_write_are_waited_for(plane, config, tmp_path, target):
    steps = Steps(
        {
            "config does not exist": lambda: (tmp_path / "config").touch(),
            "names no cluster": lambda: (tmp_path / "config").write_text("clusters: [{name: half"),
            "not valid YAML": lambda: config({"certificate-authority": "ca.crt"}),
            "ca.crt does not exist": lambda: (tmp_path / "ca.crt").write_bytes(plane.ca_file.read_bytes()),
        }
    )

    assert readyhook.wait(target, kubeconfig=tmp_path / "config", on_change=steps, timeout=60)
    assert not steps


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# Zürich\n---\n{text}...\n---".encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    ],
    ids=["crlf", "bom", "utf-16", "markers", "json"],
)
def test_a_kubeconfig_as_people_save_it_under_the_c_locale(config, save):
    path = config(name="Zürich 1/config")
    path.write_bytes(save(path.read_text()))
    done = programs.readyhook("wait", PRIVATE, "--kubeconfig", path, "-t", 30, env={**os.environ, "LC_ALL": "C"})
    assert done.returncode == 0, done.stderr

"""A real Kubernetes control plane on loopback. Unless `node.py` adds a kubelet, tests report on pods themselves."""

import contextlib
import http.client
import itertools
import json
import select
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import trustme

from . import fakes
from .processes import eventually, free_port, running
from .programs import need

# Each user's token is NAME-token. Only admin has any rights until a test grants some.
USERS = {"admin": "system:masters", "nobody": "", "limited": ""}
RUNNING_POD = {
    "phase": "Running",
    "conditions": [{"type": name, "status": "True"} for name in ("PodScheduled", "Ready")],
    "containerStatuses": [{"name": "main", "ready": True, "state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}}],
    "podIP": "192.0.2.1",
    "podIPs": [{"ip": "192.0.2.1"}],
}


def forward(*ends):
    other = dict(zip(ends, ends[::-1]))
    for end in ends:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while True:
        source = select.select(ends, [], [])[0][0]
        data = source.recv(65536)
        if not data:
            return
        other[source].sendall(data)


class ControlPlane:
    """`kubeconfig` exists from the start, but `ca_file` only once the API server has written it."""

    def __init__(self, folder, enter=()):
        """`enter` is the start of a command that runs in the network which it is to be in."""
        self._enter = enter
        for program in "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl":
            need(program)
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca_file = self.folder / "certs/apiserver.crt"
        self.kubeconfig = self.write_kubeconfig("admin")
        self.client_ca = trustme.CA()
        self.processes = {}
        self._stops = {}
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._numbers = itertools.count()
        self.client_ca.cert_pem.write_to_path(self.folder / "clients.crt")
        trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.write_to_path(self.folder / "accounts.key")
        lines = (f"{name}-token,{name},{name},{group}".rstrip(",") + "\n" for name, group in USERS.items())
        (self.folder / "tokens.csv").write_text("".join(lines))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in reversed(list(self._stops)):
            self.stop(program)

    def write_kubeconfig(self, user):
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(
            "apiVersion: v1\nkind: Config\ncurrent-context: test\n"
            f"clusters:\n- name: test\n  cluster:\n    server: {self.url}\n"
            "    certificate-authority: certs/apiserver.crt\n"
            f"users:\n- name: test\n  user:\n    token: {user}-token\n"
            "contexts:\n- name: test\n  context:\n    cluster: test\n    user: test\n"
        )
        return path

    @contextlib.contextmanager
    def relay(self):
        """Yield a TCP relay to the API server, with a `kubeconfig` for it. Its `requests` are its connections."""

        def relay(client, _server):
            with socket.create_connection(("127.0.0.1", self.port)) as upstream:
                forward(client, upstream)

        with fakes.tcp_server(relay) as server:
            server.kubeconfig = self.folder / f"relay-{server.port}.kubeconfig"
            server.kubeconfig.write_text(self.kubeconfig.read_text().replace(self.url, f"https://{server.address}"))
            yield server

    def start_etcd(self):
        peer = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        eventually(lambda: "serving" in (self.folder / "etcd.log").read_text())

    def start_api(self):
        """Return at once, while the server is still starting."""
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--cert-dir=certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            "--token-auth-file=tokens.csv",
            "--client-ca-file=clients.crt",
            "--authorization-mode=RBAC",
            "--kubelet-preferred-address-types=InternalIP",
            "--service-cluster-ip-range=127.77.0.0/16",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            f"--service-account-issuer={self.url}",
            # conda-forge's etcd 3.4 is too old for it.
            "--feature-gates=WatchList=false",
        )

    def await_api(self):
        def ready():
            assert self.processes["kube-apiserver"].poll() is None, (self.folder / "kube-apiserver.log").read_text()
            with contextlib.suppress(OSError, http.client.HTTPException):
                return self.exchange("GET", "/readyz")[0] == 200

        eventually(ready, 180)

    def start_controllers(self):
        common = f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"
        self._start(
            "kube-controller-manager",
            *common,
            "--service-account-private-key-file=accounts.key",
            # It would mark nodes that have no kubelet as lost.
            "--controllers=*,-node-lifecycle-controller",
            "--flex-volume-plugin-dir=flex",
            "--pvclaimbinder-sync-period=1s",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )
        self._start("kube-scheduler", *common)
        eventually(lambda: self.get("/api/v1/namespaces/default/serviceaccounts/default"), 180)

    def stop(self, program):
        self._stops.pop(program).close()

    def request(self, method, path, body=None):
        """Ask as admin, without the code under test. A PATCH is a merge patch."""
        status, reply = self.exchange(method, path, body)
        assert status < 300, f"{method} {path}: {status} {reply}"
        return json.loads(reply)

    def get(self, path):
        """Return the object, or None if there is none."""
        status, reply = self.exchange("GET", path)
        assert status in (200, 404), f"{path}: {status} {reply}"
        return json.loads(reply) if status == 200 else None

    def kubectl_command(self, *words):
        return [need("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", *words]

    def kubectl(self, *words, input=None):
        done = subprocess.run(self.kubectl_command(*map(str, words)), input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def new_namespace(self):
        """Make a namespace in which pods can be created, and return its name."""
        name = f"test-{next(self._numbers)}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        eventually(lambda: self.get(f"/api/v1/namespaces/{name}/serviceaccounts/default"))
        return name

    def add_node(self, name, *, labels=None, taints=()):
        """Register a ready node, which the scheduler will use."""
        room = {"cpu": "4", "memory": "16Gi", "pods": "2000"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        labels = {"kubernetes.io/hostname": name, **(labels or {})}
        self.request("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})
        self.request("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": list(taints)}})

    def pods(self, namespace):
        return self.get(f"/api/v1/namespaces/{namespace}/pods")["items"]

    def report(self, pod, **status):
        """Do a kubelet's part: by default, say that the pod is running and ready."""
        path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
        return self.request("PATCH", path, {"status": status or RUNNING_POD})

    def exchange(self, method, path, body=None):
        """Return the status and the text of the reply."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.ca_file)
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin-token", "Content-Type": content}
        with contextlib.closing(
            http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=context)
        ) as api:
            api.request(method, path, None if body is None else json.dumps(body), headers)
            response = api.getresponse()
            return response.status, response.read().decode()

    def _start(self, program, *flags):
        stack = self._stops[program] = contextlib.ExitStack()
        command = [*self._enter, need(program), *flags]
        self.processes[program] = stack.enter_context(running(command, self.folder / f"{program}.log", cwd=self.folder))


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def control_plane(folder, *, controllers=True):
    """Yield a control plane that is ready. To catch one starting, use ControlPlane itself."""
    with ControlPlane(folder) as plane:
        plane.start_etcd()
        plane.start_api()
        plane.await_api()
        if controllers:
            plane.start_controllers()
        yield plane

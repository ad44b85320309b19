"""A whole cluster of one node, with a real kubelet and containerd, in namespaces of its own.

Its pods can run IMAGE. Nothing outside can be reached, so any other pull fails.
"""

import concurrent.futures
import contextlib
import ctypes
import hashlib
import io
import json
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

from . import docker, fakes
from .kubernetes import ControlPlane, forward
from .network import Host
from .processes import eventually
from .programs import need, need_namespaces

IMAGE = "localhost/busybox:local"
_ADDRESS = "10.88.0.1"
# The kubelet writes to these folders and sets these tunables. It gets private ones, and the machine's stay as they are.
_START = f"""
    set -e
    mount -t proc proc /proc
    for folder in /run /var/lib /var/log; do mount -t tmpfs none $folder; done
    for name in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \\
        kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
      copy=$(mktemp -p /run); cat /proc/sys/$name >$copy; mount --bind $copy /proc/sys/$name
    done
    mount --make-rshared /
    ip link set lo up; ip link add node0 type bridge; ip address add {_ADDRESS}/24 dev node0; ip link set node0 up
    cd "$1"; touch isolated
    containerd --config containerd.toml >containerd.log 2>&1 &
    until ctr --namespace k8s.io images import image.tar; do sleep 0.1; done
    until test -e plane/ready; do sleep 0.1; done
    kubelet --config kubelet.json --kubeconfig plane/admin.kubeconfig --hostname-override node --node-ip {_ADDRESS} &
    wait
"""


def _write_image(path):
    layer = docker.busybox_archive()
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    config = {"architecture": architecture, "os": "linux", "config": {"Cmd": ["/bin/sleep", "86400"]}, "rootfs": layers}
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    files = {
        "layer.tar": layer,
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(path, "w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


def _write_settings(folder):
    addresses = {"type": "host-local", "subnet": "10.88.0.0/24", "gateway": _ADDRESS}
    network = {
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [{"type": "bridge", "bridge": "node0", "ipam": addresses}],
    }
    (folder / "net.d").mkdir()
    (folder / "net.d/pods.conflist").write_text(json.dumps(network))
    (folder / "containerd.toml").write_text(
        f"""
        version = 2
        root = "{folder}/containerd"
        [plugins."io.containerd.internal.v1.opt"]
        path = "{folder}/opt"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{IMAGE}"
        restrict_oom_score_adj = true
        cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{folder}/net.d"}}
        """
    )
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        **dict.fromkeys(["cgroupsPerQOS", "failSwapOn", "makeIPTablesUtilChains"], False),
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "volumePluginDir": f"{folder}/flex",
    }
    (folder / "kubelet.json").write_text(json.dumps(kubelet))


def _enter_network(pid):
    with open(f"/proc/{pid}/ns/net") as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


@contextlib.contextmanager
def cluster():
    """Yield its control plane, which answers on this machine's loopback through a relay."""
    need_namespaces()
    for program in "kubelet", "containerd", "ctr":
        need(program)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="node")))
        _write_image(folder / "image.tar")
        _write_settings(folder)
        host = Host(stack, ["sh", "-c", _START, "-", folder], folder / "node.log")
        eventually((folder / "isolated").exists)
        plane = stack.enter_context(ControlPlane(folder / "plane", host.enter))
        # A socket belongs to the network of the thread that made it.
        inside = concurrent.futures.ThreadPoolExecutor(1, initializer=_enter_network, initargs=[host.pid])
        stack.enter_context(inside)

        def relay(client, _server):
            with inside.submit(socket.create_connection, ("127.0.0.1", plane.port)).result() as upstream:
                forward(client, upstream)

        stack.enter_context(fakes.tcp_server(relay, address=("127.0.0.1", plane.port)))
        plane.start_etcd()
        plane.start_api()
        plane.await_api()
        (plane.folder / "ready").touch()
        plane.start_controllers()

        def is_ready():
            conditions = (plane.get("/api/v1/nodes/node") or {}).get("status", {}).get("conditions", ())
            return ("Ready", "True") in [(each["type"], each["status"]) for each in conditions]

        eventually(is_ready, 120)
        plane.request("PATCH", "/api/v1/nodes/node", {"spec": {"taints": []}})
        yield plane

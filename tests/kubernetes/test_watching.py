"""Lists, watches and their faults."""

import collections
import contextlib
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import readyhook
from readyhook.kubernetes.client import feeds
from readyhook.kubernetes.client.api import Api
from readyhook.services import judge
from tests.kubernetes.space import Steps, pod, thing, workload, write_manifest
from tests.support import fakes
from tests.support.kubernetes import RUNNING_POD, control_plane, frozen
from tests.support.processes import eventually
from tests.support.procfs import descriptors
from tests.waiting.looks import look, stuck, wait_through

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def meddling(plane, monkeypatch, meddle):
    """Stand between the wait and the real server. `meddle(path)` gives a reply, another path, or None.

    It drops the Accept header, so the server answers as one from before aggregated discovery, and it ends each watch
    after a second.
    """

    def forward(request):
        path = re.sub(r"timeoutSeconds=\d+", "timeoutSeconds=1", request.path)
        chosen = meddle(path) or path
        return plane.exchange("GET", chosen) if isinstance(chosen, str) else chosen

    with fakes.http_server(forward) as server:
        monkeypatch.setenv("KUBERNETES_MASTER", f"{server.url}/")
        yield server


def paths(server, word):
    return [request.path for request in server.requests if word in request.path]


def test_a_watch_that_ends_is_resumed_on_the_same_connection_without_another_list(space, monkeypatch):
    monkeypatch.setattr(feeds, "_WATCH_SECONDS", 2)

    def requests():
        metrics = space.plane.exchange("GET", "/metrics")[1]
        pattern = r'^apiserver_request_total\{.*"limitranges",scope="namespace".*verb="(\w+)".*\} (\d+)'
        return collections.Counter({verb: int(count) for verb, count in re.findall(pattern, metrics, re.MULTILINE)})

    def create_after_two_watches():
        eventually(lambda: time.sleep(0.5) or (requests() - before)["WATCH"] >= 1)
        # Lists are made for as long as the first watch takes to start.
        lists = (requests() - before)["LIST"]
        eventually(lambda: time.sleep(0.5) or (requests() - before)["WATCH"] >= 2)
        space.create(thing("LimitRange", "late"))
        return lists

    before = requests()
    with space.plane.relay() as relay, ThreadPoolExecutor(1) as pool:
        lists_before_the_end = pool.submit(create_after_two_watches)
        assert space.wait("k8s:limitrange/late", kubeconfig=relay.kubeconfig)
    assert (requests() - before)["LIST"] == lists_before_the_end.result() >= 1
    # Those first lists may take a second connection.
    assert len(relay.requests) <= 2


@pytest.mark.parametrize("throttled", ["limit=", "watch="])
def test_429_keeps_us_away_for_as_long_as_it_asks(space, monkeypatch, throttled):
    times = []

    def meddle(path):
        if times and "configmaps" in path:
            times.append(time.monotonic())
        elif throttled in path:
            space.create(thing("ConfigMap", "late"))
            times.append(time.monotonic())
            return 429, "Too many requests", {"Retry-After": 2}
        return None

    with meddling(space.plane, monkeypatch, meddle):
        report = space.wait("k8s:cm/late", kubeconfig=None)
    assert times[1] - times[0] >= 2
    assert any("429" in seen.reason for seen in report.targets[0].history)


def test_every_page_is_read_and_an_expired_one_starts_the_list_again(space, monkeypatch):
    monkeypatch.setattr(feeds, "_PAGE", 2)
    space.create(*(pod(f"p{number}") for number in range(5)))
    for each in space.pods(5)[:4]:
        space.plane.report(each)
    expiries = [(410, json.dumps({"kind": "Status", "message": "the continue parameter is too old"}))]

    def meddle(path):
        return expiries.pop() if "continue=" in path and expiries else None

    with meddling(space.plane, monkeypatch, meddle) as server:
        options = {**space.options, "kubeconfig": None}
        report = wait_through("k8s:pods", "pod/p4", lambda: space.run_pods(5), **options)
    assert report.reason == "5 of 5 objects ready"
    assert len(paths(server, "continue=")) >= 3


def test_an_old_pod_that_a_slow_watch_still_shows_does_not_stand_in_for_the_new_one(space, monkeypatch):
    made = space.create(workload("Deployment", "web"))
    (old,) = space.pods(1)
    space.plane.report(old)
    space.wait("k8s:deploy/web")
    # The new one has no probe, and so must stay up.
    space.patch(made, spec=workload("Deployment", "web", {"container": {"command": ["serve"]}})["spec"])
    (new,) = (each for each in space.pods(2) if each["metadata"]["uid"] != old["metadata"]["uid"])
    stream, reported = Api.stream, threading.Event()

    @contextlib.contextmanager
    def without_news_of_pods(api, background, path, *rest):
        with stream(api, background, path, *rest) as events:
            if path.endswith("/pods") and not reported.is_set():
                reported.set()
                state = {"running": {"startedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}}
                status = {**RUNNING_POD["containerStatuses"][0], "state": state}
                space.plane.report(new, **{**RUNNING_POD, "containerStatuses": [status]})
            yield (event for event in events if not path.endswith("/pods"))

    monkeypatch.setattr(Api, "stream", without_news_of_pods)
    monkeypatch.setattr(judge, "SETTLED_AFTER", 600)
    stuck("k8s:deploy/web", "has not yet stayed up", **space.options)


def test_a_watch_whose_server_falls_silent_is_given_up(space, monkeypatch):
    monkeypatch.setattr(feeds, "_WATCH_SECONDS", 1)
    monkeypatch.setattr(feeds, "_WATCH_GRACE", 0)

    def meddle(path):
        if "watch" in path:
            # The head of the reply arrives, but the length that it promises never does.
            return 200, "", {"Content-Length": 1, "Connection": "keep-alive"}
        if len(paths(server, "limit=")) == 2:
            space.create(thing("ConfigMap", "late"))
        return None

    with meddling(space.plane, monkeypatch, meddle) as server:
        assert space.wait("k8s:cm/late", kubeconfig=None, timeout=15)


def test_a_list_that_hangs_is_overlapped_and_a_group_or_evidence_that_hangs_holds_up_nothing(space, monkeypatch):
    space.create(workload("Deployment", "web"))

    def meddle(path):
        if "/events" in path or ("/deployments" in path and len(paths(server, "/deployments")) == 1):
            server.closing.wait()

    with meddling(space.plane, monkeypatch, meddle) as server:
        options = {**space.options, "kubeconfig": None}
        report = wait_through("k8s:deploy/web", "0 of 1", lambda: space.run_pods(1), **options)
    assert report.ready
    assert paths(server, "/apis/events.k8s.io")
    assert paths(server, f"{space.name}/events")


@pytest.mark.parametrize(
    "rule",
    [("get", "configmaps"), ("list", "configmaps"), ("list watch", "configmaps", "a", "b", "c", "late")],
    ids=["get", "list", "by name"],
)
def test_the_least_rights_will_do(space, rule):
    space.create(*(thing("ConfigMap", name) for name in "abc"))
    options = {**space.options, **space.allow(rule)}
    assert space.wait("k8s:cm/a", "k8s:cm/b", "k8s:cm/c", **options)
    wait_through("k8s:cm/late", "not found", lambda: space.create(thing("ConfigMap", "late")), **options)
    assert "forbidden" in space.check("k8s:secret/a", **options).reason


def test_500_objects_cost_a_handful_of_connections_and_leave_none_open(space, tmp_path):
    items = [thing("ConfigMap", f"c{number}") for number in range(500)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(space.create, items[:-1]))
    space.create(workload("Deployment", "web"))
    ways = {
        "manifest": ([write_manifest(tmp_path / "all.yaml", *items)], "c499", lambda: space.create(items[-1]), 4),
        "targets": (
            [f"k8s:cm/c{n}" for n in range(501)],
            "not found",
            lambda: space.create(thing("ConfigMap", "c500")),
            8,
        ),
        "workloads": (["k8s:workloads"], "pod/web", lambda: space.run_pods(1), 12),
    }
    opened, threads = descriptors(), set(threading.enumerate())
    for way, (targets, reason, cure, most) in ways.items():
        with space.plane.relay() as relay:
            wait_through(targets, reason, cure, kubeconfig=relay.kubeconfig, namespace=space.name)
        assert len(relay.requests) <= most, way
    eventually(lambda: not any(each.startswith("socket:") for each in descriptors() - opened), 10)
    eventually(lambda: not any(thread.name == "readyhook" for thread in set(threading.enumerate()) - threads), 10)


@pytest.fixture(scope="module")
def own_plane(tmp_path_factory):
    """One that may be stopped."""
    with control_plane(tmp_path_factory.mktemp("own"), controllers=False) as plane:
        yield plane


def add_config_map(plane, name):
    plane.exchange("POST", "/api/v1/namespaces/kube-system/configmaps", thing("ConfigMap", name))


def test_a_wait_outlives_a_restart_of_the_server_and_the_410_of_a_version_from_before_it(own_plane, monkeypatch):
    plane, options = own_plane, {"kubeconfig": own_plane.kubeconfig, "namespace": "kube-system"}

    def restart():
        stop.join()
        assert not look("k8s:cm/late", gone=True, **options)
        assert look("kube-api", gone=True, kubeconfig=plane.kubeconfig)
        plane.start_api()
        plane.await_api()
        add_config_map(plane, "late")

    with ThreadPoolExecutor(1) as pool:
        restarts = []
        # The pause lets the watch begin.
        stop = threading.Timer(0.5, plane.stop, ["kube-apiserver"])
        steps = Steps({"not found": stop.start, "refused": lambda: restarts.append(pool.submit(restart))})
        assert readyhook.wait("k8s:cm/late", on_change=steps, timeout=120, **options)
        restarts[0].result()

    def meddle(path):
        if "watch" in path and not replies:
            replies.append(plane.exchange("GET", re.sub(r"resourceVersion=\d+", "resourceVersion=1", path)))
            server.requests.clear()
            return replies[0]
        if "watch" in path:
            add_config_map(plane, "later")
        return None

    replies = []
    with meddling(plane, monkeypatch, meddle) as server:
        report = readyhook.wait("k8s:cm/later", namespace="kube-system", timeout=60)
    assert (replies[0][0], json.loads(replies[0][1])["object"]["code"]) == (200, 410)
    assert "limit=" in server.requests[0].path
    assert not paths(server, "//")
    assert not any("410" in seen.reason for seen in report.targets[0].history)


def test_a_server_without_etcd_names_the_failing_check(own_plane):
    with frozen(own_plane.processes["etcd"]):
        eventually(
            lambda: "/readyz answered 500; failing: etcd" in look("kube-api", kubeconfig=own_plane.kubeconfig).reason
        )


def test_a_server_that_hangs_is_named(own_plane):
    with frozen(own_plane.processes["kube-apiserver"]):
        report = stuck("k8s:cm/late", "TLS handshake", kubeconfig=own_plane.kubeconfig)
    assert report.reason.endswith(f"the API server {own_plane.url}: connected, but no answer to the TLS handshake")

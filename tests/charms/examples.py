"""The example charms, and a stand-in for the image that one of them runs."""

import importlib.util
import re
import sys

from tests.support.programs import ROOT

INSTALLER_IMAGE = "local/opensdn-kubernetes-cni-init:1"
IMAGE_CONFIG = {"docker-registry": "local", "image-tag": "1"}
# Like the real one, it installs a plugin and a config. It also logs its environment, a line for each run.
INSTALLER = """#!/bin/sh
echo "$LOG_LEVEL|$KUBERNETES_CLUSTER_NAME|$KUBEMANAGER_NESTED_MODE|$KEYSTONE_PASSWORD" >>/var/log/contrail/cni/runs
if [ "$KEYSTONE_HOST" = down ]; then echo "cannot log in with $KEYSTONE_PASSWORD"; exit 1; fi
cp /bin/busybox /host/opt_cni_bin/contrail-k8s-cni
mkdir -p /host/etc_cni/net.d
echo '{"cniVersion": "0.3.1", "name": "contrail", "type": "contrail-k8s-cni"}' >/host/etc_cni/net.d/10-contrail.conf
"""


def load(name):
    """Import a charm's src/charm.py, under a name of its own since all have that one."""
    source = ROOT / "charms" / name / "src"
    spec = importlib.util.spec_from_file_location(name.replace("-", "_"), source / "charm.py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(source))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(source))
    return module


def from_the_manual(name):
    """The block of the guide that defines this class or function."""
    blocks = re.findall(r"(?s)```python[^\n]*\n(.*?)```", (ROOT / "docs/charms.md").read_text("utf-8"))
    return next(block for block in blocks if re.search(rf"(?m)^(class|def) {name}\b", block))

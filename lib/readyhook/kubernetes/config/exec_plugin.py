"""Get credentials from the program that a kubeconfig names, by the ExecCredential protocol."""

from __future__ import annotations

import base64
import datetime
import json
import math
import os
import re
import shlex
import shutil
from typing import NamedTuple

from ...attempts.outcome import NotYet
from ...attempts.scope import Scope
from ...errors import UsageError
from ...formats.documents import Data, at, text_at
from ...redaction import mask_start, mask_tokens, secrets_in, variable_secrets
from ...running import processes
from .access import Access, Identity
from .kubeconfig import Entry

_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_LONGEST_QUOTE = 2000


class Grant(NamedTuple):
    identity: Identity
    # In seconds since the epoch.
    expires: float


class Plugin(NamedTuple):
    """Equal plugins give the same credentials."""

    command: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    install_hint: str

    def __repr__(self) -> str:
        return f"Plugin({self.command[0]})"

    def run(self, scope: Scope) -> Grant:
        """Raises NotYet or CannotRun: a plugin may well depend on something that is still starting."""
        name, environment = f"the credential plugin {self.command[0]}", {**os.environ, **dict(self.variables)}
        if not shutil.which(self.command[0]):
            raise NotYet(f"{name} is not installed, or not executable", self.install_hint)
        done = processes.run(scope, self.command, env=environment)
        if done.returncode:
            secrets = variable_secrets(dict(self.variables)) | secrets_in(shlex.join(self.command))
            said = mask_tokens(mask_start(done.last_line, _LONGEST_QUOTE, secrets))
            raise NotYet(f"{name} exited with {done.returncode}", said and f"it said: {said}")
        try:
            reply = json.loads(done.stdout)
            token, *pair = (
                text_at(reply, f"status.{key}") for key in ("token", "clientCertificateData", "clientKeyData")
            )
            if at(reply, "kind") != "ExecCredential" or not (token or all(pair)):
                raise ValueError
            identity = Identity(token and f"Bearer {token}", pair[0].encode(), pair[1].encode())
            return Grant(identity, _expiry(text_at(reply, "status.expirationTimestamp")))
        except (ValueError, RecursionError):
            raise NotYet(f"{name} printed no valid ExecCredential with a token, or a certificate and key") from None


def described(entry: Entry, access: Access) -> Plugin:
    """Raises UsageError."""
    command, version = entry.text("command"), entry.text("apiVersion")
    if not command:
        raise UsageError(f"{entry.title} has no command")
    if version not in _VERSIONS:
        raise UsageError(f"apiVersion of {entry.title} must be {' or '.join(_VERSIONS)}")
    if entry.text("interactiveMode") == "Always":
        raise UsageError(f"{entry.title} needs a terminal (interactiveMode: Always), and a wait gives it none")
    spec: Data = {"interactive": False}
    if entry.get("provideClusterInfo", bool):
        spec["cluster"] = _cluster_info(access)
    variables = [(each.text("name"), each.text("value")) for each in entry.parts("env")]
    variables.append(
        ("KUBERNETES_EXEC_INFO", json.dumps({"kind": "ExecCredential", "apiVersion": version, "spec": spec}))
    )
    program = entry.path("command") if os.sep in command else command
    return Plugin((program, *entry.texts("args")), tuple(variables), entry.text("installHint"))


def _cluster_info(access: Access) -> Data:
    extensions = {each.text("name"): each.fields.get("extension") for each in access.cluster.parts("extensions")}
    info = {
        **{key: access.cluster.text(key) for key in ("server", "tls-server-name", "proxy-url")},
        "insecure-skip-tls-verify": access.insecure,
        "certificate-authority-data": base64.b64encode(access.authority).decode(),
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }
    return {key: value for key, value in info.items() if value}


def _expiry(timestamp: str) -> float:
    if not timestamp:
        return math.inf
    return datetime.datetime.strptime(re.sub(r"\.\d+", "", timestamp), "%Y-%m-%dT%H:%M:%S%z").timestamp()

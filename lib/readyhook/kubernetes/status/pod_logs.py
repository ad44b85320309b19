"""What a pod's programs have said, masked: the last lines of a container, and the output of a probe or a hook."""

from __future__ import annotations

import base64
import math
import re
import shlex
import time
from typing import Callable, Hashable, Iterator, TypeVar

from ...attempts.outcome import NotYet
from ...formats.documents import Data, at, map_at, maps_at, number_at, text_at, texts_at
from ...redaction import MASK, mask, secrets_in, variable_secrets
from ...services.state import LAST_LINES, log_lines
from .. import resources
from ..client.api import Refusal, ignoring
from ..client.background import BackgroundScope, Latest
from ..client.cluster import View
from ..resources import Item, Resource

_T = TypeVar("_T")

# How old the log of a running container may be, and how long a report that is not the last waits for a log.
_MAX_AGE, _PATIENCE = 3.0, 0.5
_FROM_THE_KUBELET = re.compile(
    r' HTTP probe failed with statuscode: \d+|( Get "[^"?@]*":)? dial tcp \S+ (connect: connection refused|i/o timeout)'
)


def last_lines(view: View, pod: Item, status: Data, *, previous: bool) -> tuple[str, ...]:
    """`status` is the container's. Like all evidence, a log never holds up or spoils a verdict."""
    name, is_growing = text_at(status, "name"), not previous and at(status, "state.running") is not None
    # More than are shown, since a secret of several lines is known by its first.
    query = {"container": name, "tailLines": 10 * LAST_LINES, "previous": "true" * previous}
    path = f"{resources.PODS.path(pod.namespace, pod.name)}/log"
    key = pod.uid, name, number_at(status, "restartCount"), previous, is_growing
    denial = "this user may not read them"
    try:
        log = _fetched(view, key, lambda scope: view.cluster.api.read(scope, path, query), is_growing=is_growing)
        denial = "this user may not read the secrets to mask in them"
        return log_lines(log, set(_secrets(view, pod))) if log else ()
    except NotYet as error:
        if isinstance(error, Refusal) and error.status == 403:
            view.unseen["pods/log"] = denial
        return ()


def masked(view: View, pod: Item, output: str) -> str:
    """While the pod's secrets are not known, only what the kubelet itself says is shown."""
    try:
        return mask(output, set(_secrets(view, pod))) if output else ""
    except NotYet:
        return output if _FROM_THE_KUBELET.fullmatch(output) else MASK


def _fetched(view: View, key: Hashable, fetch: Callable[[BackgroundScope], _T], *, is_growing: bool = False) -> _T:
    """Ask once for the whole wait, unless it grows. Raises NotYet."""
    session = view.attempt.session
    latest, asked = session.shared((__name__, key), lambda: (Latest(session, fetch, retry=_MAX_AGE), time.monotonic()))
    newer_than = view.began - _MAX_AGE if is_growing else -math.inf
    return latest.get(view.attempt, newer_than, max(view.evidence_until, asked + _PATIENCE))


def _secrets(view: View, pod: Item) -> Iterator[str]:
    """Those of its variables, its commands and its Secrets. Raises NotYet, also if this user may not read one."""

    def content(resource: Resource, name: str) -> Data:
        path = resource.path(pod.namespace, name)
        with ignoring(404):
            if name:
                return _fetched(view, (view.cluster, path), lambda scope: map_at(api.get(scope, path), "data"))
        return {}

    api = view.cluster.api
    names = [text_at(volume, "secret.secretName") for volume in maps_at(pod.data, "spec.volumes")]
    for volume in maps_at(pod.data, "spec.volumes"):
        names += [text_at(source, "secret.name") for source in maps_at(volume, "projected.sources")]
    for container in [*maps_at(pod.data, "spec.initContainers"), *maps_at(pod.data, "spec.containers")]:
        variables = {}
        for source in maps_at(container, "envFrom"):
            names.append(text_at(source, "secretRef.name"))
            variables.update(content(resources.CONFIG_MAPS, text_at(source, "configMapRef.name")))
        for entry in maps_at(container, "env"):
            names.append(text_at(entry, "valueFrom.secretKeyRef.name"))
            setting = map_at(entry, "valueFrom.configMapKeyRef")
            mapped = content(resources.CONFIG_MAPS, text_at(setting, "name")).get(text_at(setting, "key"), "")
            variables[text_at(entry, "name")] = text_at(entry, "value") or mapped
        words = [*texts_at(container, "command"), *texts_at(container, "args")]
        yield from variable_secrets(variables).union(*map(secrets_in, [shlex.join(words), *words, *variables.values()]))
    for encoded in (value for name in names for value in content(resources.SECRETS, name).values()):
        value = base64.b64decode(encoded).decode(errors="replace")
        yield from (value, *secrets_in(value))

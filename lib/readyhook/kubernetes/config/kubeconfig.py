"""Find and merge kubeconfig files by kubectl's rules. An error names a field and never quotes its value."""

from __future__ import annotations

import base64
import functools
import os
import re
from typing import Any, NamedTuple

from ... import textfiles
from ...attempts.outcome import NotYet
from ...errors import UsageError, did_you_mean
from ...formats import documents

_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_TYPE_NAMES = {str: "text; quote it", bool: "true or false", list: "a list", dict: "a map"}


class Entry(NamedTuple):
    """A cluster, a user or a context."""

    fields: documents.Data
    # What messages call it.
    title: str = ""
    # The folder that its relative paths start from.
    folder: str = ""

    def get(self, key: str, kind: type) -> Any:
        """Return a field, or the empty value of its type. Raises UsageError."""
        value = self.fields.get(key)
        if value is not None and not isinstance(value, kind):
            raise UsageError(f"{key} of {self.title} must be {_TYPE_NAMES[kind]}")
        return value or kind()

    def text(self, key: str) -> str:
        return self._text(self.get(key, str), key)

    def texts(self, key: str) -> list[str]:
        return [self._text(value, key) for value in self.get(key, list)]

    def path(self, key: str) -> str:
        return self.text(key) and os.path.join(self.folder, self.text(key))

    def part(self, key: str) -> Entry:
        return Entry(self.get(key, dict), f"{key} of {self.title}", self.folder)

    def parts(self, key: str) -> list[Entry]:
        if not all(isinstance(value, dict) for value in self.get(key, list)):
            raise UsageError(f"{key} of {self.title} must be a list of maps")
        return [Entry(value, f"one of {key} of {self.title}", self.folder) for value in self.get(key, list)]

    def pem(self, key: str) -> bytes:
        """Return a certificate or key, given inline or as a file. Raises NotYet while that file is missing."""
        inline = re.sub(r"\s", "", self.text(f"{key}-data"))
        if not inline:
            return read_awaited(self.path(key), f"the {key} file") if self.path(key) else b""
        try:
            return base64.b64decode(inline, validate=True)
        except ValueError:
            raise UsageError(f"{key}-data of {self.title} is not base64") from None

    def _text(self, value: object, key: str) -> str:
        if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
            raise UsageError(f"{key} of {self.title} must be {_TYPE_NAMES[str]}")
        return value

    def __repr__(self) -> str:
        return f"<{self.title}>"


class Context(NamedTuple):
    cluster: Entry = Entry({})
    user: Entry = Entry({})
    namespace: str = ""


class Kubeconfig:
    """Several files as one: the first to define a name, or the current context, wins."""

    def __init__(self, explicit: str | None) -> None:
        """Raises UsageError for an invalid file. One that is missing or empty counts for nothing."""
        self.paths = _paths(explicit)
        self.current = ""
        self._entries: dict[str, dict[str, Entry]] = {"cluster": {}, "user": {}, "context": {}}
        self._title = f"the kubeconfig {os.pathsep.join(self.paths)}"
        for path in self.paths:
            if not _is_missing(path):
                self._merge(path)

    @property
    def empty(self) -> bool:
        return not self._entries["cluster"] and not self._entries["context"]

    @property
    def context_names(self) -> list[str]:
        """The current one comes first."""
        return sorted(self._entries["context"], key=lambda name: name != self.current)

    def absence(self) -> NotYet:
        state = "does not exist" if all(map(_is_missing, self.paths)) else "names no cluster"
        return NotYet(f"{self._title} {state}", "if nothing is about to write it, name another with kubeconfig")

    def context(self, name: str | None) -> Context:
        """Raises UsageError."""
        if not (name or self.current):
            names = ", ".join(self.context_names) or "it has none"
            raise UsageError(f"{self._title} has no current-context; name one with context: {names}")
        context = self._named("context", name or self.current)
        # kubectl takes a user that is not defined for an anonymous one.
        user = self._entries["user"].get(context.text("user"), Entry({}))
        return Context(self._named("cluster", context.text("cluster")), user, context.text("namespace"))

    def _named(self, kind: str, name: str) -> Entry:
        if name not in self._entries[kind]:
            raise UsageError(f"{self._title} has no {kind} {name!r}{did_you_mean(name, self._entries[kind])}")
        return self._entries[kind][name]

    def _merge(self, path: str) -> None:
        found = _parsed(textfiles.read_text(path), path)
        if len(found) > 1:
            raise UsageError(f"{path} holds {len(found)} documents; a kubeconfig is one")
        if found and (not isinstance(found[0], dict) or found[0].get("kind") not in ("Config", None, "")):
            raise UsageError(f"{path} is not a kubeconfig")
        root = Entry(found[0] if found else {}, path, os.path.dirname(os.path.abspath(path)))
        self.current = self.current or root.text("current-context")
        for kind, merged in self._entries.items():
            seen = set()
            for entry in root.parts(f"{kind}s"):
                name = entry.text("name")
                if name in seen:
                    raise UsageError(f"{path} defines the {kind} {name!r} twice")
                seen.add(name)
                merged.setdefault(name, entry.part(kind)._replace(title=f"the {kind} {name!r} in {path}"))


def in_cluster() -> Context | None:
    """Return the service account of the pod that this runs in, if it does."""
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    token, authority, namespace = (os.path.join(_SERVICE_ACCOUNT, name) for name in ("token", "ca.crt", "namespace"))
    if not host or not port or not os.path.isfile(token):
        return None
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": authority if os.path.exists(authority) else "",
    }
    own = textfiles.read_text(namespace).strip() if os.path.exists(namespace) else ""
    title = "the pod's service account"
    return Context(Entry(cluster, title), Entry({"tokenFile": token}, title), os.environ.get("POD_NAMESPACE") or own)


def read_awaited(path: str, what: str) -> bytes:
    """Read a file that a cluster writes as it is set up. Raises NotYet until it is there, or else UsageError."""
    if _is_missing(path):
        raise NotYet(f"{what} {path} does not exist")
    content = textfiles.read_bytes(path)
    if not content.strip():
        raise NotYet(f"{what} {path} is empty")
    return content


def _is_missing(path: str) -> bool:
    """Not os.path.exists, which also says no to a file in a folder that we may not enter."""
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def _paths(explicit: str | None) -> list[str]:
    listed = [explicit] if explicit else os.environ.get("KUBECONFIG", "").split(os.pathsep)
    return list(dict.fromkeys(filter(None, listed))) or [os.path.expanduser("~/.kube/config")]


# The files are read anew for each request, since a cluster that is being set up rewrites them.
_parsed = functools.lru_cache(maxsize=16)(documents.parse)

"""The objects that a manifest, or a folder of them, names."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple

from ... import textfiles
from ...errors import UsageError
from ...formats import documents
from ...formats.documents import at, text_at
from . import parameters

_SUFFIXES = (".yaml", ".yml", ".json")


class Reference(NamedTuple):
    api_version: str
    kind: str
    name: str
    namespace: str


def read(path: str) -> list[Reference]:
    """Read what `kubectl apply -f` would, so not the folders within a folder. Raises UsageError."""
    references: list[Reference] = []
    for file in _files(path):
        for number, document in enumerate(documents.parse(textfiles.read_text(file), file), 1):
            references += _references(document, f"document {number} of {file}")
    if not references:
        raise UsageError(f"{path} names no Kubernetes object")
    return list(dict.fromkeys(references))


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        files = [os.path.join(path, name) for name in sorted(os.listdir(path)) if name.endswith(_SUFFIXES)]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return [file for file in files if not os.path.isdir(file)]


def _references(document: object, where: str, implied: tuple[str, str] = ("", "")) -> Iterator[Reference]:
    api_version, kind = text_at(document, "apiVersion") or implied[0], text_at(document, "kind") or implied[1]
    if not api_version or not kind:
        raise UsageError(f"{where} is not a Kubernetes object: it needs apiVersion and kind")
    if isinstance(document, dict) and kind.endswith("List") and "items" in document:
        if not isinstance(document["items"] or [], list):
            raise UsageError(f"items of {where} must be a list")
        for number, item in enumerate(document["items"] or [], 1):
            yield from _references(item, f"item {number} of {where}", (api_version, re.sub("List$", "", kind)))
        return
    name, namespace = at(document, "metadata.name"), at(document, "metadata.namespace")
    if name is None:
        generated = at(document, "metadata.generateName")
        raise UsageError(f"{where} has no metadata.name" + ("; wait for it with a selector" if generated else ""))
    if not isinstance(name, str) or not isinstance(namespace, (str, type(None))):
        raise UsageError(f"the name and the namespace in {where} must be text; quote them")
    parameters.check_name(name, where)
    if namespace:
        parameters.check_namespace(namespace, where)
    yield Reference(api_version, kind, name, namespace or "")

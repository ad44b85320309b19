"""Read a file of documents, and pick values out of data whose shape nobody has promised."""

from __future__ import annotations

from typing import Any, Dict

Data = Dict[str, Any]


def parse(text: str, name: str) -> list[Any]:
    """Return the documents that are not empty. Raises UsageError."""
    from .yaml import text as yaml_text

    return yaml_text.load_documents(text, name)


def at(data: Any, path: str) -> Any:
    """Return the value at a dotted path, or None."""
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def text_at(data: Any, path: str) -> str:
    value = at(data, path)
    return value if isinstance(value, str) else ""


def number_at(data: Any, path: str, default: int = 0) -> int:
    value = at(data, path)
    # Some operators write a generation as text.
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
        return int(value)
    return value if type(value) is int else default


def map_at(data: Any, path: str) -> Data:
    value = at(data, path)
    return value if isinstance(value, dict) else {}


def maps_at(data: Any, path: str) -> list[Data]:
    value = at(data, path)
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def texts_at(data: Any, path: str) -> list[str]:
    value = at(data, path)
    return [entry for entry in value if isinstance(entry, str)] if isinstance(value, list) else []

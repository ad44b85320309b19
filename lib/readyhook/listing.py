"""Shorten a list for a message, and say how much was left out."""

from __future__ import annotations

from typing import Iterable


def and_more(count: int) -> str:
    return f"and {count} more"


def first_of(items: Iterable[str], most: int) -> list[str]:
    """Return at most that many items, and then one that counts the rest."""
    every = list(items)
    return every if len(every) <= most else [*every[:most], and_more(len(every) - most)]


def listed(names: Iterable[str], most: int) -> str:
    """Return "a", "a and b", "a, b and c" or "a, b, c and 2 more"."""
    every = list(names)
    if len(every) > most:
        return f"{', '.join(every[:most])} {and_more(len(every) - most)}"
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))

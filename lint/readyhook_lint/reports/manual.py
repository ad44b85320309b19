"""What `--explain` and `--list-rules` print. An explanation is also the rule's entry in the reference."""

from __future__ import annotations

import textwrap

from .. import rules
from ..findings import Rule
from ..project import kinds

_LANGUAGES = {"yaml": "yaml", "python": "python"}


def explanation(rule: Rule) -> str:
    fence = f'```{_LANGUAGES.get(kinds.by_name(rule.example), "text")} title="{rule.example}"'
    prose = [f"{rule.summary}.", *rule.why.split("\n")]
    paragraphs = [textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False) for text in prose]
    examples = ["Before:", f"{fence}\n{rule.before}```", "After:", f"{fence}\n{rule.after}```"]
    return "\n\n".join([f"## {rule.name}", *paragraphs, *examples])


def listing() -> str:
    return "\n".join(f"{rule.name:23}{rule.summary}" for rule in map(rules.get, rules.BY_NAME))

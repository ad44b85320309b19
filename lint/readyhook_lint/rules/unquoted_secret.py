"""The `unquoted-secret` rule."""

from __future__ import annotations

import re
from typing import Iterator

from readyhook import redaction
from readyhook.errors import Malformed
from readyhook.formats.env import readers as env_readers

from .. import patterns
from ..findings import Fault, Rule
from ..project import env_files, kinds, roles
from ..project.source import Source
from ..syntax import jinja, yaml_nodes
from . import values

_LOSES_DOLLAR = "Compose takes a `$` in `{}` for a variable"
# Any other filter may escape or encode the value, and a call may make one that is safe.
_AS_IT_IS = patterns.lazy(
    r"""\{\{-?\s*([\w.\[\]'"]+)\s*(?:\|\s*(?:trim|string|mandatory|d(?:efault)?\([^()]*\))\s*)*-?\}\}"""
)
# The core also masks settings such as `auth_url`; and tokens, keys and "secrets", which a machine makes without a `$`.
_IS_A_PASSWORD = patterns.lazy(r"(?i)(?:pass|passw(?:or)?d|passphrase|pwd?)\W*$")
_ENTRY = patterns.lazy(r"(?m)^(?:export +)?\w+ *=.*\{\{")
_RENDERS = patterns.lazy(r"\bdeploy\.(?:env_file|compose_file|files)\b|\brender_(?:env|compose|files)\(")
_NOT_EXACT = patterns.lazy(r"\bexact(?:: *|=)(?:[Ff]alse|no)\b")
# In the variable's definition.
_MADE_OR_ESCAPED = patterns.lazy(
    r"""lookup\(\s*["'][\w.]*(?:password|random_\w+)["']|\| *(?:regex_)?replace|\| *(?:hash|to_uuid|b64encode)"""
)
_LINE_ONWARD = patterns.lazy(r"([ -]*).*(?:\n\1 +.*){0,8}")
_SAID_TO_BE_MADE = patterns.lazy(r"(?i)openssl rand|pwgen|token_(?:hex|urlsafe)|uuidgen|\bgenerated\b")


def check(source: Source) -> Iterator[Fault]:
    if not source.is_template or not any(_is_a_password(use[1]) for use in _AS_IT_IS.finditer(source.text)):
        return
    spans, message = _unprotected(source)
    for use in (use for span in spans for use in _AS_IT_IS.finditer(source.text, *span)):
        if _is_a_password(use[1]) and not _is_safe(use[1], source):
            if _is_rendered_exactly(source):
                return
            yield Fault(use.start(), message.format(use[1].rpartition(".")[2]))


def _is_a_password(variable: str) -> bool:
    return bool(_IS_A_PASSWORD.search(variable)) and redaction.looks_secret(variable)


def _unprotected(source: Source) -> tuple[list[tuple[int, int]], str]:
    """The stretches in which its reader would change a password, and the message for one."""
    if source.compose_documents:
        nodes = [node for root in source.compose_documents for _, node in values.compose_variables(root)]
        return [(node.start, node.end) for node in nodes], f"{_LOSES_DOLLAR}; use readyhook.deploy.compose_quote"
    has_entries = _ENTRY.search(source.text)
    names = [kinds.rendered_name(source.name), *roles.destinations(source)] if has_entries else []
    is_env = any(kinds.by_name(name.rpartition("/")[2]) == "env" for name in names)
    return _unprotected_values(source) if is_env else [], f"{_LOSES_DOLLAR}; use readyhook.deploy.env_quote"


def _is_safe(variable: str, source: Source, depth: int = 2) -> bool:
    """Whether a program makes the value, or the project has escaped it where it is defined."""
    name = re.findall(r"\w+", variable)[-1]
    if _is_kept_in_a_file(name, source):
        return True
    return any(
        _MADE_OR_ESCAPED.search(value)
        or _SAID_TO_BE_MADE.search(comments + value)
        or (depth and (other := _AS_IT_IS.search(value)) and _is_safe(other[1], source, depth - 1))
        for _, text in source.project.texts_with(name, source.path)
        for comments, value in _definitions(name, text)
    )


def _definitions(name: str, text: str) -> Iterator[tuple[str, str]]:
    """The comments above each, and its value with any further lines."""
    for key in re.finditer(rf"""{name}(?<!\w{name})["']?:""", text):
        start = text.rfind("\n", 0, key.start()) + 1
        lines = _LINE_ONWARD.match(text, start)
        if lines and not lines[0].lstrip().startswith("#"):
            yield "\n".join(yaml_nodes.comments_above(text, start)), text[key.end() : lines.end()]


def _is_kept_in_a_file(name: str, source: Source) -> bool:
    """Tasks keep a secret in a file of its name when they have made it, so that the next run finds the same."""
    file = re.compile(rf"""(?m)/{name}(?:["',]|$)""")
    return any("/tasks/" in path and file.search(text) for path, text in source.project.texts_with(name, source.path))


def _is_rendered_exactly(source: Source) -> bool:
    """Whether a task file that names the template also has Readyhook quote the values."""
    texts = (text for _, text in source.project.texts_with(source.name, source.path))
    return any(_RENDERS.search(text) and not _NOT_EXACT.search(text) for text in texts)


def _unprotected_values(source: Source) -> list[tuple[int, int]]:
    if env_files.readers(source) != {"compose"}:
        return []
    try:
        entries = list(env_readers.READERS["compose"].scan(jinja.blank(source.text), lenient=True))
    except Malformed:
        return []
    return [entry.match.span("value") for entry in entries if (entry.match["value"] or "'")[0] != "'"]


_SERVICE = "services:\n  db:\n    image: postgres\n    environment:\n      POSTGRES_PASSWORD: "
RULE = Rule(
    name="unquoted-secret",
    summary="A template puts a secret into a compose file or its env file, where a `$` would be lost",
    why="Compose reads `pa$word` as `pa`, so the service starts with a password that nobody knows. It finds a variable "
    "that is named like a password, in the variables, labels and build arguments of a compose "
    "template, and outside single quotes in the template of an env file that Compose reads, going by its name or by "
    "the `dest` of its task. Other YAML and units are not checked: too often a program makes their passwords. "
    "A value that goes "
    "through a filter which may escape it is left alone, as is one that a program makes: by a lookup, or going by a "
    "comment, by a file in which tasks keep it, or by a name such as `client_secret` or `api_token`. A template "
    "that Readyhook renders needs no filter. Outside Ansible, use `replace('$', '$$')`.",
    example="templates/compose.yaml.j2",
    before=_SERVICE + "{{ db_password }}\n",
    after=_SERVICE + "{{ db_password | readyhook.deploy.compose_quote }}\n",
    check=check,
)

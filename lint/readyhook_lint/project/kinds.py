"""What language a file is in, by its name, its first line or its content."""

from __future__ import annotations

import re

from .. import patterns
from ..syntax import compose, shell

TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".in", ".erb", ".gotmpl")
_OUTER_SUFFIXES = (*TEMPLATE_SUFFIXES, ".sample", ".example", ".dist")
_BY_SUFFIX = {".yml": "yaml", ".yaml": "yaml", ".py": "python", ".sh": "shell", ".bash": "shell", ".env": "env"}
# Prose, other languages and binary formats. Any other name may hide a template or a hook, so it is read.
_NEVER_READ = frozenset(
    """.md .mdx .markdown .rst .adoc .html .htm .po .pot .mo .tex .1 .5 .8 .log .diff .patch .orig .rej .save .lock .sum
    .c .h .cc .cpp .cs .go .java .js .jsx .mjs .ts .tsx .vue .php .pl .proto .rb .rs .s .sql .css .scss .map .xml .csv
    .png .jpg .jpeg .gif .ico .svg .webp .pdf .ttf .otf .eot .woff .woff2 .mp4 .pem .crt .gpg .asc
    .gz .tgz .bz2 .xz .zst .zip .tar .jar .whl .deb .rpm .iso .img .qcow2 .charm .pyc .so .o .a""".split()  # noqa: SIM905
)
_SHEBANG = patterns.lazy(rf"#![^\n]*?\b(?:(python|pypy)[\d.]*|{'|'.join(shell.SHELLS)})\b")
_IMPORT = patterns.lazy(r"^(?:import [\w.]+(?: as \w+|(?:, ?[\w.]+)*)$|from [\w.]+ import )", re.MULTILINE)
_TASK_LIST = patterns.lazy(r"(?:[ \t]*(?:#.*|---.*)?\n)* *- +[\w.]+:(?!\S)")


def is_worth_reading(name: str) -> bool:
    return name[name.rfind(".") :].lower() not in _NEVER_READ


def rendered_name(name: str) -> str:
    """The name without a template's or a sample's suffix."""
    while name.lower().endswith(_OUTER_SUFFIXES):
        name = name.rpartition(".")[0]
    return name


def by_name(name: str) -> str:
    """The kind that the name promises, or ""."""
    name = rendered_name(name).lower()
    return _BY_SUFFIX.get(name[name.rfind(".") :], "env" if name.startswith(".env.") else "")


def by_content(name: str, text: str) -> str:
    if text.startswith("#!"):
        interpreter = _SHEBANG.match(text)
        if interpreter:
            return "python" if interpreter[1] else "shell"
        if "ansible-playbook" not in text[:100]:
            return ""
    if compose.OPENING.match(text) and compose.SERVICES.search(text):
        return "yaml"
    if "." in rendered_name(name).lstrip("."):
        return ""
    return "yaml" if looks_like_tasks(text) else "python" if _IMPORT.search(text) else ""


def looks_like_tasks(text: str) -> bool:
    return _TASK_LIST.match(text) is not None

"""The `cni-config` rule."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Iterator

from readyhook.errors import Malformed
from readyhook.formats.cni import config as cni
from readyhook.formats.values import Where

from .. import patterns
from ..findings import Fault, Rule
from ..project import kinds
from ..project.source import Source
from ..syntax import jinja, yaml_nodes
from ..syntax.snippets import Snippet

# What an installer replaces before a runtime sees it.
_PLACEHOLDER = patterns.lazy(rf"{jinja.UNKNOWN}|__\w+__|\$[{{(A-Z]|%\w+%|<[\w -]+>|@\w+@")
# How a config that does not parse shows that it is meant as one.
_OPENING = patterns.lazy(r'\s*\{[^\[{]*"cniVersion"')
_BARE_TAG = patterns.lazy(rf'"(?:[^"\\\n]|\\.)*"|({jinja.UNKNOWN}+)')


def check(source: Source) -> Iterator[Fault]:
    name = kinds.rendered_name(source.name)
    if source.kind != "yaml":
        if name.endswith(cni.EXTENSIONS):
            is_config = name.endswith(".conflist") or (name.endswith(".conf") and '"cniVersion"' in source.text)
            # Any other name is likely to change when the file is installed.
            is_final = name[0].isdigit() or (name.endswith(".conflist") and not source.is_template)
            yield from _faults(Snippet(source.text), name if is_final else None, is_config)
    else:
        file = Snippet(source.text)
        for root in source.documents:
            for value in root.get("data").values if root.get("kind").text == "ConfigMap" else ():
                if "cniVersion" in value.text:
                    yield from _faults(Snippet(value.text, file, value.start), None, is_config=False)
        for task in source.tasks:
            content, path = task.argument("content"), task.arguments.get("dest") or task.arguments.get("path", "")
            if "cniVersion" in content.text and path.endswith(cni.EXTENSIONS) and "cni" in path + task.module:
                yield from _faults(Snippet(content.text, file, content.start), path.rpartition("/")[2], is_config=True)


def _faults(code: Snippet, file_name: str | None, is_config: bool) -> Iterator[Fault]:
    """Unless its place shows that it `is_config`, the content must."""
    text = _BARE_TAG.sub(lambda found: f'"{found[1][2:]}"' if found[1] else found[0], jinja.blank(code.text))
    try:
        config = cni.parse(text, "it")
    except Malformed as error:
        if (is_config or _OPENING.match(text)) and not jinja.is_templated(code.text) and not _PLACEHOLDER.search(text):
            offset = sum(len(each) + 1 for each in text.split("\n")[: max(error.line - 1, 0)])
            # The finding has the line in the file, which need not be the line in the config.
            cause = str(error).replace(f" at line {error.line}", "")
            yield Fault(code.locate(offset - 1, "\n") + 1 if offset else code.start, f"a runtime rejects this: {cause}")
        return
    keys = config.keys() if isinstance(config, dict) else set()
    # The settings of a daemon such as Multus name a version too.
    if not is_config and not ("cniVersion" in keys and keys & {"name", "type", "plugins", "ipam"}):
        return
    has_branches = re.search(r"(?m)\{%|^\s*\{\{", code.text) or (code.outer and "{%" in code.outer.text)
    for problem in cni.problems(config, file_name):
        value = _value_at(config, problem.where)
        is_unknown = isinstance(value, str) and _PLACEHOLDER.search(value)
        if problem.fatal and not is_unknown and not (has_branches and isinstance(value, (dict, list))):
            yield Fault(_offset(code, text, problem.where), f"a runtime rejects this config: {problem.message}")


def _value_at(config: Any, where: Where) -> Any:
    for step in where:
        with contextlib.suppress(LookupError, TypeError):
            config = config[step]
    return config


def _offset(code: Snippet, text: str, where: Where) -> int:
    """Where a key or an entry is, or else the nearest one around it. JSON is YAML, whose parser gives offsets."""
    found = len(text) - len(text.lstrip())
    with contextlib.suppress(Malformed, LookupError):
        node = yaml_nodes.parse(text.replace("\t", " "))[0]
        for step in where:
            key, node = (node.items[step],) * 2 if isinstance(step, int) else node.pairs[step]
            found = key.start
    return code.locate(found, text[found])


RULE = Rule(
    name="cni-config",
    summary="A CNI config would be rejected by its runtime or its plugin",
    why="A runtime uses the first file of its folder even if it is broken, and then no pod on the node gets a network. "
    "The checks are those of `render_cni`: valid JSON, a plugin list only in a `.conflist`, a name, a known version, a "
    "`type` for each plugin, and the types and subnets that the reference plugins accept. Files, templates, ConfigMaps "
    "and `copy` tasks are read; a value that a template or an installer fills in is taken on trust.",
    example="10-pods.conflist",
    before='{\n  "cniVersion": "1.0.0",\n  "name": "pods",\n  "plugins": [{"type": "bridge", "mtu": "1450"}]\n}\n',
    after='{\n  "cniVersion": "1.0.0",\n  "name": "pods",\n  "plugins": [{"type": "bridge", "mtu": 1450}]\n}\n',
    check=check,
)

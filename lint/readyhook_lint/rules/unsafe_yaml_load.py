"""The `unsafe-yaml-load` rule."""

from __future__ import annotations

import ast
import re
from typing import Iterator

from readyhook.errors import Malformed

from .. import patterns
from ..findings import Fault, Fix, Rule
from ..project import yaml_tags
from ..project.source import Edit, Source
from ..syntax import python
from ..syntax.python import Module, Site
from ..syntax.shell import Command
from ..syntax.snippets import Snippet

_PACKAGE = r"(?:o?yaml|ruamel[._]yaml|[\w.]*\._?vendor\.yaml)(?:\.(?:loader|cyaml|main))?"
_FUNCTION = patterns.lazy(rf"{_PACKAGE}\.(unsafe_|full_)?(load(?:_all)?)")
_LOADER = patterns.lazy(rf"{_PACKAGE}\.C?(?:Unsafe|Full|Danger)?Loader")
_RUAMEL = patterns.lazy(r"ruamel[._]yaml(?:\.main)?\.YAML|YAML")
# Under whatever name it is called, the function is spelled out somewhere. `safe_load` and `download` are not it,
# and nor is prose: where code calls or binds it, only these keywords can follow.
_NEEDED_WORD = patterns.lazy(
    r"load(?:(?<!\wload)|(?<=full_load)|(?<=unsafe_load))(?:_all)?\b(?! +(?!(?:as|if|else|or|and|for|async)\b)[a-z])"
)
_UNSAFE_TYPE = patterns.lazy(r"""unsafe\\*["']""")  # in a shell word the quote may be escaped
_WAIVED = patterns.lazy(r"(?m)#[ \t]*(?:nosec\b(?![: \t]*B(?!506)\d+[ \t]*$)|noqa:[\w, \t]*\bS506\b)")
_RUNNERS = ("docker", "docker-compose", "podman", "nerdctl", "chroot", "nsenter", "xargs", "pipenv", "poetry", "uv")
_INTERPRETER = patterns.lazy(r"(?:\S*/)?(?:python|pypy)[\d.]*")
_RISK = "safe_load rejects Python's own tags, such as the !!python/tuple that yaml.dump writes"


def check(source: Source) -> Iterator[Fault]:
    if not _NEEDED_WORD.search(source.text) and not _UNSAFE_TYPE.search(source.text):
        return
    if source.kind == "python":
        yield from _faults(source.python)
        return
    lowered = source.text.lower()
    for command, task in source.commands("yaml") if "python" in lowered or "pypy" in lowered else ():
        code = _python_code(command)
        if code:
            try:
                module = Module(_dedented(code.text))
            except Malformed:
                continue  # the shell has yet to expand something in it
            inner = Snippet(module.text, code.outer, code.start)
            for fault in _faults(module):
                yield _embedded(fault, inner, source.text)._replace(span=task.span if task else None)


def _python_code(command: Command) -> Snippet | None:
    """The code given to Python, also through a program that runs it in a container or an environment."""
    if re.search(r"(?i)python|pypy", command.program):
        return command.inline_code()
    if command.program not in _RUNNERS and command.kubectl_verb not in ("exec", "run"):
        return None
    found = [index for index, word in enumerate(command.words) if _INTERPRETER.fullmatch(word)]
    return command.inline_code(found[-1]) if found else None


def _dedented(text: str) -> str:
    return f"if 1:\n{text}" if text.lstrip("\n").startswith((" ", "\t")) else text


def _embedded(fault: Fault, code: Snippet, text: str) -> Fault:
    """Move a fault from inline code to the file. Only the call is renamed there: more would have to be quoted."""
    word = "load" if "load" in code.text[fault.offset :] else "YAML"
    offset = code.locate(code.text.find(word, fault.offset), word)
    edits = fault.fix.edits if fault.fix else ()
    if fault.fix and len(edits) == 1 and edits[0].start == edits[0].end and text.startswith("load", offset):
        return fault._replace(offset=offset, fix=fault.fix._replace(edits=(Edit(offset, offset, "safe_"),)))
    return fault._replace(offset=offset, fix=Fix.by_hand("the code is inside a shell word"))


def _faults(module: Module) -> Iterator[Fault]:
    for call, site, names in module.resolved_calls("load", "YAML"):
        function = next(filter(None, map(_FUNCTION.fullmatch, sorted(names))), None)
        fault = _load(module, call, site, function) if function else _ruamel(module, call, names)
        if fault:
            start, end = module.span(call)
            if not _WAIVED.search(module.text[start:end] + module.text[end:].partition("\n")[0]):
                yield fault._replace(span=(start, end))


def _load(module: Module, call: ast.Call, site: Site, function: re.Match[str]) -> Fault | None:
    prefix, name = function[1] or "", function[2]
    loader = None if prefix else python.argument(call, 1, "Loader")
    is_open = any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords)
    if (loader and not _is_unsafe(module, site.at(loader))) or (is_open and not loader and not prefix):
        return None
    how = f" with {python.last_name(loader) or 'this loader'}" if loader else "" if prefix else " with no loader"
    message = f"yaml.{prefix}{name}{how} can build Python objects from its input; use yaml.safe_{name}"
    fault = Fault(module.span(call)[0], message)
    if loader and not all(isinstance(meaning, str) for meaning in module.meanings(site.at(loader))):
        return fault._replace(fix=Fix.by_hand("the loader is a class of your own, to be derived from yaml.SafeLoader"))
    edits = _renaming(module, call, site, prefix, name)
    if edits is None or len(call.args) + len(call.keywords) != 1 + bool(loader):
        return fault._replace(fix=Fix.by_hand("the call is not a plain one"))
    if loader:
        removal = _without_loader(module, call)
        if not removal:
            return fault._replace(fix=Fix.by_hand("the loader cannot be taken out cleanly"))
        edits.append(removal)
    return fault._replace(fix=Fix.unsafe(edits, _RISK) if loader or prefix else Fix.safe(edits))


def _is_unsafe(module: Module, loader: Site, depth: int = 0) -> bool:
    for meaning in module.meanings(loader):
        if isinstance(meaning, str) and _LOADER.fullmatch(meaning):
            return True
        bases = meaning.bases[:3] if isinstance(meaning, ast.ClassDef) and depth < 5 else []
        if any(_is_unsafe(module, Site(base, loader.parents), depth + 1) for base in bases):
            return True
    return False


def _renaming(module: Module, call: ast.Call, site: Site, prefix: str, name: str) -> list[Edit] | None:
    start, end = module.span(call.func)
    if not all(map(_FUNCTION.fullmatch, module.names(site.at(call.func)))):
        return None
    if isinstance(call.func, ast.Attribute):
        start = end - len(prefix + name)
        return [Edit(start, start + len(prefix), "safe_")] if module.text[start:end] == prefix + name else None
    if not isinstance(call.func, ast.Name):
        return None
    local, safe = call.func.id, f"safe_{name}"
    imports = [binding.statement for binding in module.bindings(call.func, site.at(call.func).parents)[0]]
    if len(imports) != 1 or not isinstance(imports[0], ast.ImportFrom):
        return None
    rename = Edit(start, end, safe)
    if any(alias.name == safe and not alias.asname for alias in imports[0].names):
        return [rename]
    first, last = module.span(imports[0])
    entry = re.compile(rf"\b{prefix}{name}\b(?:\s+as\s+\w+)?").search(module.text, first, last)
    if not entry or re.search(rf"(?<![\w.]){safe}\b", module.text):
        return None
    uses = [each for each in module.sites(local) if isinstance(each.node, ast.Name) and each.node.id == local]
    return [Edit(*entry.span(), safe) if len(uses) == 1 else Edit(entry.end(), entry.end(), f", {safe}"), rename]


def _without_loader(module: Module, call: ast.Call) -> Edit | None:
    stream, loader = python.argument(call, 0, "stream"), python.argument(call, 1, "Loader")
    if not stream or not loader:
        return None
    start, end = module.span(stream)[1], module.span(loader)[1]
    is_clean = start < end and re.fullmatch(r"\s*,\s*(?:Loader\s*=\s*)?", module.text[start : module.span(loader)[0]])
    return Edit(start, end, "") if is_clean and "#" not in module.text[start:end] else None


def _ruamel(module: Module, call: ast.Call, names: set[str]) -> Fault | None:
    kind = python.argument(call, 0, "typ")
    if not kind or python.string(kind) != "unsafe" or not any(map(_RUAMEL.fullmatch, names)):
        return None
    start, end = module.span(kind)
    edit = Edit(start, end, module.text[start:end].replace("unsafe", "safe"))
    fix = Fix.unsafe([edit], "safe loading rejects Python's tags")
    message = 'ruamel\'s YAML(typ="unsafe") can build Python objects from its input; use typ="safe"'
    return Fault(module.span(call)[0], message, fix=fix)


RULE = Rule(
    name="unsafe-yaml-load",
    summary="YAML is loaded in a way that can build Python objects",
    why="Whoever writes the input, such as a related unit, can then run code as root. It finds `load` and `load_all` "
    "with no loader or with `Loader`, `UnsafeLoader`, `FullLoader`, their C twins and subclasses; `unsafe_load` and "
    '`full_load`; and ruamel\'s `typ="unsafe"`. Imports and aliases are followed, in Python 2 and 3, in hooks with no '
    "extension and in `python -c`. A line with `# nosec` or `# noqa: S506` is left alone, and a `load` that is "
    "only passed to a function such as `map` is not seen.\n"
    "`--fix` repairs a call with no loader, which is a TypeError on PyYAML 6 anyway. It needs `--unsafe-fixes` where "
    "`safe_load` could meet a tag that it rejects: the call names a loader, or the project adds tags, holds a "
    "`!!python/` one, or calls `yaml.dump`, which writes `!!python/tuple`.",
    example="hooks/hooks.py",
    before='import yaml\n\nservers = yaml.load(relation_get("servers"))\n',
    after='import yaml\n\nservers = yaml.safe_load(relation_get("servers"))\n',
    check=check,
    risk=yaml_tags.reason_to_keep_loader,
)

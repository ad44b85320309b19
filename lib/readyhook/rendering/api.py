"""A render gives the file's reader exactly the values that it was given, or refuses.

It touches the file only when it must. Where sameness is in doubt, as when the old file cannot be parsed, the file has
changed. Bad input raises `RenderError`, and a machine that refuses `WriteError`. Either way the file is as it was, and
the error quotes no value.

Input past a limit is refused. An existing file past one is replaced.

| What | Limit |
|---|---|
| A file, a template or its result | 16 MiB |
| Nesting | 100 levels |
| Values in YAML or JSON, with aliases expanded | 1,000,000 |
| Variables in an env file | 200,000 |
| Values and texts in a template's result | 500,000 |
| A file that a diff shows | 256 KiB and 5,000 lines |
| A run of `validate` | 120 s |
| The wait for another writer | 300 s |
"""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, Mapping, Sequence, Union

from .. import stand_in
from ..errors import RenderError, did_you_mean
from ..files import given_paths
from ..files.destination import Destination
from ..files.local_file import LocalFile
from ..formats import table
from ..formats.content import Content
from . import engine
from .change import Change, Changes
from .options import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .options import Shared

    Where = Union[str, os.PathLike[str], Destination, given_paths.ContainerPath]


def render_env(
    path: Where,
    variables: Mapping[str, Any] | str,
    *,
    readers: str | Sequence[str] = "compose",
    merge: bool = False,
    unset: str | Sequence[str] = (),
    exact: bool = True,
    **options: Unpack[Shared],
) -> Change:
    """Write an env file from a map of variables, or from env-file text.

    ```python
    render_env("/etc/app/app.env", {"LOG_DIR": "/var/log"}, readers=["compose", "shell"], restarts="app")
    ```
    """
    return _render("env", path, variables, options, readers=readers, merge=merge, unset=unset, exact=exact)


def render_compose(
    path: Where,
    definition: Mapping[str, Any] | str,
    *,
    interpolate: bool = False,
    keep_version: bool = False,
    exact: bool = True,
    **options: Unpack[Shared],
) -> Change:
    """Write a compose file from a map, or from Compose text.

    ```python
    render_compose("/etc/app/compose.yaml", {"services": {"web": {"image": "nginx"}}})
    ```
    """
    return _render(
        "compose", path, definition, options, interpolate=interpolate, keep_version=keep_version, exact=exact
    )


def render_cni(
    path: Where, config: Mapping[str, Any] | str, *, exact: bool = True, **options: Unpack[Shared]
) -> Change:
    """Write a CNI config from a map, or from JSON text.

    ```python
    render_cni("/etc/cni/net.d/10-net.conflist", {"cniVersion": "1.0.0", "name": "net", "plugins": [...]})
    ```
    """
    return _render("cni", path, config, options, exact=exact)


def render_yaml(
    path: Where,
    data: object,
    *,
    merge: bool = False,
    unset: str | Sequence[str] = (),
    append: bool = False,
    exact: bool = True,
    **options: Unpack[Shared],
) -> Change:
    """Write a YAML file from data, or from YAML text.

    ```python
    render_yaml("/etc/prometheus/prometheus.yml", {"global": {"scrape_interval": "30s"}}, merge=True)
    ```
    """
    return _render("yaml", path, data, options, merge=merge, unset=unset, append=append, exact=exact)


def render_json(
    path: Where,
    data: object,
    *,
    merge: bool = False,
    unset: str | Sequence[str] = (),
    append: bool = False,
    exact: bool = True,
    **options: Unpack[Shared],
) -> Change:
    """Write a JSON file from data, or from JSON text.

    ```python
    render_json("/etc/docker/daemon.json", {"log-opts": {"max-file": "5"}}, merge=True, restarts="docker")
    ```
    """
    return _render("json", path, data, options, merge=merge, unset=unset, append=append, exact=exact)


def render_unit(path: Where, data: Mapping[str, Any] | str, *, exact: bool = True, **options: Unpack[Shared]) -> Change:
    """Write a systemd unit or drop-in from a map of sections, or from text.

    ```python
    render_unit("/etc/systemd/system/app.service.d/env.conf", {"Service": {"Environment": {"MOTD": "100% up"}}})
    ```
    """
    return _render("unit", path, data, options, exact=exact)


def render_file(path: Where, content: str | bytes, **options: Unpack[Shared]) -> Change:
    """Write text or bytes to a file of any other format.

    ```python
    render_file("/etc/haproxy/haproxy.cfg", template("haproxy.cfg.j2", context), restarts="haproxy")
    ```
    """
    return _render("file", path, content, options)


def remove(path: Where, **options: Unpack[Shared]) -> Change:
    """Remove a file if it is there. Of a link, it is the link that goes."""
    return _apply(_destination(path, follow=False), Content("", None, {}), options)


def render_files(
    files: Sequence[Mapping[str, Any]], *, prune: str | os.PathLike[str] | Sequence[str] = (), **defaults: Any
) -> Changes:
    """Write several files, of which each is checked, staged and validated before the first is written.

        sites = [{"path": f"/etc/nginx/conf.d/{name}.conf", "content": text} for name, text in texts.items()]
        render_files(sites, prune="/etc/nginx/conf.d/*.conf", restarts="nginx")

    An entry has `path`, a `kind` (`file` by default) and that kind's options. Its content is `content`, the template
    `src` with its `context`, or data as `variables`, `definition`, `config` or `data`. `state="absent"` removes it.
    Other arguments are defaults for the entries. `readyhook files` and the module `files` take the same list.

    - A validator sees the other files as they were. If it needs a new neighbour, write that in an earlier call.
    - The files are replaced one by one. If the machine refuses one, those before it stay, with their restarts due.
    - A file may be in the list twice only if both entries merge, and neither undoes the other.
    - `prune` takes absolute patterns, with wildcards only in the last part. What matches and is not in the list is
      removed last. That makes the call's `restarts` due or, without those, the ones of the files in its folder.
    - `prune` leaves backups and links to listed files. A hidden file matches only a pattern that starts with a dot.
    """
    changes = render_quietly(files, prune, defaults)
    _warn([warning for change in changes for warning in change.warnings])
    return changes


def render_quietly(files: object, prune: object, defaults: Mapping[str, Any]) -> Changes:
    """`render_files`, for a front end that shows the warnings itself."""
    from . import entries, many

    if not isinstance(files, (list, tuple)):
        raise RenderError("files must be a list with a map of options for each file")
    taken = {kind: entries.option_names(kind, ("context", "undefined")) for kind in table.FORMATS}
    defaults = {name: value for name, value in defaults.items() if value is not None}
    known = {"kind"}.union(*taken.values())
    _refuse_unknown(defaults, known)

    def planned(entry: object) -> engine.Render:
        kind, given = entries.with_defaults(entry, defaults, taken)
        for name in known.intersection(given) - taken[kind]:
            raise RenderError(f"{name} does not apply to the kind {kind}")
        _refuse_unknown(given, taken[kind])
        option, form = entries.source_option(kind, given), table.load(kind)
        source = None if option is None else given.get(option, {})
        if option == "src":
            source = template(given["src"], given.get("context"), undefined=given.get("undefined", "error"))
        destination = _destination(given.get("path", given.get("dest")))
        content = form(destination.name, source, form.OPTIONS.among(given))
        return engine.Render(destination, content, Options.of(Options.among(given)))

    listed, shared = [functools.partial(planned, entry) for entry in files], Options.of(Options.among(defaults))
    return Changes(change for _, change in many.apply(listed, many.checked_patterns(prune), shared))


def template(
    path: str | os.PathLike[str],
    context: Mapping[str, Any] | None = None,
    *,
    undefined: str = "error",
    trim_blocks: bool = False,
    lstrip_blocks: bool = False,
    keep_trailing_newline: bool = True,
) -> str:
    r"""Return the text of a Jinja2 template, for any of the renders.

        render_env("/etc/app/db.env", "# Managed\n" + template("db.env.j2", {"password": password}))

    Includes are found beside the file. One `RenderError` names every undefined variable with its line. With
    `undefined="empty"` they are empty and false instead. The three options for whitespace are Jinja's.

    The result is a subclass of `str` that knows where its values stand, and `+` keeps that. An f-string, `join` or
    `strip` makes a plain copy. A render refuses such a copy of the last 16 results if it has a line that needs quoting.
    A template with `autoescape` is refused too. A YAML dumper and a charm's stored state need `str(text)`.
    """
    from .templates import plain

    if not isinstance(path, (str, os.PathLike)) or not isinstance(context, (Mapping, type(None))):
        raise RenderError("template takes the path of a file, and a map of variables")
    spacing = {"trim_blocks": trim_blocks, "lstrip_blocks": lstrip_blocks}
    return plain.render(
        os.fspath(path), context or {}, undefined, **spacing, keep_trailing_newline=keep_trailing_newline
    )


def _refuse_unknown(given: Mapping[str, Any], known: set[str]) -> None:
    for name in given.keys() - known:
        raise RenderError(f"unknown option {name}{did_you_mean(str(name), known)}")


def _destination(path: object, follow: bool = True) -> Destination:
    local = stand_in.current.file if stand_in.current else LocalFile
    return given_paths.as_destination(path) or local(path, follow=follow)


def _render(kind: str, path: Where, source: object, options: Mapping[str, Any], **own: object) -> Change:
    destination = _destination(path)
    # To a format, None means that the file must go.
    if source is None:
        raise RenderError("the content is None; to remove a file, call remove")
    return _apply(destination, table.load(kind)(destination.name, source, own), options)


def _apply(destination: Destination, content: Content, options: Mapping[str, Any]) -> Change:
    change = engine.Render(destination, content, Options.of(options)).commit()
    _warn(change.warnings)
    return change


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        import logging

        logging.getLogger("readyhook").warning("%s", warning)

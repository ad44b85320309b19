"""The public render functions.

All take these options, and raise RenderError for bad input or WriteError if the machine refuses; either way the file
is as it was.

    mode, owner, group  by default those of the existing file; a new one follows the umask, or is 0600 for a secret
    restarts            a name or a list of names, which become due when the meaning changes
    compare             "meaning", or "bytes" to rewrite a file that is only spelled differently
    dry_run             report what would happen, and touch nothing
    validate            a command that must accept the staged file, which `%s` stands for
    backup              keep a copy of the old file
    secrets             keys or values that the diff must mask, besides those that look secret
    state_dir           where due restarts are kept

In the result of `template`, each value is quoted as the file's reader needs it, or refused, unless `exact=False`.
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
    """Write an env file from which each reader gets exactly these variables, or this env-file text.

        render_env("/etc/app/app.env", {"LOG_DIR": "/var/log"}, readers=["compose", "shell"], restarts="app")

    The readers are `compose`, `docker`, `shell`, `systemd` and `dotenv`. With `merge`, the file keeps its comments
    and its other variables, except those in `unset`.
    """
    return _render(
        "env", path, variables, {"readers": readers, "merge": merge, "unset": unset, "exact": exact}, options
    )


def render_compose(
    path: Where,
    definition: Mapping[str, Any] | str,
    *,
    interpolate: bool = False,
    keep_version: bool = False,
    exact: bool = True,
    **options: Unpack[Shared],
) -> Change:
    """Write a compose file from data, or from Compose text, whose comments, anchors and tags are kept.

        render_compose("/etc/app/compose.yaml", {"services": {"web": {"image": "nginx"}}})

    Strings in data are literal unless `interpolate`. The obsolete `version` is dropped unless `keep_version`.
    """
    own = {"interpolate": interpolate, "keep_version": keep_version, "exact": exact}
    return _render("compose", path, definition, own, options)


def render_cni(
    path: Where, config: Mapping[str, Any] | str, *, exact: bool = True, **options: Unpack[Shared]
) -> Change:
    """Write a CNI config from data or JSON text, and warn if runtimes would pick another file of its directory.

    render_cni("/etc/cni/net.d/10-net.conflist", {"cniVersion": "1.0.0", "name": "net", "plugins": [...]})
    """
    return _render("cni", path, config, {"exact": exact}, options)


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
    """Write a YAML file from data, or from YAML text. It has changed if YAML 1.1 or 1.2 would read it otherwise.

        render_yaml("/etc/prometheus/prometheus.yml", {"global": {"scrape_interval": "30s"}}, merge=True)

    With `merge`, nested keys are set and the rest of the file stays, with its comments. Then `unset` takes out paths
    such as `global.labels`, and with `append` a list keeps its items and gains those that it lacks.
    """
    return _render("yaml", path, data, {"merge": merge, "unset": unset, "append": append, "exact": exact}, options)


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
    """Write a JSON file from data, or from JSON text. The order of keys and the layout make no change.

        render_json("/etc/docker/daemon.json", {"log-opts": {"max-file": "5"}}, merge=True, restarts="docker")

    With `merge`, nested keys are set and the file's others stay; `unset` and `append` are as for `render_yaml`.
    """
    return _render("json", path, data, {"merge": merge, "unset": unset, "append": append, "exact": exact}, options)


def render_unit(path: Where, data: Mapping[str, Any] | str, *, exact: bool = True, **options: Unpack[Shared]) -> Change:
    """Write a systemd unit or drop-in from a map of sections, or from text. Comments and layout make no change.

        render_unit("/etc/systemd/system/app.service.d/env.conf", {"Service": {"Environment": {"MOTD": "100% up"}}})

    A list repeats its key. The values of an `Environment` map arrive as they are; other values are systemd's syntax.
    """
    return _render("unit", path, data, {"exact": exact}, options)


def render_file(path: Where, content: str | bytes, **options: Unpack[Shared]) -> Change:
    """Write text as UTF-8, or bytes. Any difference is a change.

    render_file("/etc/haproxy/haproxy.cfg", template("haproxy.cfg.j2", context), restarts="haproxy")
    """
    return _render("file", path, content, {}, options)


def remove(path: Where, **options: Unpack[Shared]) -> Change:
    """Remove a file if it is there. Of a link, it is the link that goes."""
    return _apply(_destination(path, follow=False), Content("", None, {}), options)


def render_files(
    files: Sequence[Mapping[str, Any]], *, prune: str | os.PathLike[str] | Sequence[str] = (), **defaults: Any
) -> Changes:
    """Write several files, of which each is checked, staged and validated before the first is written.

        render_files([{"path": f"/etc/nginx/conf.d/{name}.conf", "content": text} for name, text in sites.items()],
                     prune="/etc/nginx/conf.d/*.conf", restarts="nginx")

    An entry has `path`, `kind`, the options of that kind, and its content: as `content`, as the template `src` with
    its `context`, or as `variables`, `definition`, `config` or `data`. `state="absent"` removes it. Other arguments are
    defaults for the entries. A file that matches a pattern of `prune` and is not in the list is removed.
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
    _refuse_unknown(defaults, {"kind"}.union(*taken.values()))

    def planned(entry: object) -> engine.Render:
        kind, given = entries.with_defaults(entry, defaults, taken)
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
    """Return the text of a Jinja2 template. Raises RenderError, which names each undefined variable and its line.

        template("templates/haproxy.cfg.j2", {"port": 80})

    Includes are found beside the file, the last newline is kept, and `env_quote` and `compose_quote` are filters.
    With `undefined="empty"`, an undefined variable is empty and false, as it is by Jinja's default.
    The three options for whitespace are Jinja's.
    """
    from .templates import plain

    if not isinstance(path, (str, os.PathLike)) or not isinstance(context, (Mapping, type(None))):
        raise RenderError("template takes the path of a file, and a map of variables")
    spacing = {
        "trim_blocks": trim_blocks,
        "lstrip_blocks": lstrip_blocks,
        "keep_trailing_newline": keep_trailing_newline,
    }
    return plain.render(os.fspath(path), context or {}, undefined, **spacing)


def _refuse_unknown(given: Mapping[str, Any], known: set[str]) -> None:
    for name in given.keys() - known:
        raise RenderError(f"unknown option {name}{did_you_mean(str(name), known)}")


def _destination(path: object, follow: bool = True) -> Destination:
    local = stand_in.current.file if stand_in.current else LocalFile
    return given_paths.as_destination(path) or local(path, follow=follow)


def _render(kind: str, path: Where, source: object, own: Mapping[str, object], options: Mapping[str, Any]) -> Change:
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

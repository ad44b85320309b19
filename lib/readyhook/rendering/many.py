"""Write many files together: each is planned and staged before the first is committed."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import re
from typing import Callable, Iterator, Sequence

from .. import stand_in
from ..errors import Error, RenderError, UsageError
from ..files import staging
from ..files.local_file import LocalFile
from ..formats.content import Content
from ..formats.values import printable
from .change import Change
from .engine import Render
from .options import Options

_BACKUP = r"\.\d{8}T\d{6}\.\d{6}Z~$"


def checked_patterns(patterns: object) -> list[str]:
    """Raises RenderError."""
    listed = list(patterns) if isinstance(patterns, (list, tuple)) else [patterns]
    texts = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in listed]
    for text in texts:
        folder, name = os.path.split(text) if isinstance(text, str) else ("", "")
        # An empty variable in "{{ folder }}/*" must not prune the root.
        if not (name and folder.startswith("/") and folder.strip("/.")) or re.search(r"[*?\0]", folder):
            raise RenderError("prune takes patterns for the files of one folder, such as /etc/nginx/conf.d/*.conf")
    return [os.fspath(stand_in.current.path(text) if stand_in.current else text) for text in map(str, texts)]


def apply(
    entries: Sequence[Callable[[], Render]], prune: Sequence[str] = (), shared: Options | None = None
) -> Iterator[tuple[Render, Change]]:
    """Yield each file as it is done, and then those that were pruned. `shared` has the options for those.

    Raises RenderError or WriteError, which names the entry and says whether any file was written.
    """
    renders: list[Render] = []
    places: dict[tuple[str, str], list[Render]] = {}
    for number, entry in enumerate(entries):
        with _naming(f"files[{number}]", "nothing was written"):
            renders.append(entry())
            _refuse_second_entry(renders[-1], places)
            renders[-1].stage()
    with _naming("prune", "nothing was written"):
        removals = [_removal(path, renders, shared or Options()) for path in _paths_to_prune(prune, renders)]
        for render in removals:
            render.stage()
    for number, render in enumerate([*renders, *removals]):
        with _naming(f"files[{number}]" if number < len(renders) else "prune", "those before it are done"):
            if len(places.get(_place(render), ())) > 1:
                render.plan()
            change = render.commit()
        yield render, change


@contextlib.contextmanager
def _naming(entry: str, consequence: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{entry}: {error}; {consequence}",)
        raise


def _place(render: Render) -> tuple[str, str]:
    return render.destination.system.name, render.destination.real_path()


def _refuse_second_entry(render: Render, earlier: dict[tuple[str, str], list[Render]]) -> None:
    """Two entries for one file would undo each other on every run, unless both merge and they agree."""
    (system, place), name = _place(render), render.destination.name
    for (other_system, taken), (other, *_) in earlier.items() if render.content.data is not None else ():
        nested = place.startswith(f"{taken}/") or taken.startswith(f"{place}/")
        if nested and other_system == system and other.content.data is not None:
            raise UsageError(f"of {other.destination.name} and {name}, one would have to be a directory")
    rivals = earlier.setdefault((system, place), [])
    rivals.append(render)
    if len(rivals) == 1:
        return
    first = rivals[0].destination.name
    twice = f"{name} is in the list twice" + ("" if first == name else f", as {first}")
    if not all(each.content.merges for each in rivals):
        raise UsageError(twice)
    data = None
    for each in rivals:
        data = each.content.against(data).data
    if not all(each.content.against(data).same_meaning for each in rivals):
        raise UsageError(f"{twice}, and one entry would undo what another merges")


def _paths_to_prune(patterns: Sequence[str], renders: Sequence[Render]) -> list[str]:
    """The files and links that match, and that no entry names or is written through. Raises RenderError."""
    if patterns and any(render.destination.system.name for render in renders):
        raise RenderError("it works only for the files of this machine")
    listed = {_place(render)[1] for render in renders}
    named = {render.destination.unfollowed().real_path() for render in renders}
    found: dict[str, str] = {}
    for folder, pattern in map(os.path.split, patterns):
        try:
            with os.scandir(folder) as entries:
                names = [each.name for each in entries if each.is_symlink() or each.is_file()]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise RenderError(f"cannot list {printable(folder)}: {error.strerror}") from None
        for name in sorted(fnmatch.filter(names, pattern)):
            # As in a shell, a star matches no hidden file.
            is_ours = re.search(_BACKUP, name) or name.endswith(staging.SUFFIX)
            if not is_ours and (pattern.startswith(".") or not name.startswith(".")):
                found.setdefault(os.path.join(os.path.realpath(folder), name), os.path.join(folder, name))
    kept = listed | named
    return [path for real, path in found.items() if real not in kept and not _leads_to(real, kept)]


def _leads_to(link: str, kept: set[str]) -> bool:
    """Such as a link in sites-enabled to a file of the list, or one to the folder of such a file."""
    target = os.path.realpath(link)
    return target != link and any(path == target or path.startswith(f"{target}/") for path in kept)


def _removal(path: str, renders: Sequence[Render], shared: Options) -> Render:
    """Without `restarts` of the task as a whole, it makes those of the files beside it due."""
    beside = [each.options for each in renders if os.path.dirname(each.destination.name) == os.path.dirname(path)]
    settings = {name: getattr(shared, name) for name in ("restarts", "state_dir", "backup", "dry_run", "secrets")}
    if not shared.restarts:
        settings["restarts"] = tuple(dict.fromkeys(name for each in beside for name in each.restarts))
        settings["state_dir"] = next((each.state_dir for each in beside if each.restarts), shared.state_dir)
    return Render(LocalFile(path, follow=False), Content("", None, {}), Options(**settings))

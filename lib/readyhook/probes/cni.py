"""`cni:DIR`, or `cni:DIR?bin=DIR:DIR` to say where the plugins are."""

from __future__ import annotations

import os
from typing import Any, Callable, Iterable

from .. import textfiles
from ..attempts.options import Options
from ..attempts.outcome import MAX_REPLY_BYTES, READY, NotYet, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..formats.cni import config as cni
from .base import Probe

# Where upstream, Debian and Fedora put the plugins.
_USUAL_PLUGIN_PATH = "/opt/cni/bin:/usr/lib/cni:/usr/libexec/cni"


class CniProbe(Probe):
    """Ready when the first network config by name is valid, and each plugin that it names is an executable file.

    The forms are `cni:DIR` and `cni:DIR?bin=DIR:DIR`.

    - Plugins are looked for in `bin`, or else in `CNI_PATH`, or else in `/opt/cni/bin`, `/usr/lib/cni` and
      `/usr/libexec/cni`. Name the folder that your runtime uses. No plugin is run.
    - The IPAM plugin counts too. So do the plugins in `NAME/*.conf` beside a list, unless it sets
      `loadOnlyInlinedPlugins`.
    - A reference plugin whose host-local has no range yet is not ready.
    - It is gone when the folder is missing or holds no config.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        folder, question, query = text.partition(":")[2].partition("?")
        name, _, plugin_path = query.partition("=")
        if not folder:
            raise UsageError("cni: must be followed by a folder, as in cni:/etc/cni/net.d")
        if question and (name != "bin" or not plugin_path.strip(":")):
            raise UsageError("a cni: target takes one parameter, as in cni:/etc/cni/net.d?bin=/opt/cni/bin")
        self._folder = os.path.expanduser(folder)
        plugin_path = plugin_path or os.environ.get("CNI_PATH") or _USUAL_PLUGIN_PATH
        self._plugin_folders = [os.path.expanduser(each) for each in plugin_path.split(":") if each]

    def attempt(self, attempt: Attempt) -> Outcome:
        attempt.stage = "no answer from the file system"
        winner, *losers = self._candidates()
        try:
            binaries = self._binaries(winner)
        except UsageError as error:
            hint = f"runtimes read only the first file by name, so {losers[0]} does not count" if losers else ""
            raise NotYet(str(error), hint) from None
        for binary in binaries:
            paths = [os.path.join(folder, binary) for folder in self._plugin_folders]
            # A runtime takes the first that exists, whether or not it can be run.
            path = next(filter(os.path.isfile, paths), None)
            if path is None:
                hint = f"it is not in {', '.join(self._plugin_folders)}; name another folder with ?bin=DIR"
                raise NotYet(f"{winner} needs the plugin {binary}, which is not installed", hint)
            status = os.stat(path)
            if not status.st_mode & 0o111 or not status.st_size:
                raise NotYet(
                    f"{winner} needs the plugin {path}, which is {'not executable' if status.st_size else 'empty'}"
                )
        return Outcome(READY, f"{winner} is valid and its plugins are installed")

    def _candidates(self) -> list[str]:
        try:
            files = _files(self._folder)
        except FileNotFoundError:
            raise NotYet("there is no such folder", absent=True, cheap=True) from None
        except OSError as error:
            raise NotYet(f"cannot list it: {error.strerror}") from None
        names = cni.candidates(files)
        if not names:
            hint = f"runtimes read only {', '.join(cni.EXTENSIONS)} files, and so not {files[0]}" if files else ""
            raise NotYet("it holds no network config", hint, absent=True, cheap=True)
        return names

    def _binaries(self, name: str) -> list[str]:
        """Raises UsageError if a runtime could not use the file, or one of the plugins in its folder."""
        config = self._read(name, lambda config: cni.problems(config, name))
        plugins = [(name, where, plugin) for where, plugin in cni.plugins(config, name)]
        folder = cni.plugin_folder(config, name)
        for file in self._plugin_files(folder) if folder else ():
            plugins.append((file, (), self._read(file, lambda plugin: cni.plugin_problems(plugin, ()))))
        if not plugins:
            raise UsageError(f"{name} has no plugins, in itself or in {folder}/*.conf")
        for file, where, plugin in plugins:
            if gap := cni.missing_range(plugin, where):
                raise UsageError(f"{file} is not valid: {gap.message}")
        return [binary for _, _, plugin in plugins for binary in cni.binaries(plugin)]

    def _plugin_files(self, folder: str) -> list[str]:
        try:
            return [f"{folder}/{name}" for name in _files(os.path.join(self._folder, folder)) if name.endswith(".conf")]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UsageError(f"cannot list {folder}, where a runtime looks for plugins: {error.strerror}") from None

    def _read(self, name: str, problems: Callable[[Any], Iterable[cni.Problem]]) -> Any:
        path = os.path.join(self._folder, name)
        if not os.path.isfile(path):
            raise UsageError(f"{name} is {'not a regular file' if os.path.exists(path) else 'a link to nothing'}")
        config = cni.parse(textfiles.read_bytes(path, MAX_REPLY_BYTES), name)
        for problem in problems(config):
            if problem.fatal:
                raise UsageError(f"{name} is not valid: {problem.message}")
        return config


def _files(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries if not entry.is_dir(follow_symlinks=False))

"""What the caller has named: a project's files, and the choices that Compose takes before its verb."""

from __future__ import annotations

import contextlib
import os
import shlex
from typing import Any, NamedTuple, Sequence

from .. import textfiles
from ..errors import UsageError

COMPOSE_LABEL = "com.docker.compose"
# In the order in which Compose looks for them. It reads the first of each that is there.
_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_OVERRIDES = tuple(f"{stem}.override.{end}" for stem in ("compose", "docker-compose") for end in ("yml", "yaml"))
# How our override reaches Compose, which lists it among a container's files.
_STANDARD_INPUT = ("-", "/dev/stdin")


class Variable(NamedTuple):
    value: str
    # With its quotes, or else with the rest of its line.
    spelling: str


class Source:
    """It looks at the file system once, when it is made. Raises UsageError."""

    def __init__(
        self, paths: Sequence[str], name: str | None = None, profiles: Sequence[str] = (), env_files: Sequence[str] = ()
    ) -> None:
        self.path, self.name, self.profiles = paths[0], name, list(profiles)
        listed = env_files or filter(None, os.environ.get("COMPOSE_ENV_FILES", "").split(","))
        self.env_files = [os.path.abspath(each) for each in listed]
        self.is_folder = len(paths) == 1 and os.path.isdir(self.path)
        self.files = _found_in(self.path, self.env_files) if self.is_folder else list(paths)
        for file in self.files:
            if os.path.exists(file) and not os.path.isfile(file):
                raise UsageError(f"{file} is not a regular file; give compose files, or one folder")
        self.folder = os.path.dirname(self.files[0]) if self.files else self.path
        if self.is_folder and self.folder != self.path and not self.env_files:
            # Compose reads the .env of the folder that it runs in, and then that beside the file which this names.
            self.env_files = [each for each in (f"{self.folder}/.env", f"{self.path}/.env") if os.path.isfile(each)]

    @property
    def missing(self) -> str:
        """Say which compose file is not there, or return ""."""
        absent = [file for file in self.files if not os.path.exists(file)]
        if absent or not self.files:
            return f"there is no compose file {absent[0] if absent else f'in {self.path}'}"
        return ""

    @property
    def variable_files(self) -> list[str]:
        """Those that give the values of `${NAME}`."""
        return self.env_files or [os.path.join(self.folder, ".env")]

    @property
    def candidates(self) -> list[str]:
        """For a folder, the files whose coming would change which ones Compose reads."""
        return [os.path.join(self.path, name) for name in (*_NAMES, *_OVERRIDES, ".env")] if self.is_folder else []

    @property
    def given_name(self) -> str:
        """The project's name, if the caller or a variable gives it."""
        return self.name or variable("COMPOSE_PROJECT_NAME", self.variable_files).value

    def sets(self, name: str) -> bool:
        return name in os.environ or name in variables(self.variable_files)

    def flags(self) -> list[str]:
        given = ("-f", self.files), ("--profile", self.profiles), ("--env-file", self.env_files)
        return [word for flag, values in given for value in values for word in (flag, value)]

    def made(self, labels: dict[str, Any]) -> bool:
        """Whether a container came from one of these files. Folders of one name share a project's name."""
        files = files_of(labels)
        if not self.files:
            return any(is_among(os.path.dirname(file), [self.path]) for file in files[:1])
        return any(is_among(file, self.files) for file in files)

    def call(self, verb: str, files: Sequence[str], env_files: Sequence[str], name: str = "") -> str:
        """Our command with other files, or another project."""
        names = filter(None, [name or self.name])
        given = ("--project-name", names), ("--profile", self.profiles), ("--env-file", env_files)
        flags = [word for flag, values in given for value in values for word in (flag, value)]
        return shlex.join(["readyhook", verb, *files, *flags])


def absolute(given: object) -> list[str]:
    """Check one path or several. Links stay, since the folder's name is the project's. Raises UsageError."""
    listed = given if isinstance(given, (list, tuple)) else [given]
    texts: list[Any] = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in listed]
    if not texts or not all(isinstance(text, str) and text and "\0" not in text for text in texts):
        raise UsageError("give the path of a compose file, of several, or of their folder")
    return [os.path.abspath(os.path.expanduser(text)) for text in texts]


def files_of(labels: dict[str, Any], kind: str = "config_files") -> list[str]:
    """The compose files that a container was made from, or each "environment_file" that Compose was given."""
    folder = labels.get(f"{COMPOSE_LABEL}.project.working_dir", "")
    files: list[str] = []
    for piece in str(labels.get(f"{COMPOSE_LABEL}.project.{kind}", "")).split(","):
        if piece in _STANDARD_INPUT or not piece:
            continue
        # Compose joins absolute paths with commas, so any other comma is part of a name. Release 1 keeps them relative.
        if files and os.path.isabs(files[-1]) and not os.path.isabs(piece):
            files[-1] += f",{piece}"
        else:
            files.append(piece)
    return [os.path.join(folder, file) for file in files]


def is_among(path: str, paths: Sequence[str]) -> bool:
    return path in paths or os.path.realpath(path) in map(os.path.realpath, paths)


def variable(name: str, files: Sequence[str]) -> Variable:
    """Return a variable of the environment, or else of these env files."""
    if name in os.environ:
        return Variable(os.environ[name], os.environ[name])
    return variables(files).get(name, Variable("", ""))


def variables(files: Sequence[str]) -> dict[str, Variable]:
    """As the files spell them: a value that refers to another is not resolved."""
    found = {}
    for file in filter(os.path.isfile, files):
        from ..formats.env.readers import READERS

        with contextlib.suppress(UsageError):
            text = textfiles.read_text(file)
            for key, value, match in READERS["compose"].scan(text, lenient=True):
                if key and match["value"] is not None:
                    spelling = match["quoted"] or text[match.start("value") : match.end()].rstrip("\n")
                    found[key] = Variable(match["value"].strip('"') if value is None else value, spelling)
    return found


def _found_in(folder: str, env_files: Sequence[str]) -> list[str]:
    """Compose cannot be asked which files it reads, and would go on to the folder's parents."""
    files = env_files or [os.path.join(folder, ".env")]
    listed = variable("COMPOSE_FILE", files).value
    if "$" in listed:
        raise UsageError(f"the COMPOSE_FILE of {folder} refers to another variable; name the files instead")
    if listed:
        names = listed.split(variable("COMPOSE_PATH_SEPARATOR", files).value or ":")
        return [os.path.abspath(os.path.join(folder, name)) for name in names]
    base, override = (
        [name for name in each if os.path.exists(f"{folder}/{name}")][:1] for each in (_NAMES, _OVERRIDES)
    )
    return [os.path.join(folder, name) for name in base + override] if base else []

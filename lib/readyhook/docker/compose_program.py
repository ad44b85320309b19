"""Find Compose and run it. Only Compose knows what a compose file means, so it is asked instead of imitated."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import re
import shutil
import tempfile
from typing import Any, Mapping, Sequence

from .. import textfiles
from ..attempts.outcome import NotYet
from ..attempts.scope import Scope
from ..errors import UsageError
from ..redaction import mask
from ..running import processes
from . import dialects
from .compose_source import Source

_WARNING = re.compile(
    r'time="[^"]*" level=warning msg="(?P<quoted>(?:[^"\\]|\\.)*)"|WARN\S* +(?P<bare>.*)|The \S+ variable is not set.*'
)
_UNSET = re.compile(r'The "?(\w+)"? variable is not set')
# Its notes for developers, and what `podman compose` says of the program that it runs.
_NOISE = re.compile(r'time="[^"]*" level=(?!error|fatal)|.*>>>> Executing external compose|Error: executing .*: exit')
# After these words Compose quotes the text that it could not read, which may be a password.
_BEFORE_A_VALUE = re.compile(
    r"(unterminated quoted value|unexpected character|Invalid template|environment variable name"
    r'|Invalid interpolation format for "[^"]*" option in \S+ "[^"]*").*',
    re.DOTALL,
)
_DOCKERS_OWN_FAULT = 125


class FilesRejected(UsageError):
    """Compose does not accept the files."""


class _NoPlugin(UsageError):
    """`docker` itself has refused the command line, as it does when it lacks Compose."""


class Compose:
    """The Compose of this machine, on one project's files. Its methods raise NotYet or CannotRun if it cannot run."""

    def __init__(self, words: Sequence[str], source: Source, variables: Mapping[str, str | None]) -> None:
        """`variables` are laid over those of the process; None takes one out."""
        self._words = list(words)
        self.source = source
        self.dialect = dialects.ComposeDialect()
        self._variables = variables
        # What it has warned of so far, and the variables that it has found not to be set.
        self.warnings: list[str] = []
        self.unset: set[str] = set()
        # Once it is known, it is passed to every command, so that no two of them disagree.
        self.name = source.name

    @classmethod
    def open(
        cls,
        scope: Scope,
        source: Source,
        services: Sequence[str] = (),
        variables: Mapping[str, str | None] | None = None,
    ) -> tuple[Compose, dict[str, Any]]:
        """Find Compose, and return it with the `model` of the files. Raises UsageError if it rejects them."""
        # Without the variable, Podman would point Compose at another engine than the one that we ask.
        of_podman = [["podman", "compose"]] if os.environ.get("DOCKER_HOST") else []
        for words in (["docker", "compose"], ["docker-compose"], *of_podman):
            if shutil.which(words[0]):
                compose = cls(words, source, variables or {})
                # Each run takes a tenth of a second, and one that works needs no more proof of what it is.
                try:
                    return compose, compose._printed(scope, ["--format", "json", "--", *services])
                except UsageError as error:
                    if isinstance(error, _NoPlugin):
                        continue
                asked = processes.run(scope, [*words, "version"])
                if not asked.returncode:
                    dialect = dialects.of_compose(asked.stdout)
                    if not dialect:
                        raise UsageError(
                            f"`{' '.join(words)}` is podman-compose, which does not replace containers as Compose "
                            "does; install Docker's Compose, and name it in PODMAN_COMPOSE_PROVIDER"
                        )
                    compose.dialect = dialect
                    return compose, compose._printed(scope, dialect.selection(services))
        raise NotYet("neither `docker compose` nor `docker-compose` works here", "install Compose, or put it on PATH")

    def files(self, scope: Scope, services: Sequence[str]) -> dict[str, Any]:
        """Return the `model` as `open` does."""
        return self.model(scope, *self.dialect.selection(services))

    def with_variable(self, name: str, value: str) -> Compose:
        """Return one for a trial, whose warnings are its own."""
        other = copy.copy(self)
        other._variables, other.warnings, other.unset = {**self._variables, name: value}, [], set()
        return other

    def shown(self, variable: str) -> str:
        """Compose takes what follows a `$` in a password for a variable, so only a plain variable is named."""
        text = ""
        for file in (*self.source.files, *filter(os.path.isfile, self.source.variable_files)):
            with contextlib.suppress(UsageError):
                text += textfiles.read_text(file)
        is_plain = re.search(rf"\$\{{{variable}\b|[\s\"'=:/]\${variable}\b", text)
        return variable if is_plain or re.fullmatch(r"[A-Z]+(_[A-Z\d]+)+", variable) else "***"

    def run(self, scope: Scope, *words: str, override: Mapping[str, Any] | None = None) -> processes.Finished:
        """Run it with these words, and with an override laid over the files."""
        env = {name: value for name, value in {**os.environ, **self._variables}.items() if value is not None}
        # Otherwise `up` could remove the containers of another file in the same project.
        env.update(COMPOSE_REMOVE_ORPHANS="false", COMPOSE_IGNORE_ORPHANS="true")
        # We read what it prints.
        env.update(COMPOSE_PROGRESS="plain", COMPOSE_ANSI="never", COMPOSE_STATUS_STDOUT="false")
        command = [*self._words, *self.source.flags(), *(["-p", self.name] if self.name else [])]
        if override is None:
            return self._with_warnings_noted(
                processes.run(scope, [*command, *words], env=env, limit=textfiles.MAX_BYTES)
            )
        # On standard input, since a Compose from a snap cannot see our temporary folder.
        with tempfile.TemporaryFile() as file:
            file.write(json.dumps(override).encode())
            file.seek(0)
            command += ["-f", self.dialect.standard_input, *words]
            return self._with_warnings_noted(
                processes.run(scope, command, env=env, stdin=file, limit=textfiles.MAX_BYTES)
            )

    def config(self, scope: Scope, *words: str, override: Mapping[str, Any] | None = None) -> str:
        """Return what these words print about the files. Raises UsageError if Compose rejects them."""
        asked = self.run(scope, *words, override=override)
        if asked.returncode:
            first, *more = complaints(asked) or [f"it exited with code {asked.returncode}"]
            # Further lines may quote the file, unless the first is only a heading.
            cause = f"{first} {more[0]}" if more and (first.endswith(":") or more[0].startswith('in "')) else first
            fault = _NoPlugin if asked.returncode == _DOCKERS_OWN_FAULT else FilesRejected
            raise fault(f"Compose rejects {', '.join(self.source.files)}: {cause}")
        return asked.stdout.decode("utf-8", "replace")

    def model(self, scope: Scope, *words: str, override: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the files with their variables, env files, includes and profiles resolved. Raises UsageError."""
        # Some valid files, such as one with `build.ssh`, it can print only as YAML.
        if self.dialect.prints_json:
            with contextlib.suppress(UsageError):
                return self._printed(scope, ["--format", "json", *words], override)
        return self._printed(scope, words, override)

    def _with_warnings_noted(self, finished: processes.Finished) -> processes.Finished:
        for found in filter(None, map(_WARNING.match, textfiles.printed_lines(finished.stderr))):
            text = re.sub(r'\\(["\\])', r"\1", found["quoted"]) if found["quoted"] else found["bare"] or found[0]
            for name in _UNSET.findall(text):
                self.unset.add(name)
                text = f'The "{self.shown(name)}" variable is not set. Defaulting to a blank string.'
            if text not in self.warnings:
                self.warnings.append(text)
        return finished

    def _printed(self, scope: Scope, words: Sequence[str], override: Mapping[str, Any] | None = None) -> dict[str, Any]:
        text = self.config(scope, "config", *words, override=override)
        try:
            model = json.loads(text) if "--format" in words else _from_yaml(text)
        except ValueError:
            model = None
        if not isinstance(model, dict):
            raise UsageError(f"cannot read what Compose's `config` prints for {self.source.path}; the limit is 16 MiB")
        return model


def complaints(finished: processes.Finished) -> list[str]:
    """The lines of Compose's standard error, without its warnings and the values that it quotes."""
    text = _BEFORE_A_VALUE.sub(r"\1 ...", "\n".join(textfiles.printed_lines(finished.stderr)))
    return [
        line for line in map(str.strip, mask(text).splitlines()) if not (_WARNING.match(line) or _NOISE.match(line))
    ]


def progress(finished: processes.Finished) -> str:
    """What Compose said that it did, which releases print on one stream or the other."""
    return "\n".join([*textfiles.printed_lines(finished.stderr), *textfiles.printed_lines(finished.stdout)])


def _from_yaml(text: str) -> Any:
    from ..formats.yaml import text as yaml_text

    return yaml_text.load_document(text, "Compose's output")

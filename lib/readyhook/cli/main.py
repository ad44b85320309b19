"""Choose the subcommand, and turn errors into one line and an exit code."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import sys
from types import ModuleType
from typing import Callable, Sequence

from ..errors import Error, UsageError, did_you_mean
from ..running import signals
from ..version import __version__
from .parser import Parser

# Each is the module of that name beside this one, with `add_arguments(parser)` and `run(arguments) -> int`.
# One that sets `TAKES_COMMAND = True` finds the words after `--` in `arguments.command`.
COMMANDS = {
    "wait": "wait until services are ready, and name the cause if they are not",
    "observe": "pause, and say what happened meanwhile and what to wait for instead",
    "render": "write an env, compose, unit or other file, only if its meaning changes",
    "files": "write a list of files together, and remove those that have left it",
    "restart": "restart a service if its files have changed, and go back if that breaks it",
    "up": "bring a Compose project to its file",
    "down": "stop and remove a Compose project",
    "completion": "print the completion script for a shell",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code. Without `argv`, a success ends the process itself."""
    code = guarded("readyhook", lambda: _dispatch(list(sys.argv[1:] if argv is None else argv)))
    if argv is None and code == 0:
        # Tearing down the interpreter would take several times as long as noticing that a target is ready.
        with contextlib.suppress(OSError):
            sys.stderr.flush()
        os._exit(0)
    return code


def guarded(program: str, run: Callable[[], int]) -> int:
    """Return the exit code of a command, also if it raises an `Error`, is interrupted or cannot write."""
    for name in "stdout", "stderr":
        stream = getattr(sys, name)
        if stream is None:
            # It was closed before the start, as by `>&-`.
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signals.keep_exit_statuses()
    try:
        code = run()
        sys.stdout.flush()
        return code
    except Error as error:
        code, message = 2 if isinstance(error, UsageError) else 1, str(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        code, message = 141, ""
    except OSError as error:
        # Such as a full disk, under the output or the temporary folder.
        code, message = 1, (f"{error.filename}: " if error.filename else "") + str(error.strerror or error)
    if message:
        with contextlib.suppress(OSError):
            print(f"{program}: {message}", file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code


def load(name: str) -> tuple[ModuleType, Parser]:
    """Import one subcommand and build its parser; the others cost no start-up time."""
    module = importlib.import_module(f".{name}", __package__)
    parser = Parser(prog=f"readyhook {name}", description=COMMANDS[name])
    module.add_arguments(parser)
    return module, parser


def _dispatch(words: list[str]) -> int:
    if not words:
        raise UsageError(f"name a command: {', '.join(COMMANDS)}; see `readyhook --help`")
    name = words.pop(0)
    if name in ("-h", "--help", "--version"):
        print(f"readyhook {__version__}" if name == "--version" else _overview())
        return 0
    if name not in COMMANDS:
        raise UsageError(f"unknown command {name}{did_you_mean(name, [*COMMANDS, '--version', '--help'])}")
    module, parser = load(name)
    command = None
    if "--" in words and getattr(module, "TAKES_COMMAND", False):
        words, command = words[: words.index("--")], words[words.index("--") + 1 :]
        if not command:
            raise UsageError("a command must follow --")
    arguments = parser.parse(words)
    arguments.command = command
    return int(module.run(arguments))


def _overview() -> str:
    commands = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    return (
        f"usage: readyhook COMMAND [options]\n\n{commands}\n\n"
        "`readyhook COMMAND --help` lists a command's options. The linter is `readyhook-lint`."
    )

"""An argument parser whose errors are one line, with a suggestion for a mistyped word."""

from __future__ import annotations

import argparse
import functools
from typing import Any, NoReturn, Sequence

from ..errors import UsageError, did_you_mean
from ..options import Table
from ..redaction import mask

_HELP_WIDTH = 80


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Each added argument makes a formatter, and one with no width imports shutil to ask the terminal.
        formatter = functools.partial(argparse.RawDescriptionHelpFormatter, width=_HELP_WIDTH)
        # An abbreviation that works today would break as soon as a later flag shares its prefix.
        super().__init__(allow_abbrev=False, formatter_class=formatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(mask(message))

    def add_options(self, table: type[Table], title: str = "") -> None:
        """Add a flag for each option that has one. Those that are not given are None."""
        groups: dict[str, argparse._ActionsContainer] = {"": self}
        for name, option in table.ALL.items():
            if not option.flags:
                continue
            heading = option.group or title
            if heading not in groups:
                groups[heading] = self.add_argument_group(heading)
            add = functools.partial(groups[heading].add_argument, dest=name, default=None)
            text = option.help.replace("%", "%%") + " It may be repeated." * option.repeats
            if option.metavar:
                action, metavar = "append" if option.repeats else "store", None if option.choices else option.metavar
                add(*option.flags, action=action, choices=option.choices, metavar=metavar, help=text)
            else:
                add(*option.flags, action="store_true", help=text)
            if option.default is True:
                add(f"--no-{option.flags[-1][2:]}", action="store_false", help=f"Turn off {option.flags[-1]}.")

    def add_format(self) -> None:
        self.add_argument("--format", choices=["text", "json"], default="text", help="`json` prints JSON on stdout.")

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse flags and positional arguments in any order. Raises UsageError."""
        arguments, unknown = self.parse_known_intermixed_args(words)
        flags = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        if flags:
            self.error(f"unknown option {flags[0]}{did_you_mean(flags[0], self._option_string_actions)}")
        if unknown:
            # The word itself stays out: it may be the second half of an unquoted secret.
            self.error(f"too many arguments; see `{self.prog} --help`")
        return arguments

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            name = action.option_strings[-1] if action.option_strings else action.metavar or action.dest
            choices = [str(choice) for choice in action.choices]
            self.error(f"{name} is one of {', '.join(choices)}, not {value}{did_you_mean(str(value), choices)}")

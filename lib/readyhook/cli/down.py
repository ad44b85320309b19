"""`readyhook down`."""

from __future__ import annotations

import argparse

from ..composing.head_start import HeadStart
from ..composing.options import DownOptions
from . import composing
from .parser import Parser


def add_arguments(parser: Parser) -> None:
    composing.add_arguments(parser, DownOptions)


def run(arguments: argparse.Namespace) -> int:
    options = DownOptions.of(DownOptions.among(vars(arguments)))
    with HeadStart(arguments.path, options) as head_start:
        from ..composing.down import Down

        return composing.run(Down(arguments.path, options), head_start, arguments)

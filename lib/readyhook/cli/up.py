"""`readyhook up`."""

from __future__ import annotations

import argparse

from ..composing.head_start import HeadStart
from ..composing.options import UpOptions
from . import composing
from .parser import Parser


def add_arguments(parser: Parser) -> None:
    composing.add_arguments(parser, UpOptions)


def run(arguments: argparse.Namespace) -> int:
    options = UpOptions.of(UpOptions.among(vars(arguments)))
    with HeadStart(arguments.path, options) as head_start:
        from ..composing.deployment import Deployment

        return composing.run(Deployment(arguments.path, options), head_start, arguments)

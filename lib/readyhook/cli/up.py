"""`readyhook up`."""

from __future__ import annotations

import argparse

from ..composing.deployment import Deployment
from ..composing.options import UpOptions
from . import composing
from .parser import Parser


def add_arguments(parser: Parser) -> None:
    composing.add_arguments(parser, UpOptions)


def run(arguments: argparse.Namespace) -> int:
    return composing.run(Deployment(arguments.path, UpOptions.of(UpOptions.among(vars(arguments)))), arguments)

"""Render a template with Jinja alone, for Python and the command line."""

from __future__ import annotations

import contextlib
import os
import traceback
from inspect import isroutine
from typing import Any, Callable, Mapping, NoReturn

import jinja2

from ... import textfiles
from ...errors import RenderError, UsageError
from ...formats import quoting, rendered
from .hooks import Watcher
from .trace import Trace
from .undefined import Gaps, checked


class _Undefined(jinja2.StrictUndefined):
    # Otherwise `{{ [missing] }}` prints the word Undefined.
    __repr__ = jinja2.StrictUndefined._fail_with_undefined_error


class _Loader(jinja2.BaseLoader):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.paths: set[str] = set()

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:
        path = os.path.join(self._folder, template)
        if self.paths and not os.path.exists(path):
            raise jinja2.TemplateNotFound(template)
        text = textfiles.read_text(path)
        self.paths.add(path)
        return text, path, None


def render(path: str, context: Mapping[str, Any], undefined: str, **spacing: bool) -> str:
    """Raises RenderError with the file, the line and the cause."""
    loader, trace = _Loader(os.path.dirname(path)), Trace()
    environment = _environment(loader, is_strict=checked(undefined) == "error")
    vars(environment).update(spacing)
    Watcher(environment, trace)
    try:
        text = _text(environment, path, context)
        return rendered.watch_for_copies(trace.result(text))
    except jinja2.TemplateSyntaxError as error:
        problem = f"cannot render {error.filename or path}, line {error.lineno}: {error.message}"
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in loader.paths]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else path
        problem = f"cannot render {place}: {_cause(error)}" if loader.paths else _cause(error)
        if isinstance(error, jinja2.UndefinedError) and undefined == "error":
            problem = _all_undefined(path, context, str(error)) or problem
    # Raised out here, so that the first exception, which may quote a value, is not kept as the context.
    raise RenderError(" ".join(problem.splitlines()))


def _environment(loader: _Loader, *, is_strict: bool) -> jinja2.Environment:
    undefined = _Undefined if is_strict else jinja2.Undefined
    environment = jinja2.Environment(loader=loader, undefined=undefined, keep_trailing_newline=True)
    for quote in quoting.env_quote, quoting.compose_quote:
        environment.filters[quote.__name__] = quote if is_strict else _taking_undefined(quote)
    environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": _not_json if is_strict else _empty_json}
    return environment


def _text(environment: jinja2.Environment, path: str, context: Mapping[str, Any]) -> str:
    pieces, length = [], 0
    for piece in environment.get_template(os.path.basename(path)).generate(context):
        pieces.append(piece)
        length += len(piece)
        if length > textfiles.MAX_BYTES:
            raise RenderError(f"the result is larger than the limit of {textfiles.MAX_BYTES >> 20} MiB")
    return "".join(pieces)


def _all_undefined(path: str, context: Mapping[str, Any], first: str) -> str:
    """Render it again, past each gap. Empty if that does not even find the first."""
    folder, gaps = os.path.dirname(path), Gaps(_Undefined, collect=True)
    environment = _environment(_Loader(folder), is_strict=True)
    Watcher(environment, gaps=gaps)
    with contextlib.suppress(Exception):
        _text(environment, path, {name: gaps.skip if isroutine(value) else value for name, value in context.items()})
    return f"cannot render {gaps.listed(path, lambda name: os.path.join(folder, name))}" if first in gaps.found else ""


def _taking_undefined(quote: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *given, **named: quote("" if isinstance(value, jinja2.Undefined) else value, *given, **named)


def _empty_json(value: object) -> object:
    return "" if isinstance(value, jinja2.Undefined) else _not_json(value)


def _cause(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template {error.name} beside it"
    if isinstance(error, RecursionError):
        return "it is nested too deeply, or includes itself"
    if isinstance(error, (UsageError, jinja2.TemplateError, TypeError, ArithmeticError)):
        return str(error)
    return f"it raised {type(error).__name__}"  # the message may quote a value


def _not_json(value: object) -> NoReturn:
    quoting.require_defined(value)
    raise TypeError(f"JSON has no {type(value).__name__}")

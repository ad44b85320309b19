"""A compose file: from data or text, and compared as Compose reads it."""

from __future__ import annotations

import os
import re
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ...errors import RenderError, UsageError, did_you_mean
from ...options import switch
from ...redaction import Line
from ...textfiles import decode
from .. import values
from ..content import EXACT, REST, Comparison, Content, FormatOptions, encoded, lines_of_data
from ..env.readers import is_bad_interpolation
from ..rendered import Piece
from ..values import Tagged, Where
from ..yaml import scalars as yaml_scalars
from ..yaml import text as yaml_text
from ..yaml import writer as yaml_writer
from .layout import SECTIONS, is_a_file_mode, literal, takes_a_number, variable_places
from .version import without_version

_TOP_LEVEL = (*SECTIONS, "name", "include", "version")
# Compose checks such a file only once it is merged into the one before it, which fills its gaps.
_OVERRIDE_NAME = re.compile(r"override|^(?:docker-)?compose[._-].+\.ya?ml$").search
# The lists and maps that a template leaves bare when its loop has nothing to repeat.
_NEVER_NULL = re.compile(
    "annotations|cap_add|cap_drop|configs|depends_on|devices|dns|env_file|environment|expose|extra_hosts|image|labels|"
    "links|networks|ports|profiles|secrets|security_opt|sysctls|tmpfs|ulimits|volumes|volumes_from"
).fullmatch
# Unquoted, these are dates or numbers to some releases of Compose, so they are the same only as themselves.
_DOUBTFUL = re.compile(
    r"(?i)\d{4}-\d\d?-\d\d?(?:[t ].*)?|[-+]?\.(?:inf|nan)|-0+"
    r"|[-+]?0[box][-+0-9a-f_]*|(?=[-+.\d])(?=.*_)[-+.\d_boxa-f]*"
)
_DATE_OR_INFINITY = re.compile(r"(?i)\d{4}-\d\d?-\d\d?(?:[t ]\d\d?:\d\d?:.*)?|[-+]?\.(?:inf|nan)")

# docker-compose 1 reads YAML 1.1, where these are booleans or numbers too, or are not.
_DOUBTFUL_IN_OLD = re.compile(r"(?i)yes|no|on|off|[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?|[-+]?0\d+|[-+.\d]+e[-+]?\d+")


def _resolve(text: str) -> Any:
    return Tagged("unquoted", text) if _DOUBTFUL.fullmatch(text) else yaml_scalars.as_go(text)


def _resolve_old(text: str) -> Any:
    return Tagged("unquoted", text) if _DOUBTFUL_IN_OLD.fullmatch(text) else _resolve(text)


def _is_key(text: str) -> bool:
    return isinstance(yaml_scalars.as_go(text), str) and not _DATE_OR_INFINITY.fullmatch(text)


def _is_key_in_old(text: str) -> bool:
    return _is_key(text) and not _DOUBTFUL_IN_OLD.fullmatch(text)


_COMPOSE = yaml_text.Dialect(_resolve, tags=("!reset", "!override"), exact=True, is_key=_is_key)
_OLD_COMPOSE = _COMPOSE._replace(resolve=_resolve_old, is_key=_is_key_in_old)


class Options(FormatOptions):
    interpolate = switch("Leave each `$` in the data for Compose to expand. By default its strings are literal.")
    keep_version = switch("Keep the obsolete `version` key, which docker-compose before 1.27 needs.")
    exact = EXACT


class ComposeFile(Content):
    """A compose file, which is the same if Compose reads the same data.

    - Strings in data are literal, so `$` is written `$$`. Text is taken as Compose takes it, and keeps its comments,
      anchors, `!reset` and `!override`.
    - Key order, quoting, comments, anchors, and the list or map form of `environment` and `labels` make no change. The
      order of a list and the type of a value do. So do the short and the long form of a port.
    - The obsolete `version` is dropped. docker-compose before 1.27 and `docker stack deploy` on 20.10 need
      `keep_version`. Another `version`, or quotes around `no` or `22:22`, is then a change.
    - Common slips are refused: a duplicate key, a bare `environment:`, an unclosed `${`, a mistyped top-level key. For
      the whole schema, add `validate="docker compose -f %s config --quiet"`.
    - An override may have bare keys, or no content. That goes for a name such as `compose.prod.yaml` or one with
      `override`, and for a file's later documents. So may a service with `extends`, or with neither `image` nor
      `build`.
    """

    OPTIONS = Options
    TAKES_DATA = IS_YAML = IS_PRIVATE = True

    def __init__(self, name: str, source: Mapping[str, Any] | str | None, options: Mapping[str, object]) -> None:
        own = Options.of(options)
        self._interpolate, self._keep_version = own.interpolate, own.keep_version
        self._dialect = _OLD_COMPOSE if own.keep_version else _COMPOSE
        self._is_override = bool(_OVERRIDE_NAME(os.path.basename(name)))
        self._loaded: dict[bytes, list[Any]] = {}
        super().__init__(name, source, options)

    @staticmethod
    def load_data(text: str, name: str) -> Any:
        data = yaml_text.load_document(text, name, yaml_text.Dialect(yaml_scalars.as_lossless, tags=_COMPOSE.tags))
        as_read = yaml_text.load_document(text, name, yaml_text.Dialect(yaml_scalars.as_go, tags=_COMPOSE.tags))
        for (where, holder), (_, read) in zip(values.containers(data), values.containers(as_read)):
            for step, entry in values.entries(holder):
                # Where it wants a number, Compose refuses `0.10` or `1_000` as text.
                if isinstance(entry, str) and takes_a_number((*where, step)):
                    holder[step] = read[step]
                # As text, some releases of Compose would read 0440 as decimal, and all refuse it for a tmpfs.
                elif isinstance(entry, str) and is_a_file_mode((*where, step)) and re.fullmatch("0o?[0-7]{1,5}", entry):
                    holder[step] = int(entry, 8)
        return data

    @staticmethod
    def variable_maps(data: Any) -> Iterable[tuple[Where, Any]]:
        return ((where, holder[str(where[-1])]) for where, holder in _variable_holders(data))

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from . import inserted

        return inserted.Quoter(self._dialect, is_old=self._keep_version).quoted(pieces)

    def _take(self, source: Mapping[str, Any] | str) -> None:
        if not isinstance(source, str):
            self.data = encoded(_from_data(source, self._interpolate, self._keep_version, self._is_override))
            return
        text, documents = source, self._load(source)
        if not self._keep_version and any("version" in document for document in documents):
            documents = [values.without(document, ["version"]) for document in documents]
            text = without_version(text)
            try:
                intact = values.canonical(self._load(text)) == values.canonical(documents)
            except UsageError:
                intact = False
            if not intact and all(documents):
                raise RenderError("its `version` is tied to an anchor; take it out by hand, or pass keep_version")
        for number, document in enumerate(documents):
            _check(document, interpolated="${" in text, is_override=self._is_override or number > 0)
        self.data = encoded(text)
        self._loaded[self.data] = documents

    def against(self, current: bytes | None) -> Comparison:
        comparison = super().against(current)
        if comparison.same_meaning and current and self.data and current != self.data:
            old, new = ([each.get("version", ()) for each in self._documents(data)] for data in (current, self.data))
            return comparison._replace(untidy=values.canonical(old) != values.canonical(new))
        return comparison

    def diff_lines(self, data: bytes) -> list[Line]:
        lines = [line for each in self._documents(data) for line in lines_of_data(_untagged(_normal(each)))]
        lines = [line._replace(value=_as_read(line.value)) for line in lines]
        # A service called `auth` is not a secret from top to bottom.
        return [line._replace(keys=line.keys[2:]) if "".join(line.keys[:1]) in SECTIONS else line for line in lines]

    def _load(self, text: str) -> list[dict[str, Any]]:
        documents = [yaml_text.construct(root, "it", self._dialect) for root in yaml_text.parse(text, "it")]
        if self._is_override and not documents:
            return [{}]
        if not any(document is not None for document in documents):
            raise RenderError("it is empty")
        if None in documents:
            raise RenderError("one of its documents is empty, which Compose rejects; take out the extra ---")
        if not all(isinstance(document, dict) for document in documents):
            raise RenderError("its top level must be a map, with `services`")
        return documents

    def _documents(self, data: bytes) -> list[Any]:
        if data not in self._loaded:
            self._loaded[data] = self._load(decode(data, self._name))
        return self._loaded[data]

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        meaning: dict[str, list[object]] = {REST: []}
        for number, document in enumerate(map(_normal, self._documents(data))):
            # To a reader that needs it, the version picks the schema.
            rest = dict(document) if self._keep_version else values.without(document, ["version"])
            if isinstance(rest.get("services"), dict):
                for name, service in rest["services"].items():
                    meaning.setdefault(name, []).append((number, values.canonical(service)))
                rest["services"] = {}
            meaning[REST].append(values.canonical(rest))
        return meaning


def _as_read(text: str) -> str:
    """With each `$$` as the `$` that it stands for: Ansible redacts a vaulted value only as it was given."""
    is_expanded = re.search(r"\$[A-Za-z_{]", text.replace("$$", " "))
    return text.replace("$$", "$") + ("  (interpolated)" if is_expanded else "")


def _variable_holders(document: Any) -> Iterator[tuple[Where, dict[str, Any]]]:
    """Each place that takes `KEY=VALUE` strings or a map, and the map that holds that place."""
    for section in SECTIONS:
        members = document.get(section) if isinstance(document, dict) else None
        for name, member in members.items() if isinstance(members, dict) else ():
            if not isinstance(member, dict):
                continue
            for *inner, key in variable_places(section):
                holder = member.get(inner[0]) if inner else member
                if isinstance(holder, dict) and key in holder:
                    yield (section, name, *inner, key), holder


def _from_data(data: object, interpolate: bool, keep_version: bool, is_override: bool) -> str:
    if not isinstance(data, Mapping):
        raise RenderError(f"pass a map or Compose text, not a {type(data).__name__}")
    values.check_size(data, "it")
    document = values.tree(data, str if interpolate else literal)
    version = document.pop("version", None)
    _check(document, interpolated=interpolate, is_override=is_override)
    for where, holder in _variable_holders(document):
        variables = holder[str(where[-1])]
        for key, value in variables.items() if isinstance(variables, dict) else ():
            # Compose would hand 1.0 to the container as 1, and a long number as 1e+20.
            if isinstance(value, float) or (isinstance(value, int) and abs(value) >= 2**63):
                variables[key] = str(value)
    if keep_version and version is not None:
        document = {"version": values.spelled(version), **document}
    return yaml_writer.document(document)


def _check(document: dict[str, Any], interpolated: bool, is_override: bool) -> None:
    """Refuse the slips that every release of Compose rejects. Its whole schema grows too fast to copy."""
    unknown = [key for key in document if key not in _TOP_LEVEL and not key.startswith("x-")]
    for key in unknown:
        if did_you_mean(key, _TOP_LEVEL):
            raise RenderError(f"Compose has no top-level key {values.printable(key)}{did_you_mean(key, _TOP_LEVEL)}")
    if len(unknown) == len(document) and (unknown or not is_override):
        raise RenderError("it has no `services`")
    for section in SECTIONS:
        may_be_bare = is_override and section != "services" and document.get(section) is None
        if not (may_be_bare or isinstance(document.get(section, {}), (dict, Tagged))):
            raise RenderError(f"`{section}` must be a map; leave it out, or give it {{}}, if there are none")
    services = document.get("services")
    for name, service in services.items() if isinstance(services, dict) else ():
        if not re.fullmatch(r"[a-zA-Z0-9._-]+", name):
            raise RenderError(f"the service name {values.printable(name)} may hold only letters, digits, ., _ and -")
        if not (isinstance(service, (dict, Tagged)) or (is_override and service is None)):
            raise RenderError(f"services.{name} must be a map")
        if isinstance(service, dict) and not is_override and "extends" not in service:
            _check_whole_service(name, service)
    for where, holder in values.containers(document) if interpolated else ():
        for step, entry in values.entries(holder):
            if isinstance(entry, str) and is_bad_interpolation(entry):
                place = values.path((*where, step))
                raise RenderError(f"{place} holds a ${{ that Compose cannot interpolate; a literal $ is $$")


def _check_whole_service(name: str, service: dict[str, Any]) -> None:
    if "image" not in service and "build" not in service:
        return  # it can only be meant to be merged into another
    for key, value in service.items():
        if value is None and _NEVER_NULL(key):
            raise RenderError(f"services.{name}.{key} has no value, which Compose rejects; leave it out")
    variables = service.get("environment")
    for key, value in variables.items() if isinstance(variables, dict) else ():
        if isinstance(value, (dict, list)):
            where = values.path(("services", name, "environment", key))
            raise RenderError(f"{where} is a list or a map, which Compose rejects; pass it as a string")


def _normal(document: dict[str, Any]) -> dict[str, Any]:
    """Bring the list and the map form of variables to one, in place."""
    for where, holder in _variable_holders(document):
        key = str(where[-1])
        variables = holder[key]
        # A name that is interpolated, or ends in a blank, is read differently in a list.
        if isinstance(variables, list) and all(
            isinstance(v, str) and re.match(r"[^\s$=]+(=|\Z)", v) for v in variables
        ):
            holder[key] = {
                name: text if equals else None for name, equals, text in (v.partition("=") for v in variables)
            }
        elif isinstance(variables, dict):
            holder[key] = {name: str(v).lower() if isinstance(v, int) else v for name, v in variables.items()}
    return document


def _untagged(value: Any) -> Any:
    if isinstance(value, Tagged):
        return _untagged(value.value) if value.tag == "unquoted" else {value.tag: _untagged(value.value)}
    if isinstance(value, dict):
        return {key: _untagged(entry) for key, entry in value.items()}
    return [_untagged(entry) for entry in value] if isinstance(value, list) else value

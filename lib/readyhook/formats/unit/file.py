"""A systemd unit or drop-in: from a map of sections or text, and compared as systemd reads it."""

from __future__ import annotations

import re
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ...errors import Malformed, RenderError
from ...redaction import Line
from .. import values
from ..content import EXACT, Content, FormatOptions, encoded, lines_of_data, refusing
from ..env.readers import READERS
from ..rendered import Piece
from ..values import Where
from . import syntax

# Settings that share a list or override each other, so that their order counts. The first word names most such groups.
_FIRST_WORD = re.compile(r"(?:Exec|Environment|Restart).*|[A-Z]+(?![a-z])|[A-Z][a-z]*|.*")
_RELATED = {"Directory": "Path", "Block": "IO", "Startup": "CPU", "Failure": "Start", "Final": "Kill"}


class Options(FormatOptions):
    exact = EXACT


class UnitFile(Content):
    """A systemd unit or drop-in, which is the same if systemd reads the same settings.

    - A list repeats its key. `Environment` may be a map, whose values arrive as they are. Any other value is systemd's
      own syntax, on one line.
    - Comments, continued lines, the blanks between a command's words, and the order and quoting of `Environment` make
      no change. The order of settings counts only for a repeated one and for related ones, such as `ListenStream` and
      `ListenDatagram`.
    - A line that is no section, setting or comment is refused. Names are not checked, since each release of systemd
      adds some.
    - `changed_keys` has names such as `Service.ExecStart`.
    """

    OPTIONS = Options
    TAKES_DATA = True

    def _take(self, source: Mapping[str, Any] | str) -> None:
        self.data = encoded(source if isinstance(source, str) else _from_data(source))
        _settings(self.data)

    @staticmethod
    def variable_maps(data: Any) -> Iterable[tuple[Where, Any]]:
        sections = data.items() if isinstance(data, dict) else ()
        found = ((name, section.get("Environment")) for name, section in sections if isinstance(section, dict))
        return [((name, "Environment"), variables) for name, variables in found if isinstance(variables, dict)]

    def diff_lines(self, data: bytes) -> list[Line]:
        lines, section = [], None
        for setting in _settings(data):
            lines += [Line(f"[{setting.section}]", (), "")] if setting.section != section else []
            section = setting.section
            # Without our escapes, since Ansible redacts a vaulted value only as it was given.
            for name, value in _variables(setting) or ():
                lines += lines_of_data(value.replace("%%", "%"), f"Environment={name}=", (name,))
            if not _variables(setting):
                words = syntax.split(setting.value) if setting.key.startswith("Exec") else None
                shown = " ".join(map(syntax.unquoted, words)) if words else setting.value
                lines += lines_of_data(re.sub(r"([%$])\1", r"\1", shown), f"{setting.key}=", (setting.key,))
        return lines

    def _quoted(self, pieces: Sequence[Piece]) -> str:
        from . import inserted

        return inserted.quoted(pieces)

    def _meaning(self, data: bytes) -> Mapping[str, object]:
        settings = _settings(data)
        groups: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for section, key, value, *_ in settings:
            first = _FIRST_WORD.match(key)[0]  # type: ignore[index]
            groups.setdefault((section, _RELATED.get(first, first)), []).append((key, value))
        meaning: dict[str, object] = {}
        for (section, _), group in groups.items():
            for key in dict(group):
                said = [_spelling(key, value) for each, value in group if each == key]
                # And where it stands in its group.
                places = [place for place, (each, _) in enumerate(group) if each == key]
                meaning[f"{section}.{key}"] = said, places
        for section in {setting.section for setting in settings if setting.key == "Environment"}:
            lines = [_variables(one) for one in settings if (one.section, one.key) == (section, "Environment")]
            if all(lines):
                meaning[f"{section}.Environment"] = dict(pair for pairs in lines for pair in pairs or ())
        # An empty file masks its unit.
        return {**meaning, "": not data}


def _settings(data: bytes) -> list[syntax.Setting]:
    text = data.decode("utf-8", "surrogateescape")
    if re.search(f"[\udc80-\udcff]|{READERS['systemd'].rejects}", text):
        raise Malformed("it holds NUL, a Unicode noncharacter or bytes that are not UTF-8, which systemd cannot read")
    return list(syntax.settings(text))


def _spelling(key: str, value: str) -> object:
    """The blanks between the words of a command do not count, nor how its lines are continued."""
    return (key.startswith("Exec") and syntax.split(value)) or value


def _variables(setting: syntax.Setting) -> list[tuple[str, str]] | None:
    """None unless it is `Environment=` with nothing but assignments."""
    words = syntax.split(setting.value) if setting.key == "Environment" else None
    found = [re.fullmatch(f"(?s)({syntax.VARIABLE})=(.*)", syntax.unquoted(word)) for word in words or ()]
    return [(each[1], syntax.normal(each[2])) for each in found if each] if found and all(found) else None


def _from_data(data: object) -> str:
    if not isinstance(data, Mapping) or not data or not all(isinstance(each, Mapping) for each in data.values()):
        raise RenderError("pass the text of a unit, or a map of sections that are each a map of settings")
    sections = []
    for name, section in data.items():
        lines = [f"[{_name(name)}]\n"]
        for key, value in section.items():
            with refusing(values.path((name, str(key)))):
                lines += [f"{_name(key)}={text}\n" for text in _texts(key, value)]
        sections.append("".join(lines))
    return "\n".join(sections)


def _name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(r"[\w.-]+", name)):
        raise RenderError("the name of a section or a setting may hold only letters, digits, ., _ and -")
    return name


def _texts(key: str, value: object) -> Iterator[str]:
    for entry in value if isinstance(value, (list, tuple)) else [value]:
        if key == "Environment" and isinstance(entry, Mapping):
            for name, given in entry.items():
                if not (isinstance(name, str) and re.fullmatch(syntax.VARIABLE, name)):
                    raise RenderError("the name of a variable may hold only letters, digits and _")
                yield syntax.word(f"{name}={syntax.literal(values.spelled(given))}")
            continue
        text = values.spelled(entry).rstrip("\n")
        if re.search("[\r\n]", text) or syntax.is_continued(text):
            raise RenderError("a setting is one line, and cannot end in a backslash; a list repeats its key")
        yield text

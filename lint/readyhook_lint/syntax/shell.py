"""Split shell text into the commands that it runs. Jinja tags are opaque, and no text is an error."""

from __future__ import annotations

import re
from typing import Iterator

from readyhook.errors import PastLimit

from .. import patterns
from . import jinja
from .snippets import Snippet

MAX_DEPTH = 50
SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh")

_SKIPPED = patterns.lazy(rf"(?:[ \t]+|\\\n|{jinja.STATEMENT})*")
_COMMENT = patterns.lazy(r"#[^\n]*|\(\((?:[^()]|\([^()]*\))*\)\)")
_REDIRECTION = patterns.lazy(r"\d{0,3}(<<<|<<-?|[<>]&|&>>?|>>|>\||<>|[<>](?!\())[ \t]*")
_OPERATOR = patterns.lazy(r"&&|\|\||;;&?|\|&|[|&;()\n]")
_OPAQUE = rf"{jinja.EXPRESSION}|\$\(\((?:[^()]|\([^()]*\))*\)\)|\$\{{[^{{}}]*\}}"
_BARE = patterns.lazy(rf"""{_OPAQUE}|[^ \t\n;&|()<>'"\\$`{{]+|\$(?!\()|\{{(?!%)""")
_QUOTED = patterns.lazy(rf"""{_OPAQUE}|[^"\\$`{{]+|\$(?!\()|\{{""")
_SINGLE_QUOTED = patterns.lazy(rf"""'((?:{jinja.EXPRESSION}|[^'{{]+|\{{)*)'?""")
_PLAIN_OPERATORS = patterns.lazy(r"[;&|()<>`$]")
_ASSIGNMENT = patterns.lazy(r"[A-Za-z_]\w*\+?=")
_CLOSERS = {"for": "done", "select": "done", "while": "done", "until": "done", "if": "fi", "case": "esac", "{": "}"}
_KUBECTL = patterns.lazy(r"oc|(?:microk8s\.)?kubectl(?:\.sh)?|[${].*(?:kubectl|\boc_|client_binary).*", re.IGNORECASE)
_KUBECTL_VERBS = frozenset(
    """adm annotate api-resources apply auth cluster-info config cordon cp create debug delete describe drain exec
    expose get kustomize label login logs new-app new-project patch policy process replace rollout rsh run scale set
    taint top uncordon version wait""".split()  # noqa: SIM905
)
# Programs that run the rest of their words, with those of their options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g", "-h", "-p", "-C"),
    "env": ("-u", "-C"),
    "nice": ("-n",),
    "timeout": ("-s", "-k"),
    **dict.fromkeys(("nohup", "setsid", "exec", "time", "busybox", "command"), ()),
}


class Group:
    """A loop, a condition, braces or brackets."""

    def __init__(self, keyword: str, first: int) -> None:
        self.closer = _CLOSERS.get(keyword, ")")
        self.function = ""  # the name, if it is a function's body
        self.list_start = first  # the first command that a `&` would send to the background


class Command:
    """One simple command, without its assignments, its redirections and wrappers such as sudo."""

    def __init__(self, script: Snippet) -> None:
        self.script = script
        self.words: list[str] = []
        self.starts: list[int] = []
        self.groups: tuple[Group, ...] = ()
        self.background = False
        self.followed_by = ""
        self.stdin: Snippet | None = None

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]

    @property
    def kubectl_verb(self) -> str | None:
        """What kubectl or oc is asked to do, also where a variable names the program. None for other programs."""
        if not _KUBECTL.fullmatch(self.program):
            return None
        return next((word for word in self.words[1:] if word in _KUBECTL_VERBS), "")

    @property
    def loops(self) -> list[Group]:
        return [group for group in self.groups if group.closer == "done"]

    def offset(self, word: str) -> int:
        """The offset in the file of this part of the program's name."""
        return self.script.locate(max(self.script.text.find(word, self.starts[0]), self.starts[0]), word)

    def option(self, *names: str) -> str | None:
        """The value of the last of these options, given as `--name value` or `--name=value`."""
        return next(reversed(list(self.options(*names))), None)

    def options(self, *names: str) -> Iterator[str]:
        for word, following in zip(self.words[1:], [*self.words[2:], ""]):
            name, equals, value = word.partition("=")
            if name in names:
                yield value if equals else following

    def inline_code(self, first: int = 0) -> Snippet | None:
        """What the interpreter at this word is given to run: the word after -c, or else a here-document."""
        for index, word in enumerate(self.words[first + 1 : -1], first + 2):
            if re.fullmatch(r"-[a-zA-Z]*c", word):
                return Snippet(self.words[index], self.script, self.starts[index])
        names_a_file = "-" not in self.words and not all(word.startswith("-") for word in self.words[first + 1 :])
        return None if names_a_file else self.stdin


def parse(script: Snippet, *, operators: bool = True, depth: int = 0) -> list[Command]:
    """Return the commands, also those of `sh -c` and `$(...)`. Raises PastLimit only for deep nesting.

    Without `operators` the text is one command, as for Ansible's `command`.
    """
    scanner = _Scanner(script, operators, depth)
    scanner.scan()
    commands = []
    for command in scanner.commands:
        commands.append(command)
        code = command.inline_code() if command.program in (*SHELLS, "su") else None
        for inner in parse(code, depth=depth + 1) if code else ():
            inner.groups = command.groups + inner.groups
            inner.background |= command.background
            commands.append(inner)
    return commands


class _Scanner:
    def __init__(self, script: Snippet, operators: bool, depth: int) -> None:
        self.script, self.text, self.at = script, script.text, 0
        self.operators, self.depth = operators, depth
        self.commands: list[Command] = []
        self.groups = [Group("", 0)]
        self.heredocs: list[tuple[Command, str]] = []
        self.declared = ""  # the name before `()`, until its body opens

    def scan(self, closer: str = "") -> None:
        """Read commands up to the end of the text, or of the substitution that we are in."""
        floor = len(self.groups)
        command = Command(self.script)
        after_group = False
        while True:
            self._match(_SKIPPED)
            if self.at >= len(self.text) or (closer == "`" and self.text[self.at] == "`"):
                self.at += 1
                break
            if not self.operators:
                command.starts.append(self.at)
                word = self._word()
                command.words.append(word) if word.strip() else command.starts.pop()
            elif self._match(_COMMENT):
                continue
            elif redirection := self._match(_REDIRECTION):
                target = self._word(closer)
                if redirection[1] in ("<<", "<<-"):
                    self.heredocs.append((command, target))
            elif operator := self._match(_OPERATOR):
                if operator[0] == ")" and closer == ")" and len(self.groups) == floor:
                    break
                after_group = self._separate(command, operator[0], after_group, floor)
                command = Command(self.script)
            else:
                after_group = bool(self._add_word(command, closer, floor)) or after_group
        self._finish(command, "")
        del self.groups[floor:]

    def _add_word(self, command: Command, closer: str, floor: int) -> Group | None:
        """Read a word. Returns the group that it closed, if it did."""
        start = self.at
        word = self._word(closer)
        is_keyword = self.text.startswith(word, start) and (not command.words or command.words[0] == "function")
        if is_keyword and word in _CLOSERS:
            self._open(word)
            self.groups[-1].function = command.words[-1] if command.words else self.declared
            command.words, command.starts, self.declared = [], [], ""
            if word not in ("for", "select", "case"):
                return None
        elif is_keyword and word == self.groups[-1].closer and len(self.groups) > floor:
            return self.groups.pop()
        elif (is_keyword and word in ("do", "then", "else", "elif", "!")) or (
            not command.words and _ASSIGNMENT.match(word)
        ):
            return None
        command.words.append(word)
        command.starts.append(start)
        return None

    def _separate(self, command: Command, operator: str, after_group: bool, floor: int) -> bool:
        """Act on an operator. Returns whether it closed a group."""
        group = self.groups[-1]
        is_name = operator == "(" or (operator == ")" and group.closer == "esac")  # of a function, or a pattern
        if not is_name:
            self._finish(command, operator)
        if operator == "(":
            self._open("(")
            self.groups[-1].function = self.declared
            self.declared = command.words[-1] if command.words and self.text.startswith(")", self.at) else ""
        elif operator == ")" and group.closer == ")" and len(self.groups) > floor:
            self.groups.pop()
            return True
        elif operator == "&":
            for sent in self.commands[group.list_start :]:
                sent.background = True
        elif operator == "\n":
            self._read_heredocs()
        if operator in ("&", ";") or (operator == "\n" and (command.words or after_group)):
            group.list_start = len(self.commands)
        return False

    def _finish(self, command: Command, operator: str) -> None:
        if command.words and command.words[0] in ("for", "select", "case"):
            return
        first = _skip_wrappers(command.words)
        command.background = any(word.endswith(("setsid", "nohup")) for word in command.words[:first])
        command.words, command.starts = command.words[first:], command.starts[first:]
        if command.words:
            command.groups, command.followed_by = tuple(self.groups[1:]), operator
            self.commands.append(command)

    def _open(self, keyword: str) -> None:
        if len(self.groups) + self.depth > MAX_DEPTH:
            raise PastLimit(f"a shell script is nested deeper than the limit of {MAX_DEPTH} levels")
        self.groups.append(Group(keyword, len(self.commands)))

    def _read_heredocs(self) -> None:
        for command, delimiter in self.heredocs:
            end = re.compile(rf"^[ \t]*{re.escape(delimiter)}[ \t]*$", re.MULTILINE).search(self.text, self.at)
            command.stdin = Snippet(self.text[self.at : end.start() if end else None], self.script, self.at)
            self.at = end.end() if end else len(self.text)
        self.heredocs = []

    def _word(self, closer: str = "") -> str:
        """Read one word and take its quotes off. Substitutions stay as they were typed."""
        pieces: list[str] = []
        first = self.at
        quoted = False
        while self.at < len(self.text):
            start, character = self.at, self.text[self.at]
            if found := self._match(_QUOTED if quoted else _BARE):
                pieces.append(found[0])
            elif character == '"':
                quoted = not quoted
                self.at += 1
            elif character == "'" and (found := self._match(_SINGLE_QUOTED)):
                pieces.append(found[1])
            elif character == "\\":
                escaped = self.text[start + 1 : start + 2]
                pieces.append(
                    "" if escaped == "\n" else "\\" + escaped if quoted and escaped not in '"\\$`' else escaped
                )
                self.at += 2
            elif not self.operators and self._match(_PLAIN_OPERATORS):
                pieces.append(character)
            elif (character == "`" and closer != "`") or self.text.startswith(("$(", "<(", ">("), start):
                self.at += 1 if character == "`" else 2
                self._open("$(")
                self.scan("`" if character == "`" else ")")
                self.groups.pop()
                pieces.append(self.text[start : self.at])
            elif quoted or start == first or character == "{":
                if not (character == "{" and self._match(_SKIPPED) and self.at > start):
                    pieces.append(character)
                    self.at += 1
                if character == "\n":
                    break
            else:
                break
        return "".join(pieces)

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.at)
        if found:
            self.at = max(self.at, found.end())
        return found


def _skip_wrappers(words: list[str]) -> int:
    """The index of the program that really runs."""
    index = 0
    while index < len(words) and (wrapper := words[index].rpartition("/")[2]) in _WRAPPERS:
        index += 1
        while index < len(words) and (words[index].startswith("-") or _ASSIGNMENT.match(words[index])):
            if wrapper == "command" and words[index] in ("-v", "-V"):
                return len(words)
            index += 2 if words[index] in _WRAPPERS[wrapper] else 1
        index += wrapper == "timeout"
    return index

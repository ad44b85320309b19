"""Where a compose file holds what."""

from __future__ import annotations

import re

from ..values import Where

SECTIONS = ("services", "networks", "volumes", "configs", "secrets", "models")

_OF_A_SERVICE = [("environment",), ("annotations",), ("build", "args"), ("build", "labels"), ("deploy", "labels")]
_VARIABLES = ("environment", "labels", "annotations", "args")
_FREE_MAPS = (*_VARIABLES, "options", "driver_opts", "sysctls", "extra_hosts")
_NEVER_TEXT = (
    *("annotations", "cap_add", "cap_drop", "configs", "depends_on", "deploy", "devices", "driver_opts", "environment"),
    *("expose", "extra_hosts", "group_add", "healthcheck", "ipam", "labels", "links", "logging", "networks", "ports"),
    *("profiles", "secrets", "security_opt", "sysctls", "ulimits", "volumes", "volumes_from"),
)
_NAMED_VARIABLES = (("secrets", "environment"), ("configs", "environment"))
_TEXT_OR_LIST = ("command", "dns", "dns_search", "entrypoint", "env_file", "test", "tmpfs")
_ONLY_TEXT = (
    *("command", "container_name", "content", "context", "dockerfile", "domainname", "driver", "entrypoint", "file"),
    *("hostname", "image", "name", "network_mode", "platform", "restart", "source", "test", "user", "working_dir"),
)
_NUMBERS = re.compile(
    r"cpus|cpu_\w+|mem_\w+|memswap_limit|oom_score_adj|pids(?:_limit)?|(?:shm_)?size|scale|replicas|retries|weight|rate"
    r"|soft|hard|(?:gw_)?priority|parallelism|max_\w+|count"
).fullmatch


def variable_places(section: str) -> list[tuple[str, ...]]:
    """The keys that lead from a member of a section to `KEY=VALUE` strings, or a map, which a program gets as text."""
    return [("labels",), *(_OF_A_SERVICE if section == "services" else ())]


def literal(text: str) -> str:
    """Text that Compose will not interpolate."""
    return text.replace("$", "$$")


def takes_no_text(where: Where) -> bool:
    """Whether Compose wants a list or a map in this place."""
    if where and where[0] not in SECTIONS:
        return False
    return len(where) < 3 or (len(where) == 3 and where[2] in _NEVER_TEXT and where[::2] not in _NAMED_VARIABLES)


def takes_text_or_a_list(where: Where) -> bool:
    return is_an_option(where) and where[-1] in _TEXT_OR_LIST


def takes_a_number(where: Where) -> bool:
    return is_an_option(where) and where[0] == "services" and bool(_NUMBERS(str(where[-1])) or where[-2] == "ulimits")


def is_a_file_mode(where: Where) -> bool:
    """That of a tmpfs, or of a secret or a config that a service is given."""
    is_of_an_item = len(where) > 2 and isinstance(where[-2], int) and where[-3] in ("secrets", "configs")
    return where[-1] == "mode" and (is_of_an_item or where[-2:-1] == ("tmpfs",))


def is_split_into_words(where: Where) -> bool:
    """Whether text in this place is a command line."""
    return len(where) > 1 and where[-1] in ("command", "entrypoint") and where[-2] not in _FREE_MAPS


def holds_variables(key: str) -> bool:
    return key in _VARIABLES


def takes_only_text(where: Where) -> bool:
    """Whether it refuses a number or a boolean there."""
    if where == ("name",):
        return True
    if not where or where[0] not in SECTIONS or any(str(step).startswith("x-") for step in where[2:]):
        return False
    if isinstance(where[-1], int):
        return where[-2] not in ("ports", "expose", "group_add")
    return where[-1] in _ONLY_TEXT and where[-2] not in _FREE_MAPS


def is_an_option(where: Where) -> bool:
    """Whether the value is Compose's own to read, and is not handed to a program as text."""
    is_named = len(where) > 2 and where[0] in SECTIONS and isinstance(where[-1], str)
    return is_named and where[-2] not in _FREE_MAPS and not any(str(step).startswith("x-") for step in where[2:])

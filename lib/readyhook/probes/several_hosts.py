"""The base of probes whose URL may list several hosts, of which a client needs any one."""

from __future__ import annotations

import re
from typing import Any, ClassVar

from ..attempts.options import Options
from ..attempts.outcome import Outcome
from ..attempts.scope import Attempt
from ..net import failover, urls
from ..redaction import mask_url
from .base import Probe


class SeveralHostsProbe(Probe):
    # The ServiceProbe for one host. Its `attempt` must take any Scope.
    HOST: ClassVar[Any]

    @classmethod
    def tls_is_optional(cls, text: str) -> bool:
        return bool(cls.HOST.tls_is_optional(text))

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(mask_url(text), options)
        url, hosts = urls.parse_several(text)
        failover.check_count(hosts)
        self._hosts = [self.HOST(each, options) for each in self.one_for_each_host(text, url, hosts)]
        self.secrets.update([url.password or ""], *(each.secrets for each in self._hosts))

    def one_for_each_host(self, text: str, url: urls.Url, hosts: list[str]) -> list[str]:
        """Return a URL for each. Raises UsageError."""
        start, authority, rest = split(text)
        return [start + "".join(authority.rpartition("@")[:2]) + host + rest for host in hosts]

    def attempt(self, attempt: Attempt) -> Outcome:
        looks = [(each.unix_socket or each.url.authority, each.attempt) for each in self._hosts]
        return failover.any_ready(attempt, looks)


def split(text: str) -> list[str]:
    """Return what comes before the logins and hosts of a URL, those, and the rest."""
    return re.split("(?<=://)([^/?#]*)", text, maxsplit=1)

"""`dns:NAME`."""

from __future__ import annotations

import re

from ..attempts.options import Options
from ..attempts.outcome import READY, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net import dialing, urls
from .base import Probe


class DnsProbe(Probe):
    """Ready when this machine resolves the name.

    `dns:NAME`

    It has gone when the name server says that there is no such name.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options)
        name = text.partition(":")[2].lstrip("/")
        if not re.fullmatch(r"[\w.-]+", name):
            raise UsageError("dns: must be followed by just a host name, as in dns:db.internal")
        self._name = urls.parse(f"dns://{name}", 53).host

    def attempt(self, attempt: Attempt) -> Outcome:
        # Sorted, since a name server may rotate them and the reason should stay the same.
        addresses = sorted({address[0] for _, address in dialing.resolve(attempt, self._name)})
        return Outcome(READY, f"it resolves to {', '.join(addresses)}")

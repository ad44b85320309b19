"""`etcd:URL`."""

from __future__ import annotations

import contextlib
import re

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, NotYet, Outcome
from ..attempts.scope import Attempt
from ..net import http_client, urls
from . import web

_NO_LEADER = "a majority of the members must be running and able to reach each other"


class EtcdProbe(web.WebProbe):
    """Ready when `/health` says so, which needs a leader.

    `etcd:http://HOST:2379`, `etcd:https://HOST:2379`

    If the URL ends in `/readyz`, that is asked instead, and the reason names the checks that fail. A release without
    `/readyz` is asked for `/health`.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options, web.address_after_prefix(text, "etcd:http://127.0.0.1:2379"))
        path = self.url.path.rstrip("/")
        base = re.sub("/(health|readyz)$", "", path)
        self._readyz = None
        if path.endswith("/readyz"):
            self._readyz = self.url._replace(path=path, query="&".join(filter(None, [self.url.query, "verbose"])))
        self._health = self.url._replace(path=f"{base}/health")
        self._metrics = self.url._replace(path=f"{base}/metrics", query="")

    def attempt(self, attempt: Attempt) -> Outcome:
        return (self._readyz and self._ask_readyz(attempt, self._readyz)) or self._ask_health(attempt)

    def _ask_readyz(self, attempt: Attempt, url: urls.Url) -> Outcome | None:
        """Return None for a release that has only /health."""
        with self.get(attempt, url) as reply:
            status = reply.response.status
            if status not in (200, 503):
                return None if status == 404 else self.refusal(reply)
            said = reply.response.read_some()[0].decode(errors="replace")
        if status == 200 and said.split()[-1:] == ["ok"]:
            return Outcome(READY, "it is ready")
        failing = re.findall(r"^\[-\](\S+)(.*)", said, re.MULTILINE)[:10]
        if not failing:
            return Outcome(WAITING, f"{http_client.describe(status)}, and the reply is not etcd's")
        names = [name for name, _ in failing]
        hint = _NO_LEADER if "linearizable_read" in names else ""
        return Outcome(WAITING, f"it is not ready; failing: {', '.join(names)}", hint, tuple(map("".join, failing)))

    def _ask_health(self, attempt: Attempt) -> Outcome:
        with self.get(attempt, self._health) as reply:
            status = reply.response.status
            if status not in (200, 503):
                return self.refusal(reply)
            try:
                verdict = reply.response.json()
            except NotYet:
                verdict = None
        if not isinstance(verdict, dict) or "health" not in verdict:
            return Outcome(WAITING, f"{http_client.describe(status)}, and the reply is not etcd's")
        if status == 200 and verdict["health"] in ("true", True):
            return Outcome(READY, "it is healthy")
        cause = str(verdict.get("reason") or "")
        if "NO LEADER" in cause or (not cause and self._lacks_leader(attempt)):
            return Outcome(WAITING, "it has no leader", _NO_LEADER)
        return Outcome(WAITING, f"it is not healthy: {cause}" if cause else "it is not healthy")

    def _lacks_leader(self, attempt: Attempt) -> bool:
        """Before 3.5, /health gives no reason."""
        with contextlib.suppress(NotYet), self.get(attempt, self._metrics) as reply:
            return b"\netcd_server_has_leader 0\n" in reply.response.read_some()[0]
        return False

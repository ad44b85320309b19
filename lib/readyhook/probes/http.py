"""`http://` and `https://`."""

from __future__ import annotations

import re

from ..attempts import matching, options
from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..net.http_client import describe
from .web import Reply, WebProbe

# It has such a word, as /actuator/health/db and /-/ready do, or ends in one of the vaguer ones.
_HEALTH_PATH = (
    r"(?i)(?<![a-z])(?:(?:health(?:z|y|check)?|ready|readyz|readiness|livez|liveness|heartbeat)(?![a-z])"
    r"|(?:ping|status|up|live|alive|ht)(?:\.\w+)?/*$)"
)


class HttpProbe(WebProbe):
    """Ready when a GET gives a 2xx status, after at most 10 redirects.

    `http://[USER:PASSWORD@]HOST[:PORT][/PATH]`, and the same with `https://`

    - A password is sent by Basic authentication. Credentials and headers never follow a redirect to another server.
    - From a health path, such as `/healthz`, `/-/ready` or `/status`, a redirect to another server or to a page of HTML
      is not ready. That is a login or a maintenance page. If you test the body, that test decides instead.
    - Cookies that a redirect sets are sent for the rest of that chain. Each attempt starts with none.
    - The first 1 MiB of the body is read. gzip is not asked for, but is unpacked if it comes.
    - With `method: HEAD`, an option that reads the body is an error.
    - It has gone when the connection is refused. A 503 or a timeout does not show that.
    """

    OPTIONS = WebProbe.OPTIONS | options.CONTENT | options.CONDITIONS | {"expect_status", "method"}

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options, text)
        if options.method == "HEAD" and matching.reads_content(options):
            raise UsageError(f"the reply to HEAD has no body to check or keep: use the method GET for {self.label}")

    def attempt(self, attempt: Attempt) -> Outcome:
        with self.get(attempt, self.url) as reply:
            status = reply.response.status
            if status not in (self.options.expect_status or range(200, 300)):
                return self._failure(attempt, reply) or self.refusal(reply)
            # With a test of the body, the user has said what health looks like.
            detour = (
                ""
                if self.options.expect_text or matching.reads_json(self.options)
                else self._misleading_redirect(reply)
            )
            if detour:
                hint = "name the URL that answers for its health, or test the reply with expect_text"
                return Outcome(WAITING, f"it redirects to {detour}, which says nothing of its health", hint)
            if not matching.reads_content(self.options):
                return Outcome(READY, describe(status))
            body, whole = reply.response.read_some()
            outcome = matching.examine(attempt, self.options, body, "the body" if whole else "the body's first 1 MiB")
            if outcome.state == READY:
                return matching.after(describe(status), outcome)
            # Whatever its body says, a server that answers has not gone.
            outcome = outcome._replace(absent=False, retry_after=reply.response.retry_after())
            return matching.after(f"HTTP {status}", outcome)

    def _misleading_redirect(self, reply: Reply) -> str:
        """Where a health check has been sent instead of being answered, such as a login or a maintenance page."""
        asked, landed = self.url, reply.route.url
        if landed is asked or not re.search(_HEALTH_PATH, asked.path):
            return ""
        is_upgrade = (asked.scheme, landed.scheme, asked.host) == ("http", "https", landed.host)
        if not (is_upgrade or self._is_own_server(landed)):
            return f"another server, {landed!r}"
        is_a_page = "html" in reply.response.header("Content-Type").lower()
        return f"the page {landed.path}" if is_a_page and not re.search(_HEALTH_PATH, landed.path) else ""

    def _failure(self, attempt: Attempt, reply: Reply) -> Outcome | None:
        """A service that has failed often says so with a status of 500 or 503."""
        if not self.options.fail_if or "html" in reply.response.header("Content-Type"):
            return None
        outcome = matching.failure(attempt, self.options, reply.response.read_some()[0], "the body")
        return outcome and outcome._replace(reason=f"HTTP {reply.response.status}, and {outcome.reason}")

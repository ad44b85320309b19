"""`mesos:URL?role=R&cpus=1&mem=1088&ports=31320`."""

from __future__ import annotations

import re
from typing import Any

from ..attempts.options import Options
from ..attempts.outcome import READY, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..mesos import resources as mesos_resources
from ..mesos.resources import Agent, Resources
from . import web

_SCALARS = ("cpus", "mem", "disk", "gpus")
_MAX_REPLY = 16 * 1024 * 1024


class MesosProbe(web.WebProbe):
    """Ready when one active Mesos agent has that much free.

    `mesos:http://MASTER:5050?role=ROLE&cpus=1&gpus=1&mem=MB&disk=MB&ports=80,31000-31010`

    - Each parameter may be left out. The default role is `*`.
    - A role may use what is unreserved, its own reservations and its ancestors'. Where the master does not say which
      reservation a task uses, all use counts against the role.
    - Credentials do not follow a redirect to the leader. With authentication, name every master and use `any`.
    - The master's reply may have 16 MiB.
    - It is tested on recorded and written replies, and has met no live master.
    """

    def __init__(self, text: str, options: Options) -> None:
        super().__init__(text, options, web.address_after_prefix(text, "mesos:http://master:5050?cpus=1"))
        asked = self.url._replace(scheme="mesos").parameters({"role", "ports", *_SCALARS})
        self._role = asked.pop("role", "") or "*"
        self._wanted = Resources.from_summary({name: _amount(name, value) for name, value in asked.items()})
        # Not /health, which is 200 even with no leader.
        path = self.url.path.rstrip("/")
        if not path.endswith(("/slaves", "/state", "/state.json")):
            path += "/slaves" if path.endswith("/master") else "/master/slaves"
        self._agents_url = self.url._replace(path=path, query="")

    def attempt(self, attempt: Attempt) -> Outcome:
        with self.get(attempt, self._agents_url) as reply:
            if reply.response.status != 200:
                return self.refusal(reply)
            state = reply.response.json(_MAX_REPLY)
        try:
            registered = state["slaves"]
            agents = [Agent(entry) for entry in registered if mesos_resources.takes_tasks(entry)]
        except (AttributeError, LookupError, TypeError, ValueError):
            return Outcome(WAITING, "the reply is not a Mesos master's list of agents")
        if not agents:
            return Outcome(WAITING, "every agent is inactive or draining" if registered else "no agent has registered")
        return self._verdict(agents)

    def _verdict(self, agents: list[Agent]) -> Outcome:
        wanted, role = self._wanted, self._role
        shortfalls = [(agent.free_for(role).lacks(wanted), agent) for agent in agents]
        lacking, nearest = min(shortfalls, key=lambda pair: len(pair[0]))
        if not lacking:
            return Outcome(
                READY, f"{nearest.name} has {wanted} free for role {role}" if wanted else "an agent is active"
            )
        reason = f"no agent has {wanted} free for role {role}; the nearest, {nearest.name}, has {', '.join(lacking)}"
        return Outcome(WAITING, reason, next(filter(None, map(self._hint, agents)), ""))

    def _hint(self, agent: Agent) -> str:
        owners = [role for role in agent.roles if not agent.free_for(role).lacks(self._wanted)]
        if not owners:
            return ""
        return f"{agent.name} has them, but reserved to role {owners[0]}: ask for that role, or unreserve them"


def _amount(name: str, value: str) -> Any:
    if name in _SCALARS:
        if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?|\.[0-9]+", value):
            raise UsageError(f"{name} must be a number{', in MB' * (name in ('mem', 'disk'))}, not {value!r}")
        return float(value)
    try:
        if mesos_resources.parse_ports(value):
            return value
    except ValueError:
        pass
    raise UsageError(f"ports must be numbers or ranges, as in 80,31000-31010, not {value!r}")

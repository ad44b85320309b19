"""Steps that start no server, but return before their work is done."""

from __future__ import annotations

import re
import shlex

from .. import patterns
from ..syntax import jinja
from ..syntax.shell import Command
from .steps import Step
from .targets import Target

_MAKES_DEVICES = patterns.lazy(r"parted|partprobe|partx|kpartx|s[fg]disk|fdisk|mdadm|modprobe")
_ONLY_ENDS_IT = patterns.lazy(r"-(?:9|15|q|x|(?:SIG)?(?:KILL|TERM))")
_SELECTS = patterns.lazy(r"-[fxuU]+")
_MAY_COME_BACK = "a supervisor may start it again"
CLOCK = Target(
    "the clock",
    ["cmd:timedatectl show --property=NTPSynchronized --value"],
    {"expect_text": "^yes"},
    "a host that reaches no time server would now fail the play",
)


def target(step: Step) -> Target | None:
    command, given = step.command, step.task.arguments
    program = command.program if command else step.task.short_module
    words = command.words[1:] if command else []
    if _MAKES_DEVICES.fullmatch(program) or (program == "udevadm" and "trigger" in words):
        doubt = "the kernel may announce a device only later"
        return Target("udev to have made the devices", ["cmd:udevadm settle"], {}, doubt)
    if program == "virt" and "shutdown" in (given.get("state"), given.get("command")) and "uri" not in given:
        return _shut_off(given.get("name", ""))
    if program == "virsh" and len(words) == 2 and words[0] == "shutdown":
        return _shut_off(words[1])
    if program == "ip" and words[:2] == ["link", "set"] and words[-1] == "up" and len(words) in (4, 5):
        return Target("the interface", [f"interface:{words[-2]}"], {}, "it may be meant to have no address")
    if program == "cilium" and words[:1] in (["install"], ["upgrade"]) and "--wait" not in words:
        return Target(
            "Cilium", ["k8s:daemonset/cilium"], {"namespace": "kube-system"}, "it may be in another namespace"
        )
    if program == "timedatectl" and words in (["set-ntp", "true"], ["set-ntp", "on"], ["set-ntp", "yes"]):
        return CLOCK
    if program == "docker" and len(words) == 3 and words[:2] == ["stack", "rm"]:
        doubt = "the stack's networks may outlast its tasks"
        return Target("its tasks to be gone", [f"cmd:docker stack ps {words[2]}"], {"gone": True}, doubt)
    return _killed(command) if command and program in ("kill", "killall", "pkill") else None


def kills_for_good(step: Step) -> bool:
    """After a grace period. A wait in its place would fail the play on the very process that this is for."""
    command = step.command
    return bool(command and "kill" in command.program and not {"-9", "-KILL", "-SIGKILL"}.isdisjoint(command.words))


def _shut_off(domain: str) -> Target | None:
    options, doubt = {"expect_text": "shut off"}, "a guest may ignore the request"
    return Target("the machine to be off", [f"cmd:virsh domstate {domain}"], options, doubt) if domain else None


def _killed(command: Command) -> Target | None:
    *flags, name = [word for word in command.words[1:] if not _ONLY_ENDS_IT.fullmatch(word)] or [""]
    if command.program == "kill":
        text, doubt = f"file:/proc/{name}", "the variable may hold several ids, or none"
        is_known = not flags and bool(re.fullmatch(jinja.EXPRESSION, name)) and "join" not in name
    elif command.program == "pkill" and flags:
        words = [word for word in command.words[1:] if word == "-x" or not _ONLY_ENDS_IT.fullmatch(word)]
        text, doubt = f"cmd:pgrep {shlex.join(words)}", _MAY_COME_BACK
        is_known = all(_SELECTS.fullmatch(word) or re.fullmatch(r"[^'-][^']*", word) for word in words)
    else:
        text, doubt = f"process:{name}", f"{_MAY_COME_BACK}, and a part of a name is not enough for the wait"
        is_known = not flags and bool(re.fullmatch(r"\w[\w.-]*", name))
    return Target("it to be gone", [text], {"gone": True}, doubt) if is_known else None

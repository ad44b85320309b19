"""The unit, the container or the objects that a step has just started, as targets of a wait."""

from __future__ import annotations

from .. import patterns
from ..project import roles
from . import aftermath, containers, objects, targets, unit_files, units
from .steps import Step
from .targets import Target

OPENS_ITS_PORT_EARLY = "this server may open its port before it can answer, and the pause may be for that"

_SERVICE_MODULES = ("service", "systemd", "systemd_service")
_MACHINE_MODULES = patterns.lazy(
    r"ec2(?:_instance)?|gce|gcp_compute_instance|azure_rm_virtualmachine|(?:os_|hcloud_)?server|digital_ocean(?:_droplet)?"
    r"|linode(?:_v4)?|virt|ovirt_vm|proxmox(?:_kvm)?|vmware_guest(?:_powerstate)?|vsphere_guest|lx[cd]_container"
    r"|ipmi_power|rax|vultr(?:_server)?|cs_instance|scaleway_compute|one_vm"
)
_START_SCRIPT = patterns.lazy(r"start[\w-]*\.sh")
_MAKES_A_NODE = patterns.lazy(r"kubeadm join\b|get\.(?:k3s|rke2)\.io|(?:minikube|microk8s)[ .]start|kind create")
_RUNNING = ("present", "started", "running", "active", "poweredon", "powered-on", "on")
_BOOTS = patterns.lazy(
    r"virsh start |\b(?:qm|pct|lxc) (?:start|launch) |(?:lxc-start|virt-install) |ipmitool .*power on\b"
)


def target(step: Step, earlier: list[Step]) -> Target | None:
    """It has no `texts` if what was started cannot be waited for as it is."""
    if name := unit(step):
        return targets.together([_unit_target(each, step) for each in step.task.for_each_item(name)])
    if step.uses_kubernetes:
        return objects.changed_by(step, earlier)
    return aftermath.target(step) or containers.target(step, earlier)


def unit(step: Step) -> str | None:
    """The unit that a step starts or restarts."""
    if not step.command:
        is_start = step.task.arguments.get("state") in ("started", "restarted")
        return step.task.arguments.get("name") if is_start and step.task.module in _SERVICE_MODULES else None
    return units.started_by(step.command)


def subject(step: Step) -> str:
    """What the unit, the container or the services that a step starts are called."""
    given = [step.task.arguments.get("name", ""), *step.task.argument("services").texts]
    return (
        unit(step) or " ".join(given).strip() or (containers.name_of(step) or "").partition(":")[2].rpartition("/")[2]
    )


def waits_for_the_old_one(step: Step) -> bool:
    """Whether it starts a server, and returns only when any earlier instance has ended."""
    returns_early = step.task.node.get("async") or step.task.is_on("no_block") or "--no-block" in step.text
    in_background = step.command and step.command.background
    return not returns_early and not in_background and bool(unit(step) or containers.is_start(step))


def waits_for_its_reboot(step: Step) -> bool:
    return step.task.short_module in ("reboot", "win_reboot")


def boots(step: Step) -> bool:
    """Whether it starts a machine."""
    if step.command:
        return bool(_BOOTS.search(step.text))
    return bool(_MACHINE_MODULES.fullmatch(step.task.short_module)) and (
        step.task.arguments.get("state", "present") in _RUNNING
        and step.task.arguments.get("command", "start") in ("start", "droplet")
    )


def starts_a_server(step: Step) -> bool:
    """Whether nothing from before can answer for what it starts."""
    command = step.command
    if command and _MAKES_A_NODE.search(command.script.text):
        return True
    by_hand = command and (command.background or command.words[1:] == ["start"] or _START_SCRIPT.match(command.program))
    return bool(by_hand) or waits_for_the_old_one(step)


def starts_something(step: Step) -> bool:
    in_background = step.task.node.get("async") or (step.command and step.command.background)
    return bool(in_background or unit(step) or containers.is_start(step) or objects.is_change(step))


def leaves_all_as_it_is(step: Step) -> bool:
    """Whether it neither starts nor waits for anything, so that a pause after it is for an earlier step."""
    if step.command:
        words = set(step.command.words)
        return (
            step.command.program == "systemctl" and bool({"enable", "daemon-reload"} & words) and "--now" not in words
        )
    is_enabling = step.task.module in _SERVICE_MODULES and "state" not in step.task.arguments
    return is_enabling or step.task.short_module in ("firewalld", "ufw", "iptables")


def _unit_target(name: str, step: Step) -> Target | None:
    def resolved(text: str) -> str:
        return roles.with_defaults(text, step.task, step.source)

    if units.NO_SERVER.fullmatch(resolved(units.short(name))) or not waits_for_the_old_one(step):
        return None
    if unit_files.runs_containers(name, step):
        return unit_files.containers_of(name, step)
    known = units.well_known(
        name if units.scheme_of(name) else resolved(name), lambda each: resolved(f"{{{{ {each} }}}}").isdigit()
    )
    if known or opens_its_port_early(name, step):
        return known
    return units.listening(name, is_users=step.task.arguments.get("scope") == "user" or "--user" in step.text.split())


def opens_its_port_early(name: str, step: Step) -> bool:
    """Whether a unit is known to accept connections before it can answer."""
    spellings = f"{name} {roles.with_defaults(name, step.task, step.source)}"
    return bool(units.OPENS_EARLY.search(spellings)) or unit_files.runs_containers(name, step)

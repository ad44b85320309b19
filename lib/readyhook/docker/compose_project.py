"""A Compose project: the services that its file asks for, and the containers that the engine has."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any, Iterable, NamedTuple, Sequence

from .. import textfiles
from ..errors import UsageError, did_you_mean
from ..redaction import configs, secrets_in, variable_secrets
from . import compose_files, compose_source, stops
from .compose_source import COMPOSE_LABEL, Source, files_of, is_among
from .containers import ONE_SHOT_LABEL, Container, all_of
from .engine import Engine

STARTED = "service_started"
HEALTHY = "service_healthy"
COMPLETED = "service_completed_successfully"
_MAX_SECRET_BYTES = 64 * 1024


class Dependency(NamedTuple):
    condition: str = STARTED
    required: bool = True


class Service:
    def __init__(self, name: str, definition: dict[str, Any]) -> None:
        self.name = name
        self.definition = definition
        replicas = (definition.get("deploy") or {}).get("replicas")
        self.replicas = int(definition.get("scale", 1) if replicas is None else replicas)
        self.environment: dict[str, Any] = definition.get("environment") or {}
        # Compose then asks the registry or the builder even if the image is there.
        self.refreshes_image = definition.get("pull_policy") not in (None, "missing", "if_not_present", "never")
        modes = (str(definition.get(key)).partition(":") for key in ("network_mode", "ipc", "pid"))
        # The services whose namespaces it joins, and those whose volumes it borrows.
        self.joins = {other for kind, _, other in modes if kind == "service"}
        self.borrows = {
            re.sub("^service:", "", entry).partition(":")[0]
            for entry in definition.get("volumes_from") or ()
            if not entry.startswith("container:")
        }
        linked = {link.partition(":")[0] for link in definition.get("links") or ()}
        # Release 1 leaves the default network out.
        self.networks = list(definition.get("networks") or ([] if "network_mode" in definition else ["default"]))
        self.needs = dict.fromkeys(sorted(self.joins | self.borrows | linked), Dependency())
        depends_on = definition.get("depends_on") or {}
        for other in depends_on:
            terms = depends_on[other] if isinstance(depends_on, dict) else {}
            self.needs[other] = Dependency(**{key: terms[key] for key in Dependency._fields if key in terms})


class Project:
    def __init__(self, source: Source, model: dict[str, Any], chosen: Sequence[str] = ()) -> None:
        """With `chosen`, it has only those services and what they depend on. Raises UsageError."""
        self.source = source
        self.model = unescaped(model)
        # Release 1 prints no name.
        made_up = _normalized(source.given_name or os.path.basename(source.folder))
        self.name: str = model.get("name") or made_up or "default"
        definitions = self.model.get("services") or {}
        # What a provider runs is not a container.
        self.providers = [name for name, each in definitions.items() if "provider" in each]
        self.services = {name: Service(name, each) for name, each in definitions.items() if "provider" not in each}
        for name in set(chosen).difference(definitions):
            raise UsageError(f"{source.path} has no service {name}{did_you_mean(name, definitions)}")
        if chosen:
            self.services = {name: self.services[name] for name in self.with_needs(chosen)}
        # Those that the caller knows of and must not be shown, besides what `secrets` finds.
        self.known_secrets: set[str] = set()
        awaited = [
            (name, dependency.required)
            for service in self.services.values()
            for name, dependency in service.needs.items()
            if dependency.condition == COMPLETED
        ] + [
            (name, True)
            for name, service in self.services.items()
            if str((service.definition.get("labels") or {}).get(ONE_SHOT_LABEL)).lower() == "true"
        ]
        # The services that another one waits to see finished, and those that say so themselves.
        self.one_shots = {name for name, _ in awaited}
        # Those of them that nothing insists on.
        self.optional = self.one_shots - {name for name, required in awaited if required}

    @property
    def is_named(self) -> bool:
        """Whether the caller or the files give its name, which is otherwise its folder's."""
        documents = (document for file in self.source.files for document in compose_files.documents(file))
        return bool(self.source.given_name) or any("name" in document for document in documents)

    def in_order(self) -> list[str]:
        """The services, each after all that it depends on. Raises UsageError."""
        names: list[str] = []
        while left := self.services.keys() - names:
            free = sorted(name for name in left if left.isdisjoint(self.services[name].needs))
            if not free:
                cycle = ", ".join(sorted(left))
                raise UsageError(f"{self.source.path} has services that depend on each other: {cycle}")
            names += free
        return names

    def with_needs(self, names: Iterable[str]) -> list[str]:
        """These services and all that they depend on."""
        found = [name for name in dict.fromkeys(names) if name in self.services]
        for name in found:
            found += [other for other in self.services[name].needs if other in self.services and other not in found]
        return found

    def declared(self, section: str, key: str | None) -> dict[str, Any]:
        """One of its "networks", "volumes", "configs" or "secrets"."""
        return (self.model.get(section) or {}).get(key) or {}

    def secrets(self) -> set[str]:
        """What a report must not repeat: secret-looking variables, and its `secrets` as far as they can be read."""
        values = {value for service in self.services.values() for value in variable_secrets(service.environment)}
        for secret in filter(None, (self.model.get("secrets") or {}).values()):
            if secret.get("environment"):
                values.add(compose_source.variable(secret["environment"], self.source.variable_files).value)
            path = os.path.join(self.source.folder, secret.get("file") or "")
            # Reading a pipe would take the secret away from its container.
            if os.path.isfile(path):
                with contextlib.suppress(UsageError):
                    values.add(textfiles.decode(textfiles.read_bytes(path, _MAX_SECRET_BYTES), path))
        # A report names its services, and to mask one such name would only show that it is a password too.
        return (values | self.known_secrets) - self.services.keys()

    def unquotable_values(self) -> set[str]:
        """What a quoted log must not repeat: values that the compose files do not show, and inline configs' secrets."""
        values = {str(value) for service in self.services.values() for value in service.environment.values() if value}
        values.update(each.value for each in compose_source.variables(self.source.variable_files).values())
        # Such as the password of a URL.
        values.update(*map(secrets_in, list(values)))
        # Nobody could tell why a pull has failed without the image's name.
        shown = " ".join([self.name, *(service.definition.get("image") or "" for service in self.services.values())])
        for file in self.source.files:
            with contextlib.suppress(UsageError):
                shown += textfiles.read_text(file)
        values = {value for value in values if value not in shown}
        for config in filter(None, (self.model.get("configs") or {}).values()):
            variable = compose_source.variable(config.get("environment", ""), self.source.variable_files)
            values |= configs.secrets_of(config.get("content", variable.value).encode(errors="replace"))
        return configs.uncommon(values)

    def summaries(self, engine: Engine) -> list[dict[str, Any]]:
        """The engine's list of its containers, without those of `compose run`."""
        listed = engine.containers(label=of_project(self.name))
        return [each for each in listed if label(each, "oneoff") != "True"]

    def containers(
        self, engine: Engine, services: Iterable[str] | None = None, summaries: Sequence[dict[str, Any]] | None = None
    ) -> dict[str, list[Container]]:
        """Describe the containers of these services, by default all. Each service is a key, even if it has none."""
        found: dict[str, list[Container]] = {name: [] for name in (self.services if services is None else services)}
        for summary in self.summaries(engine) if summaries is None else summaries:
            description = label(summary, "service") in found and engine.inspect("containers", summary["Id"])
            if description:
                found[label(summary, "service")].append(Container(description, self.unquotable_values))
        stops.mark(engine, all_of(found))
        return {name: sorted(each, key=lambda container: container.name) for name, each in found.items()}


def label(summary: dict[str, Any], name: str) -> str:
    return str((summary.get("Labels") or {}).get(f"{COMPOSE_LABEL}.{name}", ""))


def of_project(name: str) -> list[str]:
    """The engine's filter for what Compose has made for this project; with "", for any."""
    return [f"{COMPOSE_LABEL}.project" + (f"={name}" if name else "")]


def made_from(engine: Engine, source: Source) -> list[dict[str, Any]]:
    """List the containers of files without reading them: those of the project that is named, or of any."""
    name = source.name or ("" if "$" in source.given_name else _normalized(source.given_name))
    listed = engine.containers(label=of_project(name))
    # An env file that cannot be read may be what tells one project of these files from another.
    telling = [] if name else source.env_files
    return [
        each
        for each in listed
        if source.made(each.get("Labels") or {})
        if all(is_among(file, files_of(each["Labels"], "environment_file")) for file in telling)
    ]


def unescaped(value: Any) -> Any:
    """Compose prints a project so that it could be read again, with `$$` for `$`."""
    if isinstance(value, dict):
        return {str(key).replace("$$", "$"): unescaped(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [unescaped(entry) for entry in value]
    return value.replace("$$", "$") if isinstance(value, str) else value


def _normalized(project_name: str) -> str:
    return re.sub(r"[^-_a-z0-9]", "", project_name.lower())

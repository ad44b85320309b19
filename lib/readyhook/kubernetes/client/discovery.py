"""Learn which kinds a server has, and find one by any name that kubectl knows it by."""

from __future__ import annotations

import difflib
from typing import Callable, Iterator, NamedTuple

from ...attempts.outcome import NotYet
from ...attempts.scope import Cancelled
from ...formats.documents import Data, maps_at, text_at, texts_at
from ..resources import Resource
from .api import Api, Refusal
from .background import BackgroundScope

# Since 1.27 two requests fetch everything. An older server ignores this and names only its groups.
_AGGREGATED = "".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList," for version in ("v2", "v2beta1")
)
_GROUP_PATIENCE = 3.0


class Served(NamedTuple):
    resource: Resource
    singular: str
    short_names: list[str]
    has_status: bool

    @property
    def names(self) -> tuple[str, ...]:
        return self.resource.plural, self.singular, self.resource.kind.lower()


class Catalogue(NamedTuple):
    # In the server's order of preference.
    served: list[Served]
    # The groups whose own server did not answer, so that their kinds are unknown.
    silent: list[str]

    def named(self, text: str) -> Served | None:
        """Find `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`."""
        name, dot, group = text.lower().partition(".")
        version, second_dot, rest = group.partition(".")
        places: list[Callable[[Resource], bool]] = [
            lambda resource: bool(second_dot) and (resource.version, resource.group) == (version, rest),
            lambda resource: not dot or resource.group == group,
            lambda resource: bool(group) and resource.group.startswith(f"{group}."),
        ]
        candidates = [each for each in self.served if name in each.names]
        candidates += [each for each in self.served if name in each.short_names]
        return next((each for fits in places for each in candidates if fits(each.resource)), None)

    def of_manifest(self, api_version: str, kind: str) -> Served | None:
        """Every version of a kind shows the same objects, so another will do if that one is not served."""
        group, _, version = api_version.rpartition("/")
        candidates = [each for each in self.served if (each.resource.group, each.resource.kind) == (group, kind)]
        return min(candidates, key=lambda each: each.resource.version != version, default=None)

    def near(self, text: str) -> str:
        """Return the kind that the text is probably a slip for, or ""."""
        name, dot, group = text.lower().partition(".")
        in_group = [each for each in self.served if not dot or each.resource.group == group]
        names = {known for each in in_group for known in (*each.names, *each.short_names)}
        groups = {each.resource.group for each in self.served if name in (*each.names, *each.short_names)}
        slips = [f"{known}{dot}{group}" for known in difflib.get_close_matches(name, names, n=1, cutoff=0.85)]
        # Two swapped letters cost a short name too much of its likeness.
        swapped = {name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(len(name) - 1)}
        slips += [f"{known}{dot}{group}" for known in sorted(swapped & names)]
        slips += [f"{name}.{known}" for known in difflib.get_close_matches(group, groups, n=1, cutoff=0.85)]
        return slips[0] if slips else ""


def discover(api: Api, background: BackgroundScope) -> Catalogue:
    catalogue = Catalogue([], [])
    for root in "/api", "/apis":
        background.begin_step()
        reply = api.get(background, root, accept=_AGGREGATED)
        for group in maps_at(reply, "items"):
            _add_aggregated(catalogue, group)
        for version in texts_at(reply, "versions"):
            _add_listed(catalogue, version, api.get(background, f"{root}/{version}"))
        for group_version in _group_versions(reply):
            _ask_group(catalogue, group_version, api, background)
        if not catalogue.served:
            raise NotYet("the server lists no kinds", "is this the address of a Kubernetes API server?")
    return catalogue


def _ask_group(catalogue: Catalogue, group_version: str, api: Api, background: BackgroundScope) -> None:
    """A group may be served by an add-on that is down or hangs, which must not keep us from the others."""
    background.begin_step(_GROUP_PATIENCE)
    try:
        _add_listed(catalogue, group_version, api.get(background, f"/apis/{group_version}"))
    except (Refusal, Cancelled) as error:
        if isinstance(error, Refusal) and error.status == 429:
            raise
        api.session.remaining()
        catalogue.silent.append(group_version.rpartition("/")[0])


def _add_aggregated(catalogue: Catalogue, group: Data) -> None:
    name = text_at(group, "metadata.name")
    for version in maps_at(group, "versions"):
        if version.get("freshness") == "Stale":
            catalogue.silent.append(name)
        for entry in maps_at(version, "resources"):
            names = text_at(version, "version"), text_at(entry, "resource"), text_at(entry, "responseKind.kind")
            resource = Resource(name, *names, namespaced=entry.get("scope") == "Namespaced")
            has_status = any(each.get("subresource") == "status" for each in maps_at(entry, "subresources"))
            singular = text_at(entry, "singularResource")
            catalogue.served.append(Served(resource, singular, texts_at(entry, "shortNames"), has_status))


def _group_versions(reply: Data) -> Iterator[str]:
    for group in maps_at(reply, "groups"):
        preferred = text_at(group, "preferredVersion.groupVersion")
        yield from sorted((text_at(each, "groupVersion") for each in maps_at(group, "versions")), key=preferred.__ne__)


def _add_listed(catalogue: Catalogue, group_version: str, reply: Data) -> None:
    group, _, version = group_version.rpartition("/")
    entries = {text_at(entry, "name"): entry for entry in maps_at(reply, "resources")}
    for plural, entry in entries.items():
        if "/" not in plural:
            resource = Resource(group, version, plural, text_at(entry, "kind"), bool(entry.get("namespaced")))
            names = text_at(entry, "singularName"), texts_at(entry, "shortNames")
            catalogue.served.append(Served(resource, *names, has_status=f"{plural}/status" in entries))

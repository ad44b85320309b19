"""`k8s:` and `k8s-file:`."""

from __future__ import annotations

import abc
import os
import re
import time
from typing import Iterable

from ..attempts import options
from ..attempts.options import Options
from ..attempts.outcome import FAILED, WAITING, Outcome
from ..attempts.scope import Attempt
from ..errors import UsageError
from ..formats.documents import text_at
from ..kubernetes.client.api import Refusal
from ..kubernetes.client.cluster import Cluster, View
from ..kubernetes.client.login import Login
from ..kubernetes.config import manifests, parameters
from ..kubernetes.config.parameters import Parameters
from ..kubernetes.status import selections
from ..kubernetes.status.judging import Examiner
from ..kubernetes.status.selections import Gap, Member
from ..kubernetes.status.survey import Survey
from .base import Probe

_CONNECTION = ("kubeconfig", "context", *sorted(options.TLS))
# A watch wakes us for a verdict. Attempts in between read only our copy, and keep the causes current.
_PAUSE = 0.25
# The longest that a final report waits for its causes.
_EVIDENCE_PATIENCE = 3.0


class _ObjectsProbe(Probe):
    OPTIONS = frozenset({*_CONNECTION, "namespace", "field_selector", "condition", "max_restarts", *options.CONDITIONS})

    def __init__(self, text: str, options: Options, query: str, *, alone: bool = False) -> None:
        """It is `alone` if it names one object."""
        super().__init__(text, options)
        self.wanted = parameters.parse(query, options, text)
        if self.wanted.condition and options.gone:
            raise UsageError(f"{text} cannot both have a condition and be gone; try {self.wanted.condition}=False")
        if options.gone and (options.expect or self.wanted.min_count):
            raise UsageError(f"{text} cannot both be gone and have {'expect' if options.expect else 'min_count'}")
        self.names_its_objects = alone
        self._examiner = Examiner(options, self.wanted, alone=alone)
        self._login = Login(options)

    @abc.abstractmethod
    def select(self, view: View, wanted: Parameters) -> Iterable[Member | Gap]:
        """Raises NotYet."""

    def attempt(self, attempt: Attempt) -> Outcome:
        session = attempt.session
        key = Cluster, *(getattr(self.options, name) for name in _CONNECTION)
        cluster = session.shared(key, lambda: Cluster(session, self._login))
        self.secrets = cluster.api.login.secrets
        try:
            return self._look(cluster, attempt)
        except Refusal as refusal:
            # Only the server knows which fields of a kind can be selected by.
            selects = self.wanted.selector or self.wanted.field_selector
            hopeless = selects and refusal.status == 400 and text_at(refusal.body, "reason") == "BadRequest"
            return refusal.outcome._replace(state=FAILED) if hopeless and not self.options.gone else refusal.outcome

    def _look(self, cluster: Cluster, attempt: Attempt) -> Outcome:
        once = attempt.session.once
        survey = self._survey(View(cluster, attempt, fresh=once))
        if survey.state != WAITING and not once:
            # Lists that no watch keeps current may be too old for a verdict that ends the wait.
            survey = self._survey(View(cluster, attempt, fresh=True))
        if survey.state == WAITING or self.options.stable:
            # By these, an object that is ready can still end the wait.
            all_matter = self.options.stable or self.options.fail_if or self.options.max_restarts is not None
            survey.view.await_changes(survey.awaited if self.names_its_objects and not all_matter else survey.read)
        if once or survey.state == FAILED:
            survey.view.evidence_until = time.monotonic() + min(_EVIDENCE_PATIENCE, attempt.remaining() / 2)
        return survey.outcome()._replace(retry_after=_PAUSE)

    def _survey(self, view: View) -> Survey:
        if not self.wanted.namespace:
            self.wanted = self.wanted._replace(namespace=self._login.access().namespace)
        return Survey(view, self.select(view, self.wanted), self._examiner)


class KindProbe(_ObjectsProbe):
    """Ready when the Kubernetes objects can be used.

    | Form | Waits for |
    |---|---|
    | `k8s:KIND/NAME` | one object |
    | `k8s:KIND`, `k8s:KIND?selector=app=web` | all objects of the kind, or those that match |
    | `k8s:workloads` | the Deployments, StatefulSets, DaemonSets, ReplicaSets, Jobs, Pods and claims of a namespace |

    - `KIND` is any name that kubectl takes, also of a custom resource: `deploy`, `Deployment`, `deployments.apps`.
    - A server that is down, a kind that is not installed, a missing object and an empty selection are all waited for.
    - `k8s:workloads` also covers ReplicationControllers. It leaves what a workload manages to that workload, and leaves
      out a CronJob's runs.
    - The parameters are `selector`, `field_selector`, `namespace`, `condition` and `min_count`, joined by `&`. A
      parameter wins over the option of its name.
    - With the namespace `*`, `k8s:KIND/NAME` means every object of that name.
    - Objects have gone when a working server says so. `k8s:workloads` then includes their pods and claims. A kind that
      is not installed has gone, unless its name looks like a slip for one that is.
    """

    OPTIONS = _ObjectsProbe.OPTIONS | {"min_count"}

    def __init__(self, text: str, options: Options) -> None:
        subject, _, query = text.partition(":")[2].partition("?")
        self._kind, slash, self._name = subject.partition("/")
        self._workloads = self._kind.lower() == "workloads"
        if (
            not re.fullmatch(r"[A-Za-z][A-Za-z0-9.-]*", self._kind)
            or self._kind == "all"
            or (self._workloads and slash)
        ):
            raise UsageError(f"{text} must be k8s:KIND/NAME, k8s:KIND?selector=LABELS or k8s:workloads")
        if slash:
            parameters.check_name(self._name, text)
        super().__init__(text, options, query, alone=bool(slash))
        if slash and self.wanted.selector:
            raise UsageError(f"{text} has both a name and a selector")
        if slash and self.wanted.min_count:
            raise UsageError(f"{text} names one object; give min_count to a selection, as in k8s:pods?min_count=2")

    def select(self, view: View, wanted: Parameters) -> Iterable[Member | Gap]:
        if self._workloads:
            return selections.workloads(view, wanted, with_parts=self.options.gone)
        if self._name:
            return selections.named(view, self._kind, self._name, wanted)
        return selections.matching(view, self._kind, wanted)


class ManifestProbe(_ObjectsProbe):
    """Ready when every Kubernetes object in a manifest can be used.

    `k8s-file:FILE`, `k8s-file:FOLDER`

    - Of a folder it reads the `.yaml`, `.yml` and `.json` files, but no subfolders. The path must exist.
    - It takes the parameters `field_selector`, `namespace` and `condition`. A namespace in the manifest wins.
    - Under Ansible the path is the host's, and the deadline starts once the manifests are read. A host without libyaml
      takes seconds for each megabyte.
    """

    def __init__(self, text: str, options: Options) -> None:
        # A file's name may hold a question mark too.
        path, *query = re.split(r"\?(?=\w+=)", text.partition(":")[2], maxsplit=1)
        if not path:
            raise UsageError("k8s-file: must be followed by a manifest or a folder of them")
        super().__init__(text, options, "".join(query))
        if self.wanted.selector:
            raise UsageError(f"{text} takes no selector; use k8s:KIND?selector=LABELS")
        if self.wanted.min_count:
            raise UsageError(f"{text} takes no min_count, since it needs all of its objects")
        # Those that name no namespace are where kubectl would have put them.
        if self.wanted.is_everywhere:
            self.wanted = self.wanted._replace(namespace="")
            self._examiner = Examiner(options, self.wanted, alone=False)
        self.names_its_objects = True
        self._path = os.path.expanduser(path)
        self._references: list[manifests.Reference] = []
        if os.path.exists(self._path):
            self.require_inputs()

    def require_inputs(self) -> None:
        self._read()

    def select(self, view: View, wanted: Parameters) -> Iterable[Member | Gap]:
        return selections.referenced(view, self._read(), wanted)

    def _read(self) -> list[manifests.Reference]:
        self._references = self._references or manifests.read(self._path)
        return self._references

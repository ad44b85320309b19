"""`readyhook.charm` works with ops 2.23 on Python 3.8, and with ops 3.

No other part of the library imports ops, so a classic hook script calls the others directly.

- A hook holds a lock on the whole machine. So look briefly, set a status and come back.
- A callable target runs on another thread, where ops does not load `StoredState`. Read the value before the wait.
- In a hook, `restart` waits for 20 s unless it has a `timeout`. A slower service is started once for one change, and
  whichever hook finds it up clears the restart. The action is called again only if it failed, a target in `ready` has
  failed, a service among them is stopped, or an hour has passed.
- With `rollback`, a service that is not up by the timeout has failed. Give a slow one a `timeout` that covers its
  start.
- Due restarts are kept in `/var/lib/juju/agents/unit-APP-NUMBER/readyhook`, which belongs to the charm's user. They
  outlive a failed hook, an upgrade on a machine, and the charm's container on Kubernetes. A unit that already has a
  folder under `/var/lib/readyhook` keeps it.
"""

from typing import TYPE_CHECKING

from .. import lazy_names
from .readiness import check, status, wait
from .reconciler import Reconciler
from .retry import Retry

if TYPE_CHECKING:
    from ..files.destination import Destination
    from .container_file import in_container
    from .pebble_target import PebbleTarget, pebble

__all__ = ["Destination", "PebbleTarget", "Reconciler", "Retry", "check", "in_container", "pebble", "status", "wait"]

_HOMES = {
    "..files.destination": ["Destination"],
    ".container_file": ["in_container"],
    ".pebble_target": ["PebbleTarget", "pebble"],
}
lazy_names.provide(__name__, _HOMES)

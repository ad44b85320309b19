"""An Ansible callback that keeps the built modules in the folder named by SHARED_MODULES, for the next run.

Ansible builds each module anew in every run, which takes longer than most tests' tasks.
"""

import os

from ansible import constants
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "share_modules"

    def v2_playbook_on_start(self, playbook):
        cache = os.path.join(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        if os.environ.get("SHARED_MODULES") and not os.path.exists(cache):
            os.symlink(os.environ["SHARED_MODULES"], cache)

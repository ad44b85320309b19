# SPDX-License-Identifier: GPL-3.0-or-later
"""The `timeline` callback: Ansible's events, handed to a recorder."""

from __future__ import annotations

DOCUMENTATION = r"""
name: timeline
type: aggregate
short_description: Show where a playbook's time went
version_added: 0.2.0
author: The Readyhook authors (!UNKNOWN)
description:
  - Ends a playbook with a short table of its fixed pauses, the delays of its C(until) loops, and what Readyhook's waits
    waited for, each with its file and line.
  - It counts wall-clock time, so hosts that wait together count once.
  - Beside a stdout callback that may be read by a program, such as C(ansible.posix.json), the table goes to stderr.
  - Of a task with C(no_log) it shows only when and where it ran.
requirements:
  - Enable it in the configuration, for example with C(ANSIBLE_CALLBACKS_ENABLED=readyhook.deploy.timeline).
options:
  path:
    description:
      - A file to write too, with mode 0600. If it cannot be written, there is a warning and the playbook does not fail.
      - A name that ends in C(.html) gives one self-contained page with a lane for each host, and C(.json) the table as
        data.
    type: str
    env:
      - name: READYHOOK_TIMELINE
    ini:
      - section: callback_readyhook_timeline
        key: path
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from ..module_utils.readyhook.errors import Error
from ..plugin_utils.timeline import accounting, saving, table
from ..plugin_utils.timeline.recording import Recorder, Task
from ..plugin_utils.timeline.steps import Step

# Any other may be read by a program.
_FOR_PEOPLE = {"counter_enabled", "debug", "default", "dense", "minimal", "oneline", "selective", "unixy", "yaml"}


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "readyhook.deploy.timeline"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._recorder = Recorder()
        self._tasks: dict[str, Task] = {}

    def v2_playbook_on_start(self, playbook: Any) -> None:
        try:
            saving.checked(self.get_option("path"))
        except Error as error:
            self._display.warning(f"the timeline will not be saved: {error}")
            self.set_option("path", None)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._recorder.play(play.get_name())

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        # Only now is the name as Ansible prints it, and the same for all hosts.
        self._tasks[task._uuid] = _described(task)

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self._tasks[task._uuid] = _described(task)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._recorder.start(host.name, task._uuid, self._tasks.get(task._uuid) or _described(task))

    def v2_runner_retry(self, result: Any) -> None:
        self._recorder.retry(_step(result, "ok"))

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._recorder.item(_step(result, "ok"))

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._recorder.item(_step(result, "unreachable" if result.is_unreachable() else "failed"))

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._recorder.item(_step(result, "skipped"))

    def v2_runner_on_ok(self, result: Any) -> None:
        self._recorder.finish(_step(result, "ok"))

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._recorder.finish(_step(result, "failed"))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._recorder.finish(_step(result, "skipped"))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._recorder.finish(_step(result, "unreachable"))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        record = self._recorder.record()
        account = accounting.account(record)
        for_people = str(constants.DEFAULT_STDOUT_CALLBACK).rpartition(".")[2] in _FOR_PEOPLE
        self._display.display(table.text(account), stderr=not for_people)
        if path := self.get_option("path"):
            try:
                saving.save(path, record, account)
            except Error as error:
                self._display.warning(f"the timeline was not saved: {error}")


def _described(task: Any) -> Task:
    path, _, line = str(task.get_path()).rpartition(":")
    no_log = constants.DEFAULT_NO_LOG if task.no_log is None else task.no_log
    return Task(task.get_name(), path, int(line) if line.isdigit() else 0, bool(no_log))


def _step(result: Any, status: str) -> Step:
    # These were private before ansible-core 2.19.
    modern = hasattr(result, "task")
    host, task = (result.host, result.task) if modern else (result._host, result._task)
    return Step(host.name, task._uuid, status, task, lambda: result.result if modern else result._result)

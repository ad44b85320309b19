"""Each recipe of the manual, on written replies: one that is ready and one that nearly is."""

import json
import re
import shlex

import pytest

from readyhook.cli import main
from tests.support.programs import ROOT
from tests.waiting.looks import look

PAGE = (ROOT / "docs/reference/conditions.md").read_text("utf-8")
RECIPES = re.findall("^readyhook wait (.*)", PAGE.replace("\\\n", " "), re.MULTILINE)


def groups(*states):
    return {"pgmap": {"num_pgs": len(states), "pgs_by_state": [{"state_name": state} for state in states]}}


def members(*states):
    return {"members": [{"role": "replica" if n else "leader", "state": state} for n, state in enumerate(states)]}


# In the page's order: ready, waiting, and for some failed.
REPLIES = [
    [{"quorum_names": list(names), "monmap": {"mons": [{}, {}, {}]}} for names in ("abc", "ab")],
    [{"num_osds": 3, "num_up_osds": up} for up in (3, 2)],
    [{"status": "HEALTH_WARN"}, {"status": "HEALTH_ERR"}],
    [groups("active+clean", "active+clean+scrubbing"), groups("active+clean", "peering")],
    [[{"State": "up"}, {"State": "up"}, {"State": last}] for last in ("up", "down")],
    [{"status": status} for status in ("available", "creating", "error_restoring")],
    [{"stack_status": f"CREATE_{end}"} for end in ("COMPLETE", "IN_PROGRESS", "FAILED")],
    [{"status": status, "number_of_nodes": 3} for status in ("yellow", "red")],
    [{"status": "green", "relocating_shards": count} for count in (0, 1)],
    [members("running", "streaming", "streaming"), members("running", "streaming", "starting")],
]


@pytest.mark.parametrize("number", range(len(RECIPES)))
def test_a_recipe(tmp_path, number):
    assert len(RECIPES) == len(REPLIES)
    given = main.load("wait")[1].parse(shlex.split(RECIPES[number]))
    for reply, state in zip(REPLIES[number], ["ready", "waiting", "failed"]):
        (tmp_path / "reply").write_text(json.dumps(reply))
        assert look(f"file:{tmp_path}/reply", expect=given.expect, fail_if=given.fail_if).state == state

"""Random edits, bad configs, kills and rivals, after each of which the promises of `restart` must hold.

python -m tests.host.random_changes SEED STEPS
"""

import collections
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import readyhook
from tests.support import systemd

from .watched import Watched


def files_of(app):
    return {path.name: (path.read_text(), path.stat().st_mode) for path in app.conf.parent.glob("*.conf")}


def edit(app, chance, word):
    path = chance.choice([app.conf, *(app.conf.with_name(f"{name}.conf") for name in "xy")])
    others = sorted(set(app.conf.parent.glob("*.conf")) - {app.conf, path})
    if others and chance.random() < 0.3:
        others[0].unlink()
    if chance.random() < 0.5:
        readyhook.render_file(path, f"{word}\n", restarts=app.name, state_dir=app.state)
    else:
        path.write_text(f"{word}\n")
    path.chmod(chance.choice([0o600, 0o640, 0o644]))


def run(system, seed, steps):
    """Return how often each thing has happened."""
    chance, app, tally = random.Random(seed), Watched(system).started(), collections.Counter()
    assert app.restart()[0] == 0
    for step in range(steps):
        good, run_before, events_before = files_of(app), system.property(app.name, "InvocationID"), app.events()
        kind = chance.choice(["fine", "fine", "bad", "bad", "invalid"])
        word = f"{kind}{step}"
        edit(app, chance, word)
        wanted = files_of(app) if kind == "fine" else good
        flags = [f"--validate=sh -c '! grep -rq invalid {app.conf.parent}'", *["--reload"] * chance.randrange(2)]
        command = list(map(str, app.command(*flags, stable="0.5")))
        mishap = chance.choice(["none", "kill", "kill", "rivals"])
        said = f"seed {seed}, step {step}: {kind}, {mishap}, {flags}"
        if mishap == "kill":
            for _ in range(chance.randint(1, 2)):
                system.run("timeout", "--signal=KILL", f"{chance.uniform(0.1, 1.2):.2f}", *command)
        calls = [
            subprocess.Popen([*system.enter, *command], stderr=subprocess.PIPE, text=True)
            for _ in range(1 + 2 * (mishap == "rivals"))
        ]
        answers = [(call.communicate()[1], call.returncode) for call in calls]
        said += f": {answers}"
        failed = [text for text, code in answers if code]
        assert all("rolled back" in text and "could not" not in text for text in failed), said
        # A call that was to be killed may have ended first.
        assert bool(failed) == (kind != "fine") or (mishap == "kill" and not failed), said
        assert files_of(app) == wanted, said
        loaded = " ".join(text.strip() for _, (text, _) in sorted(wanted.items()))
        assert (app.events()[-1].partition(" ")[2], system.property(app.name, "SubState")) == (loaded, "running"), said
        if kind == "invalid":
            assert (app.events(), system.property(app.name, "InvocationID")) == (events_before, run_before), said
        if kind != "fine":
            assert f"{word}\n" in [path.read_text() for path in app.state.glob(f"rejected/{app.name}/**/*.conf")], said
        if kind == "fine" and mishap != "kill":
            assert len(app.events()) == len(events_before) + 1, said
        assert app.restart() == (0, f"{app.name}: no restart is due\n"), said
        tally[kind, mishap] += 1
    return tally


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, systemd.systemd(Path(folder)) as manager:
        print(dict(run(manager, *map(int, sys.argv[1:]))))

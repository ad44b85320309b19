"""A unit with a folder of settings, which it loads at each start and reload. It dies of the word `bad`."""

import os

from tests.support.processes import eventually
from tests.support.programs import BIN


class Watched:
    def __init__(self, system, *settings, conf=None):
        self.system, self.name = system, f"watched-{os.urandom(4).hex()}.service"
        self.state, self.log = system.folder / "watched-state", system.folder / f"{self.name}.log"
        self.conf, self.unit_file = conf or system.folder / self.name / "app.conf", system.folder / "units" / self.name
        if not conf:
            self.conf.parent.mkdir()
            self.write("one")
        self.log.touch()
        script = f"""
            load() {{
              words=$(echo $(cat {self.conf.parent}/*.conf)); echo $1 $words >>{self.log}
              password=$(sed -n 's/^password = //p' {self.conf.parent}/*.conf)
              case $words in *bad*) echo cannot use it $password; exit 3;; esac
            }}
            trap 'load reload' HUP; load start
            while :; do sleep 600 & wait; done
        """
        system.add(script, "ExecReload=/bin/sh -c 'kill -HUP $MAINPID'", *settings, name=self.name)

    def started(self):
        self.system.systemctl("daemon-reload")
        self.system.systemctl("start", self.name)
        eventually(self.events)
        return self

    def write(self, word):
        self.conf.write_text(f"{word}\n")

    def command(self, *flags, unit=None, stable="0.1"):
        given = [self.name, f"--watch={self.conf.parent}", "--rollback", f"--state-dir={self.state}", "--timeout=60"]
        given += [f"--unit={unit or self.name}"] * (unit != "") + [f"--stable={stable}"] * bool(stable)
        return [BIN / "readyhook", "restart", *given, *flags]

    def restart(self, *flags, **more):
        """Return the exit code, and what it said."""
        done = self.system.run(*self.command(*flags, **more))
        return done.returncode, done.stderr

    def events(self):
        return self.log.read_text().splitlines()

    def has_logged(self, *events):
        eventually(lambda: len(self.events()) >= len(events))
        assert tuple(self.events()) == events

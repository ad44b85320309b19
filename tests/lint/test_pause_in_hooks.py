"""What is suggested for a sleep in a charm."""

import pytest

from .test_pause_evidence import only_finding


@pytest.mark.parametrize(
    ("before", "after", "targets"),
    [
        ("host.service_restart('shop')", "open_port(80)", '"systemd:shop?listening=true"'),
        ("service_start(name); log('started')", "open_port(80)", 'f"systemd:{name}?listening=true"'),
        ("check_call(['systemctl', 'restart', 'redis'])", "pass", '"redis://localhost"'),
        ("os.system('service shop start')", "post('http://localhost:1880/flows')", '"localhost:1880"'),
        ("service_restart('shop')", "assert service_running('shop')", '"systemd:shop", stable=45'),
        ("utils.restart('redis')", "pass", '"redis://localhost"'),
        ("service('start', 'mysql')", "pass", '"mysql://localhost"'),
        ("service('stop', 'mysql')", "pass", None),
        ("service_restart('shop')", "pass", None),
        ("service_stop('shop')", "open_port(80)", None),
        ("service_restart('nginx')", "open_port(80)", None),
        ("service_restart(self.name)", "open_port(80)", None),
        ("call(['systemctl', 'restart', self.name])", "open_port(80)", None),
        ("call(['systemctl', '--no-block', 'restart', 'shop'])", "open_port(80)", None),
        ("service_restart('shop'); migrate()", "open_port(80)", None),
    ],
)
def test_in_python(repo, before, after, targets):
    text = f"import time\n\ndef start(name):\n    {before}\n    time.sleep(45)\n    {after}\n"
    assert repo.fixed("hooks/start", f"#!/usr/bin/python3\n{text}", "--unsafe-fixes").endswith(text)
    assert only_finding(repo)["suggestion"] == (targets and f"readyhook.wait({targets}, timeout=90)")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("service shop restart\njuju-log done\nsleep 5\nopen-port 80", '"systemd:shop?listening=true"'),
        ("systemctl start $UNIT\nsleep 5\nsystemctl is-active $UNIT", '"systemd:$UNIT" --stable 5'),
        ("systemctl start consul\nsleep 5", '"http://localhost:8500/v1/status/leader" --expect-text :'),
        ("if true; then\n  systemctl start shop\nfi\nsleep 5\nopen-port 80", None),
        ("systemctl --no-block restart shop\nsleep 5\nopen-port 80", None),
        ("systemctl stop shop\nsleep 5\nopen-port 80", None),
    ],
)
def test_in_a_shell_script(repo, script, words):
    repo.write("hooks/start", f"#!/bin/sh\n{script}\n")
    assert only_finding(repo)["suggestion"] == (words and f"readyhook wait {words} --timeout 60")


def test_a_remainder_keeps_a_schedule_and_a_format_does_not(repo):
    code = "import time\ntime.sleep(60 - time.time() % 60)\ntime.sleep(float('%s' % wait))  # found\n"
    repo.assert_marked("fixed-pause", "hooks/start", f"#!/usr/bin/python3\n{code}")

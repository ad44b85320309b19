"""On a real systemd."""

import pytest

from tests.support.processes import eventually

from .watching import gate, listen, met, story, targets, watching

pytestmark = pytest.mark.slow

SERVE = "exec sleep 600"
ONE_SHOT = "Type=oneshot"


def test_what_starts_is_suggested_with_its_port(system):
    go = system.folder / "go"
    system.start(f"{gate(go)}; {listen(('0.0.0.0', 8081))}", name="slow.service")
    system.start(gate(f"{go}-b"), ONE_SHOT, name="migrate.service", until="start")
    system.add(listen(("127.0.0.1", 8080)), name="api.service")
    system.add(SERVE, name="odd.socket.service")
    system.add("true", ONE_SHOT, "RemainAfterExit=yes", name="set-up@main.service")
    wanted = ["api?listening=8080", "slow?listening=8081", "migrate", "odd.socket.service", "set-up@main"]
    wanted = {f"systemd:{each}" for each in wanted}
    assert met(system.enter, wanted) == set()
    with watching(system.enter) as watch:
        system.systemctl("start", "api", "odd.socket.service", "set-up@main")
        go.touch()
        (system.folder / "go-b").touch()
        watch.sees(":8080 opened", ":8081 opened", "migrate has finished", "api is active", "main is active")
        system.run("journalctl", "--sync")
        found = watch.end()
    assert story(found, "systemd:api") == ["is active"]
    assert story(found, "127.0.0.1:8080") == ["opened, by api.service"]
    assert story(found, "systemd:slow") == []
    assert (set(found["suggested"]), found["unseen"]) == (wanted, [])
    assert met(system.enter, wanted) == wanted


def test_what_fails_restarts_or_was_ready_before_is_told_but_not_suggested(system):
    go = system.folder / "again"
    system.start(SERVE, name="restarted.service")
    system.start(listen(("127.0.0.1", 4001)), name="old.service")
    system.add("exit 3", name="broken.service")
    system.add("exit 2", "Restart=always", "RestartSec=600", name="crashing.service")
    system.add(f"mkdir {system.folder}/once && exit 1; {SERVE}", "Restart=always", name="unproven.service")
    system.add(gate(go), ONE_SHOT, name="rerun.service")
    go.touch()
    system.systemctl("start", "rerun")
    eventually(lambda: met(system.enter, ["127.0.0.1:4001"]))
    with watching(system.enter) as watch:
        system.systemctl("restart", "--no-block", "restarted", "broken", "crashing", "unproven", "rerun")
        system.systemctl("stop", "old")
        watch.sees("rerun is starting")
        go.touch()
        system.reach("unproven", "running")
        watch.sees("broken has failed", "crashing is to be", "rerun has finished", "old has stopped", ":4001 closed")
        found = watch.end()
    assert story(found, "systemd:broken")[-1] == "has failed: it exited with code 3"
    assert story(found, "systemd:crashing")[-1] == "is to be restarted: it exited with code 2"
    assert story(found, "systemd:restarted")[-1] in ("was restarted", "is active")
    assert story(found, "127.0.0.1:4001") == ["closed; it was held by old.service"]
    assert (found["suggested"], found["suggested_gone"]) == ([], ["systemd:old"])
    assert found["notes"][-1] == "still starting when the time was up: systemd:crashing"
    assert met(system.enter, ["systemd:old"], "--gone") == {"systemd:old"}
    system.systemctl("stop", "crashing", "unproven")


def test_noise_is_left_out(system):
    noisy = ["user@1000.service", "sshd@3-10.0.0.1:22-10.0.0.2:5000.service", "systemd-hostnamed.service"]
    (system.folder / "units/rotate.timer").write_text("[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\n")
    system.add(SERVE, ONE_SHOT, name="rotate.service")
    for name in [*noisy, "postgresql@15-main.service"]:
        system.add(SERVE, name=name)
    with watching(system.enter) as watch:
        system.systemctl("start", "rotate.timer", *noisy)
        system.reach("rotate", "start")
        assert [system.property(name, "SubState") for name in noisy] == ["running"] * 3
        system.systemctl("start", "postgresql@15-main")
        watch.sees("main is active")
        found = watch.end()
    assert (targets(found), found["suggested"]) == ({"systemd:postgresql@15-main"}, ["systemd:postgresql@15-main"])
    assert not [note for note in found["notes"] if "rotate" in note]


def test_a_user_whom_systemd_does_not_answer_is_told_so_and_given_the_port(system, as_nobody):
    name = system.add(listen(("127.0.0.1", 8090)))
    with watching([*system.enter, "DOCKER_HOST=unix:///run/none"], program=as_nobody) as watch:
        system.systemctl("start", name)
        watch.sees(":8090 opened")
        found = watch.end()
    assert found["suggested"] == ["127.0.0.1:8090"]
    assert [each.split(":")[0] for each in found["unseen"]] == ["which process has another user's port", "units"]

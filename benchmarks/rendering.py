"""Unchanged renders beside their peers: `python -m benchmarks.rendering [--no-ansible]`.

Python: every candidate is called on a file that is already right, in alternating rounds, and the least CPU time of
a round counts. The peer is `ensure_contents` of charmlibs-pathops, if that is installed, given the same bytes.

Templates: a loop over 10 and over 3,000 variables, of which one in four needs quotes, beside Jinja and a write;
in Python, and as `readyhook render` beside a script. The least CPU time counts.

Growth: ten times the keys or services, both where the file has the same bytes and where it has to be parsed.
Refusals: the CPU time until input past a limit is turned away.

Ansible: one play over SSH on loopback, with pipelining, runs each task on a file that is already right, in turn. The
median time from a task's start to its result counts, as a callback sees them. A second play sets one `files` task
beside a `template` loop over the same 20 templates, and a third has the template of 3,000 variables.
It needs sshd and ansible-playbook.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

import jinja2
import yaml

import readyhook

from . import ratios

_CALLBACK = """
import json, os, time
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "clock"

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.task, self.start = task.name, time.perf_counter()

    def v2_runner_on_ok(self, result):
        with open(os.environ["CLOCK"], "a") as file:
            print(json.dumps([self.task, 1000 * (time.perf_counter() - self.start)]), file=file)
"""
LOOP = "{% for key, value in all.items() %}{{ key }}={{ value }}\n{% endfor %}"
_SCRIPT = """
import jinja2, json, sys
open(sys.argv[3], "w").write(jinja2.Template(open(sys.argv[1]).read()).render(json.load(open(sys.argv[2]))))
"""


def variables(count: int) -> dict[str, str]:
    return {f"KEY_{n}": f"value-{n}" if n % 4 else f"it's $pecial #{n}" for n in range(count)}


def project(count: int) -> dict[str, Any]:
    def service(n: int) -> dict[str, Any]:
        return {
            "image": f"registry.example/app-{n}:1.10",
            "restart": "always",
            "ports": [f"{8000 + n}:80"],
            "volumes": ["/etc/app:/etc/app:ro", f"/var/lib/app-{n}:/data"],
            "environment": variables(8),
            "logging": {"driver": "json-file", "options": {"max-file": "5"}},
        }

    return {"services": {f"app-{n}": service(n) for n in range(count)}}


def best_ms(*calls: Callable[[], object], repeats: int, rounds: int = 15) -> list[float]:
    best = [float("inf")] * len(calls)
    for call in calls:
        call()
    for _ in range(rounds):
        for index, call in enumerate(calls):
            start = time.process_time()
            for _ in range(repeats):
                if call():
                    raise AssertionError("the call changed the file")
            best[index] = min(best[index], 1000 * (time.process_time() - start) / repeats)
    return best


def unchanged(render: Callable[..., object], path: Path, data: object, by_hand: bool = False) -> Callable[[], object]:
    render(path, data)
    if by_hand:
        path.write_text("# a comment, so that the file has to be parsed\n" + path.read_text())
    return lambda: render(path, data)


def in_python(folder: Path) -> None:
    path = folder / "three.yaml"
    same = unchanged(readyhook.render_compose, path, project(3))
    parsed = unchanged(readyhook.render_compose, folder / "parsed.yaml", project(3), by_hand=True)
    for what, cost in zip(("same bytes", "same meaning"), best_ms(same, parsed, repeats=20)):
        ratios.figure(f"render_compose from the data of three services, {what}", cost, "ms", at_most=5)
    try:
        from charmlibs import pathops
    except ImportError:
        print("skipped the comparison with pathops: charmlibs-pathops is not installed")
        return
    text = path.read_text()
    file, compose, theirs, parsing = best_ms(
        lambda: readyhook.render_file(path, text, mode=0o600),
        lambda: readyhook.render_compose(path, text, mode=0o600),
        lambda: pathops.ensure_contents(path, text, mode=0o600),
        lambda: not yaml.load(text, yaml.CSafeLoader),
        repeats=100,
    )
    ratios.ratio("render_file, unchanged", file, "ensure_contents", theirs, at_most=1)
    ratios.ratio("render_compose of that text, which it also checks", compose, "ensure_contents", theirs)
    ratios.ratio("the same", compose, "ensure_contents after libyaml's load", theirs + parsing)


def templates(folder: Path) -> None:
    template, data = folder / "t.j2", folder / "data.json"
    template.write_text(LOOP)
    for count, kind in itertools.product((10, 3000), ("file", "env")):
        context, path = {"all": variables(count)}, folder / f"{kind}{count}"
        data.write_text(json.dumps(context))

        def ours(kind: str = kind, path: Path = path, context: Any = context) -> object:
            return getattr(readyhook, f"render_{kind}")(path, readyhook.template(template, context))

        def theirs(context: Any = context) -> None:
            (folder / "peer").write_text(jinja2.Template(template.read_text()).render(context))

        mine, peer = best_ms(ours, theirs, repeats=1)
        ratios.ratio(f"render_{kind} of a template with {count} variables", mine, "Jinja and a write", peer)
        command = ["-m", "readyhook", "render", kind, path, "--template", template, "--data", data]
        script = ["-c", _SCRIPT, template, data, folder / "peer"]
        mine, peer = map(min, zip(*[(process_ms(command), process_ms(script)) for _ in range(7)]))
        ratios.ratio("the same as a command", mine, "a script with Jinja", peer)


def process_ms(words: list[Any]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def growth(folder: Path) -> None:
    for render, make, count in (readyhook.render_env, variables, 500), (readyhook.render_compose, project, 20):
        for by_hand in False, True:
            few, many = (unchanged(render, folder / f"{n}-{by_hand}", make(n), by_hand) for n in (count, 10 * count))
            # Rounds of equal length are disturbed alike.
            ten_small, large = best_ms(lambda few=few: any(few() for _ in range(10)), many, repeats=1)
            what = f"{render.__name__} of {10 * count}, same {'meaning' if by_hand else 'bytes'}"
            ratios.ratio(what, large, f"of {count}", ten_small / 10, at_most=12)


def refusals(folder: Path) -> None:
    texts = {
        "an alias bomb": "x-0: &0 [a]\n" + "".join(f"x-{n}: &{n} [{f'*{n - 1}, ' * 9}]\n" for n in range(1, 30)),
        "100,000 levels of nesting": "x-a: " + "[" * 100_000 + "]" * 100_000,
        "17 MiB": "#" * (17 << 20),
    }

    def attempt(text: str) -> None:
        with contextlib.suppress(readyhook.RenderError):
            readyhook.render_compose(folder / "refused", text)
            raise AssertionError("it was not refused")

    for what, text in texts.items():
        ratios.figure(f"refusing {what}", *best_ms(lambda text=text: attempt(text), repeats=1, rounds=3), "ms")


def in_ansible(folder: Path, rounds: int = 12, count: int = 20) -> None:
    from tests.support import programs

    if not all(shutil.which(program, path=programs.SEARCH_PATH) for program in ("sshd", "ansible-playbook")):
        print("skipped the Ansible tasks: they need sshd and ansible-playbook")
        return
    (folder / "clock.py").write_text(_CALLBACK)
    readyhook.render_compose(folder / "compose.j2", project(3))
    source = {"src": "compose.j2", "mode": "0600"}
    modules = {
        "template": {"ansible.builtin.template": {**source, "dest": f"{folder}/builtin"}},
        "compose_file from src": {"readyhook.deploy.compose_file": {**source, "path": f"{folder}/src"}},
        "compose_file from data": {
            "readyhook.deploy.compose_file": {"path": f"{folder}/data", "definition": project(3)}
        },
        "env_file": {"readyhook.deploy.env_file": {"path": f"{folder}/env", "variables": variables(20)}},
    }
    timings = medians(folder, modules, rounds)
    for name in list(modules)[1:]:
        ratios.ratio(f"{name}, unchanged", timings[name], "template", timings["template"], at_most=0.5)

    for n in range(count):
        (folder / f"{n}.j2").write_text("".join(f"key_{k} = {{{{ inventory_hostname }}}}-{n}\n" for k in range(20)))
    each = {"src": "{{ item }}.j2", "dest": f"{folder}/loop-{{{{ item }}}}", "mode": "0600"}
    files = [{"src": f"{n}.j2", "path": f"{folder}/files-{n}"} for n in range(count)]
    many = {
        "loop": {"ansible.builtin.template": each, "loop": list(range(count))},
        "files": {"readyhook.deploy.files": {"files": files, "mode": "0600"}},
    }
    timings = medians(folder, many, rounds // 4)
    ratios.ratio(f"files, {count} unchanged", timings["files"], "a template loop", timings["loop"], at_most=1 / 25)

    (folder / "large.j2").write_text(LOOP)
    large = {
        module: {module: {"src": "large.j2", "dest": f"{folder}/{module}"}}
        for module in ("ansible.builtin.template", "readyhook.deploy.config_file", "readyhook.deploy.env_file")
    }
    (_, theirs), *ours = medians(folder, large, rounds // 2, all=variables(3000)).items()
    for module, cost in ours:
        ratios.ratio(f"{module} of a template with 3000 variables", cost, "template", theirs, at_most=1)


def medians(folder: Path, modules: dict[str, Any], rounds: int, **given: object) -> dict[str, float]:
    """The milliseconds of each task, after a first round that writes the files."""
    from tests.support import ansible, ssh

    (folder / "clock").write_text("")
    tasks = [{"name": name, **task} for _ in range(rounds + 1) for name, task in modules.items()]
    env = {"ANSIBLE_CALLBACK_PLUGINS": str(folder), "CLOCK": str(folder / "clock")}
    with tempfile.TemporaryDirectory() as keys, ssh.ssh_host(Path(keys), sys.executable) as host:
        run = ansible.run_tasks(folder, tasks, play={"vars": given}, hosts={"target": host}, env=env).succeeded()
    if f"changed={len(modules)} " not in run.output:
        raise AssertionError(f"only the first round may change anything:\n{run.output}")
    timings = [json.loads(line) for line in (folder / "clock").read_text().splitlines()][len(modules) :]
    return {name: statistics.median(ms for task, ms in timings if task == name) for name in modules}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--no-ansible", action="store_true", help="time only the Python calls")
    parts = [in_python, templates, growth, refusals] + ([] if parser.parse_args().no_ansible else [in_ansible])
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()

"""The linter beside ansible-lint, and beside the cost of merely parsing a tree.

    python -m benchmarks.linting [--tree FOLDER] [--kubeasz CHECKOUT] [--ansible-lint PROGRAM]

Every figure is of a fresh process with all default rules, start-up included; the linter has no cache. CPU time is user
plus system time, of the process and its workers. Ours and the floor's are run in turn, and the least of each counts.

The floor reads each .yml, .yaml and .py file once and parses it with libyaml's composer or with `ast.parse`. It builds
no Python data from the YAML, and skips links and .git. Without --tree, the tree is the installed ansible package.
Memory is the peak of the proportional set sizes of the process and its workers together, sampled every 10 ms.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from .ratios import figure, ratio

LINTER = str(Path(sys.executable).with_name("readyhook-lint"))
FLOOR = """
import ast, os, warnings, yaml
warnings.simplefilter("ignore")
for folder, folders, names in os.walk("."):
    folders[:] = [name for name in folders if name != ".git"]
    for path in (os.path.join(folder, name) for name in names if name.endswith((".yml", ".yaml", ".py"))):
        if not os.path.islink(path):
            with open(path, "rb") as file:
                data = file.read()
            try:
                ast.parse(data) if path.endswith(".py") else list(yaml.compose_all(data, yaml.CSafeLoader))
            except (SyntaxError, ValueError, yaml.YAMLError):
                pass
"""
ONE_FILE = """\
- name: Wait for the API
  pause: seconds=45
- name: Create the add-on
  command: kubectl --server=http://c40:8080 create -f dns.yaml
"""


class Cost(NamedTuple):
    cpu: float
    wall: float


def launch(command: list[str], folder: str) -> subprocess.Popen[bytes]:
    # An installed program has its bytecode, so a checkout gets to write it too.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["PATH"] = os.pathsep.join([os.path.dirname(command[0]), os.environ["PATH"]])
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def peak_megabytes(command: list[str], folder: str) -> float:
    process, peak = launch(command, folder), 0
    while process.poll() is None:
        with contextlib.suppress(OSError):
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            sizes = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *workers))
            peak = max(peak, sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", sizes))))
        time.sleep(0.01)
    return peak / 1024 or float("nan")


def cost(command: list[str], folder: str, exit_codes: tuple[int, ...] = (0, 1)) -> Cost:
    start = time.perf_counter()
    process = launch(command, folder)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -1
    if process.returncode not in exit_codes:
        sys.exit(f"{command[0]} exited with {process.returncode} in {folder}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start)


def least(costs: list[Cost]) -> Cost:
    return Cost(*map(min, zip(*costs)))


def large_tree(folder: str) -> None:
    rounds = [(cost([LINTER, "."], folder), cost([sys.executable, "-I", "-c", FLOOR], folder, (0,))) for _ in range(3)]
    ours, floor = (least(list(costs)) for costs in zip(*rounds))
    ratio("large tree, CPU", ours.cpu, "parsing alone", floor.cpu, at_most=1.3, unit="s")
    ratio("large tree, wall clock", ours.wall, "our CPU time", ours.cpu, unit="s")
    figure("large tree, memory", peak_megabytes([LINTER, "."], folder), "MB", at_most=200)


def one_file() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.yml").write_text(ONE_FILE)
        figure("one file", least([cost([LINTER, "main.yml"], folder) for _ in range(9)]).wall, "s", at_most=0.1)


def growing_role() -> None:
    """A role whose main.yml includes every other file, each with a pause."""
    costs = []
    for count in 200, 2000:
        with tempfile.TemporaryDirectory() as folder:
            tasks = Path(folder, "roles/shop/tasks")
            tasks.mkdir(parents=True)
            (tasks / "main.yml").write_text("".join(f"- include_tasks: part{n}.yml\n" for n in range(count)))
            for n in range(count):
                (tasks / f"part{n}.yml").write_text(ONE_FILE)
            costs.append(least([cost([LINTER, "."], folder) for _ in range(3)]).cpu)
    ratio("a role of 2,000 files, CPU", costs[1], "one of 200", costs[0], at_most=10, unit="s")


def beside_ansible_lint(program: str, checkout: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # ansible-lint leaves a cache in the project.
        folder = shutil.copytree(checkout, os.path.join(scratch, "kubeasz"), symlinks=True)
        ours = least([cost([LINTER, "."], folder) for _ in range(5)])
        theirs = cost([program, "--offline"], folder, exit_codes=(0, 2))
    ratio("kubeasz, CPU", ours.cpu, "ansible-lint", theirs.cpu, at_most=0.01, unit="s")
    ratio("kubeasz, wall clock", ours.wall, "ansible-lint", theirs.wall, at_most=0.01, unit="s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tree", help="a large tree, such as a folder of checkouts")
    parser.add_argument("--kubeasz", help="a checkout of easzlab/kubeasz")
    parser.add_argument("--ansible-lint", default=shutil.which("ansible-lint"))
    arguments = parser.parse_args()
    one_file()
    growing_role()
    ansible = importlib.util.find_spec("ansible")
    tree = arguments.tree or (os.path.dirname(ansible.origin) if ansible and ansible.origin else None)
    if tree:
        large_tree(tree)
    else:
        print("large tree: skipped, for want of --tree")
    if arguments.kubeasz and arguments.ansible_lint:
        beside_ansible_lint(os.path.abspath(arguments.ansible_lint), arguments.kubeasz)
    else:
        print("kubeasz: skipped, for want of --kubeasz and ansible-lint")


if __name__ == "__main__":
    main()

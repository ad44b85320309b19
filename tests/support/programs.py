"""Find the real programs that tests run, or skip with the reason."""

import glob
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
# Where .ci/run puts the programs that Debian lacks.
TOOLS = Path(os.environ.get("READYHOOK_TOOLS", ROOT / ".tools"))
SEARCH_PATH = os.pathsep.join(
    [
        str(BIN),
        str(TOOLS / "bin"),
        os.environ.get("PATH", ""),
        "/usr/sbin",
        "/sbin",
        *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True),
    ]
)


def missing(what):
    """Skip for want of something that .ci/run installs; under .ci/run that is a failure."""
    if os.environ.get("READYHOOK_REQUIRE_PROGRAMS"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def need(program, prefix=""):
    """`prefix` is a folder of TOOLS for a program whose libraries must stay off everyone's PATH."""
    own = shutil.which(program, path=TOOLS / prefix / "bin") if prefix else None
    return own or shutil.which(program, path=SEARCH_PATH) or missing(program)


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_namespaces():
    need_root()
    tried = subprocess.run([need("unshare"), "--net", "--mount", "true"], capture_output=True, text=True)
    if tried.returncode:
        pytest.skip(f"this machine refuses namespaces: {tried.stderr.strip()}")


def pythons():
    """The installed interpreters, by (major, minor)."""
    pyenv = os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv"))
    found = {sys.version_info[:2]: os.path.realpath(sys.executable)}
    for folder in [f"{TOOLS}/python*/bin", f"{pyenv}/versions/*/bin", "/usr/local/bin", "/usr/bin"]:
        for path in sorted(glob.glob(f"{folder}/python3.*")):
            minor = re.search(r"python3\.(\d+)$", path)
            if minor:
                found.setdefault((3, int(minor[1])), path)
    return found


def need_python(version):
    """The path of a version such as "3.8", or of the "newest"."""
    found = pythons()
    wanted = max(found) if version == "newest" else tuple(map(int, version.split(".")))
    return found.get(wanted) or missing(f"Python {version}")


def make_venv(folder, python, *requirements):
    """Make a virtual environment and return its bin folder. Without requirements it has no packages at all."""
    # A pip of its own takes seconds to install, but ours does not run on an older Python.
    older = [path for version, path in pythons().items() if version < sys.version_info[:2]]
    needs_pip = requirements and python in older
    subprocess.run([python, "-m", "venv", *([] if needs_pip else ["--without-pip"]), folder], check=True)
    if requirements:
        pip = [Path(folder, "bin/pip")] if needs_pip else [BIN / "pip", "--python", Path(folder, "bin/python")]
        # Compiling would take most of the time, for files that are mostly never imported.
        words = ["install", "--quiet", "--no-compile", *map(str, requirements)]
        subprocess.run([*pip, *words], check=True)
    return Path(folder, "bin")


def readyhook(*words, **settings):
    """Run the installed command."""
    return subprocess.run([BIN / "readyhook", *map(str, words)], capture_output=True, text=True, **settings)

"""What the collection's plugins document, read without Ansible."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[2]
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))


def text(path: str, name: str) -> str:
    source = (ROOT / "plugins" / path).read_text("utf-8")
    return str(re.findall(rf'\b{name} = r"""(.*?)"""', source, re.DOTALL)[0])


def section(path: str, name: str = "DOCUMENTATION") -> Any:
    return yaml.safe_load(text(path, name))


def options(module: str) -> dict[str, Any]:
    """Each option's documentation, under its name and under each alias."""
    page = section(f"modules/{module}.py")
    found = dict(page.get("options", {}))
    for fragment in page.get("extends_documentation_fragment", []):
        file, _, part = fragment.replace("readyhook.deploy.", "").partition(".")
        found = {**section(f"doc_fragments/{file}.py", part.upper() or "DOCUMENTATION")["options"], **found}
    return {each: option for name, option in found.items() for each in [name, *option.get("aliases", [])]}

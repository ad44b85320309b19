"""What the collection's modules document, read without Ansible."""

import re

import yaml

from .programs import ROOT

MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))


def section(path, name):
    return yaml.safe_load(re.search(rf'{name} = r"""(.*?)"""', (ROOT / "plugins" / path).read_text(), re.DOTALL)[1])


def options(module):
    """Each option's documentation, under its name and under each alias."""
    page = section(f"modules/{module}.py", "DOCUMENTATION")
    found = dict(page.get("options", {}))
    for fragment in page.get("extends_documentation_fragment", []):
        found = {**section(f"doc_fragments/{fragment.rpartition('.')[2]}.py", "DOCUMENTATION")["options"], **found}
    return {each: option for name, option in found.items() for each in [name, *option.get("aliases", [])]}

import pytest

RULE = "unsafe-yaml-load"


@pytest.mark.parametrize(
    "code",
    [
        "import yaml\nyaml.load(f)",
        "import yaml\nyaml.load(stream=f)",
        "import yaml\nyaml.load_all(f)",
        "import yaml\nyaml.unsafe_load(f)",
        "import yaml\nyaml.full_load_all(f)",
        *(f"import yaml\nyaml.load(f, Loader=yaml.{c}{k}Loader)" for c in ("", "C") for k in ("", "Unsafe", "Full")),
        "import yaml\nyaml.load(f, yaml.loader.FullLoader)",
        "import yaml as y\ny.load(f)",
        "import os, yaml as y\ny.load(f)",
        "from yaml import load\nload(f)",
        "from yaml import (\n    load as read,\n)\nread(f)",
        "from yaml import *\nload(f)",
        "import yaml\nread = yaml.load\nread(f)",
        "import yaml\nread = yaml.load if old else yaml.safe_load\nread(f)",
        "import yaml\nread = yaml.unsafe_load or None\nread(f)",
        "import yaml\ny = yaml\ny.load(f)",
        "import yaml\ntry:\n    from yaml import CLoader as L\nexcept ImportError:\n    L = None\nyaml.load(f, L)",
        "import yaml\nclass Mine(yaml.Loader): pass\nyaml.load(f, Mine)",
        "import yaml\ndef read(f, loader=yaml.Loader):\n    return yaml.load(f, loader)",
        "from ruamel.yaml import YAML\nreader = YAML(typ='unsafe')",
        "import ruamel.yaml\nruamel.yaml.YAML(typ='unsafe').load(f)",
        "import yaml\nprint 'old', 0755\ntry: pass\nexcept IOError, e: pass\nyaml.load(f)",
        "import yaml\nprint(f'{a['b']}')\nyaml.load(f)",
        "def fragment(f):\n    return yaml.load(f)",
        "import yaml\nname = 'ünï'; yaml.load(f)",
        "import yaml\nyaml.load(f)  # noqa: E501",
    ],
)
def test_found(repo, code):
    repo.assert_marked(RULE, "a.py", f"{code}  # found\n")


@pytest.mark.parametrize(
    "code",
    [
        *(f"import yaml\nyaml.load(f, {how}yaml.{k}Loader)" for how in ("", "Loader=") for k in ("Safe", "CBase")),
        "import yaml\nyaml.safe_load(f)",
        "from yaml import load, CSafeLoader as Loader\nload(f, Loader)",
        "import yaml\nclass Loader(yaml.SafeLoader): pass\nyaml.load(f, Loader)",
        "import yaml\nyaml.load(f, getattr(yaml, 'CSafeLoader', yaml.SafeLoader))",
        "import yaml\ndef read(f, loader):\n    return yaml.load(f, loader)",
        "from ruamel.yaml import YAML\nyaml = YAML()\nyaml.load(f)",
        "import ruamel.yaml\ndef read():\n    yaml = ruamel.yaml.YAML(typ='safe')\n    return yaml.load(f)",
        "try:\n    import ruamel.yaml as yaml\nexcept:\n    import yaml\nyaml.load(f, yaml.RoundTripLoader)",
        "import yaml, json\njson.load(f)\nself.yaml.load(f)\nload(f)",
        "def read(yaml):\n    return yaml.load(f)",
        "import yaml\n# yaml.load(f)\nprint('yaml.load(f)')",
        "import yaml\nyaml.load(f)  # nosec",
        "import yaml\nyaml.load(f)  # noqa: E501, S506",
    ],
)
def test_left_alone(repo, code):
    repo.assert_marked(RULE, "a.py", f"{code}\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hooks/install", "#!/usr/bin/env python3\nimport yaml\nyaml.load(f)  # found\n"),
        ("files/check", "import yaml\nyaml.load(f)  # found\n"),
        ("templates/a.py.j2", "import yaml\nport = {{ port }}\nyaml.load(f)  # found\n"),
        ("a.yml", "- shell: python3 -c 'import yaml,sys; yaml.load(sys.stdin)'  # found\n"),
        ("a.yml", "- shell: |\n    python - <<EOF\n    import yaml\n    yaml.load(f)  # found\n    EOF\n"),
        ("a.yml", "- shell: echo 'yaml.load(f)' > python.txt\n"),
        ("a.sh", 'x=$(python -c "import yaml; print(yaml.load(f))")  # found\n'),
    ],
)
def test_python_in_other_places(repo, name, text):
    repo.assert_marked(RULE, name, text)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.py", "é = yaml.load( f )  # keep\n", "é = yaml.safe_load( f )  # keep\n"),
        ("a.py", "yaml.load_all(yaml.load(f))\n", "yaml.safe_load_all(yaml.safe_load(f))\n"),
        ("a.py", "from yaml import load\nload(f)\n", "from yaml import safe_load\nsafe_load(f)\n"),
        (
            "a.py",
            "from yaml import load\nload(f)\nload(g)  # nosec\n",
            "from yaml import load, safe_load\nsafe_load(f)\nload(g)  # nosec\n",
        ),
        ("a.py", "print 'x'\nyaml.load(f)\n", "print 'x'\nyaml.safe_load(f)\n"),
        ("a.yml", '- shell: python -c "yaml.load(\\"a\\")"\n', '- shell: python -c "yaml.safe_load(\\"a\\")"\n'),
    ],
)
def test_a_call_with_no_loader_is_fixed(repo, name, before, after):
    assert repo.fixed(name, before) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("yaml.load(f, Loader=yaml.FullLoader)\n", "yaml.safe_load(f)\n"),
        ("yaml.load(\n    f.read(),\n    yaml.Loader,\n)\n", "yaml.safe_load(\n    f.read(),\n)\n"),
        ("yaml.unsafe_load(f)\n", "yaml.safe_load(f)\n"),
        ('YAML(typ="unsafe").load(f)\n', 'YAML(typ="safe").load(f)\n'),
    ],
)
def test_dropping_a_loader_needs_unsafe_fixes(repo, before, after):
    assert repo.fixed("a.py", before) == before
    assert "--unsafe-fixes" in repo.findings()[0]["fix_held_back"]
    assert repo.fixed("a.py", before, "--unsafe-fixes") == after


@pytest.mark.parametrize(
    "code",
    [
        "class Mine(yaml.Loader): pass\nyaml.load(f, Mine)\n",
        "yaml.load(f,  # why\n    yaml.Loader)\n",
        "yaml.load((f), yaml.Loader)\n",
        "read = yaml.load\nread(f)\n",
        "from yaml import load\nsafe_load = 1\nload(f)\n",
    ],
)
def test_what_cannot_be_fixed_cleanly_says_so(repo, code):
    assert repo.fixed("a.py", code, "--unsafe-fixes") == code
    assert repo.findings()[0]["fix_held_back"]


def test_the_code_is_never_run(repo):
    repo.write("yaml.py", "open('ran', 'w')\nimport yaml\nyaml.load(f)\n")
    repo.write("a.yml", "- pause: !!python/object/apply:os.mkdir [ran]\n")
    assert repo.places() == [("yaml.py", RULE)]
    assert not (repo.root / "ran").exists()


def test_python_that_another_program_runs(repo):
    script = """
        docker run python python3 -c 'import yaml; yaml.load(f)'  # found
        kubectl exec web -c app -- /usr/bin/python -c 'import yaml; yaml.load(f)'  # found
        echo python -c 'import yaml; yaml.load(f)'
        """
    repo.assert_marked(RULE, "a.sh", script)
    assert repo.fixed("a.sh", script).count("yaml.safe_load(f)'  # found") == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules.yaml", "span: !!python/tuple [1, 2]\n"),
        ("save.py", "import yaml\nyaml.dump((1, 2))\n"),
        ("tags.py", "import yaml\nyaml.add_constructor('!ref', print)\n"),
    ],
)
def test_a_tag_from_elsewhere_needs_unsafe_fixes(repo, name, text):
    repo.write(name, text)
    assert repo.fixed("a.py", "yaml.load(f)\n") == "yaml.load(f)\n"
    assert repo.findings()[0]["fix_held_back"].startswith(f"{name}:")
    assert repo.fixed("a.py", "yaml.load(f)\n", "--unsafe-fixes") == "yaml.safe_load(f)\n"
    repo.write("requirements.txt", "PyYAML>=6\n")
    assert repo.fixed("a.py", "yaml.load(f)\n") == "yaml.safe_load(f)\n"


def test_python_2_may_mix_tabs_and_spaces(repo):
    text = "import yaml\nif a:\n        print 'é'\n\tb = yaml.load(c)\n    \td = 'é', yaml.load(\n\te)\n"
    assert repo.fixed("a.py", text) == text.replace("yaml.load", "yaml.safe_load")


def test_an_alias_of_an_alias_is_followed_on_any_line(repo):
    code = """
        from yaml import (
            load as first,
        )
        second = (
            first
        )
        def read(text, third=second):
            return third(text)  # found
        """
    repo.assert_marked("unsafe-yaml-load", "a.py", code)


@pytest.mark.parametrize(("code", "is_fixed"), [("", True), ("from tools.a import store\n", False)])
def test_a_dump_holds_back_only_the_code_near_it_or_that_names_it(repo, code, is_fixed):
    repo.write("tools/a/store.py", "import yaml\nyaml.dump((1, 2))\nyaml.load(f)\n")
    assert ("safe_load" in repo.fixed("tools/b/read.py", f"{code}yaml.load(f)\n")) == is_fixed

"""Whatever the parser reads as a fault is found, however it is spelled."""

import pytest

POD = "apiVersion: v1\nkind: Pod\n"
CHARM = "import ops\nctx = {}\n"
SPELLINGS = [
    ("ignored-wait", "a.yml", "- wait_for: {port: 80}\n  ignore_errors:  # flaky\n    true\n"),
    ("ignored-wait", "a.yml", "- wait_for: {port: 80}\n  failed_when: >-\n    false\n"),
    ("ignored-kubectl-error", "a.yml", "- command: kubectl create -f a\n  ignore_errors: &lax true\n"),
    ("fixed-pause", "a.yml", "- wait_for:\n    msg: |\n      port: 80\n    timeout: 9\n"),
    ("fixed-pause", "a.yml", "&tasks\n- pause: seconds=9\n"),
    ("fixed-pause", "a.yml", "--- [{pause: seconds=9}]\n"),
    ("fixed-pause", "a.py", "import time, ops  # noqa\ntime.sleep(9)\n"),
    ("fixed-pause", "a.py", "import ops\nimport time\nnap = time.sleep\nnap(9)\n"),
    ("misplaced-pod-field", "a.yml", "apiVersion: v1\n'kind' :  # why\n  Pod\nspec: {tty: true}\n"),
    ("misplaced-pod-field", "a.yml", "a: &a Pod\napiVersion: v1\nkind: *a\nspec: {tty: true}\n"),
    ("compose-version", "a.yml", '{"version": "3", "services" : {"web": {"image": "a"}}}'),
    ("doubled-slash", "vars/a.yml", "{api: http://a/, pods: '{{ api }}/pods'}"),
    ("unsafe-yaml-load", "a.py", "from ruamel.yaml import YAML\nYAML(typ='unsafe')\n"),
    ("compose-v1", "a.yml", "- docker_service: {project_src: /a}\n"),
    ("compose-v1", "a.env", "COMPOSE_VERSION=1.24.0\n"),
    ("ignored-wait", "a.yml", "- command: oc rollout status dc/a\n  ignore_errors: true\n"),
    ("endless-retry", "a.py", "import ops\nfrom tenacity import retry\n@retry()\ndef a(): pass\n"),
    ("compose-v1", "a.yml", "- pip:\n    name: docker-compose  # old\n    version: 1.24.0\n"),
    ("compose-version", "a.yml", "version: '3'\n? services\n: web: {image: a}\n"),
    ("compose-value", "compose.yaml", "services:\n  a:\n    environment:\n      V:\n        1.10\n"),
    ("compose-value", "compose.yaml", "services:\n  a:\n    annotations: {v: 1.10}\n"),
    ("compose-value", "compose.yaml", "networks:\n  a:\n    labels: {v: 1.10}\n"),
    ("misplaced-pod-field", "a.yml", f"{POD}spec:\n  initContainers: []\n  tty: true\n"),
    ("misplaced-pod-field", "a.yml", "apiVersion: v1\nkind:\n  Pod\nspec:\n  containers: []\n  tty: true\n"),
    ("unsafe-yaml-load", "a.py", "import yaml\nread = yaml.load  # old\nread(text)\n"),
    ("unsafe-yaml-load", "a.py", "import os, \\\n    yaml as y\ny.load(text)\n"),
    ("logged-context", "a.py", f"{CHARM}log(\n    ctx  # all of it\n)\n"),
    ("apt-key", "a.py", f"{CHARM}run('echo \"#\"; apt-key add key')\n"),
    ("doubled-slash", "vars/a.yml", "api:\n  http://a/\npods: '{{ api }}/pods'\n"),
    ("doubled-slash", "vars/a.yml", "'api': http://a/\npods: '{{ api }}/pods'\n"),
    ("cni-config", "a.json", '{"ipam": {}, "cniVersion": "1.0.0", "name": "a"}'),
]


@pytest.mark.parametrize(("rule", "name", "text"), SPELLINGS)
def test_an_unusual_spelling_is_found(repo, rule, name, text):
    repo.write(name, text)
    assert repo.places() == [(name, rule)]


def test_an_import_in_a_string_makes_no_charm(repo):
    repo.write("a.py", 'import time\nEXAMPLE = """\nimport ops\n"""\ntime.sleep(9)\n')
    assert repo.findings() == []

"""Exact templates and undefined variables in Ansible, whose templating differs from release to release."""

import json

from tests.formats import readers
from tests.support import ansible

PASSWORD = "hunter2 $word #'1"
TEMPLATES = {
    "env.j2": """#jinja2: lstrip_blocks: True
# {{ ansible_managed }}
{% macro line(key, value) %}{{ key }}={{ value }}{% endmacro %}
{% for key, value in settings.items() %}
  {% include "line.j2" %}

{% endfor %}
{{ line("BY_MACRO", password) }}
RIGHT={{ password | readyhook.deploy.env_quote }}
BY_VARIABLE={{ quoted }}
LOOKED_UP={{ lookup("pipe", "echo >>" ~ counter ~ "; echo 'a $b'") }}
NESTED={{ lookup("template", "nested.j2") }}
NOTHING={{ nothing }}
LIST={{ range(2) }} {{ (1, 2) }}
FORMATTED={{ "{}".format(password) }}
{{ reference | safe }}
FILTERED={{ missing.a.b | default("x") | upper }}{{ "%(fine)s" % partly }}{{ settings | map("lower") | list | length }}
""",
    "no-tags.j2": "A=${B}\n",
    "line.j2": "{{ key }}={{ value }}",
    "nested.j2": "{% include 'word.j2' %}",
    "word.j2": "{{ 'word' }}",
    "compose.j2": """services:
  web:
    image: "web:{{ version }}"
    command: {{ ["a b", "c"] | to_json }}
    logging:
      {{ {"driver": "local"} | to_nice_yaml | indent(6) }}
    labels:
      {{ settings | to_nice_yaml | indent(6) }}
    environment:
      VERSION: {{ version }}
      RIGHT: {{ "a: b" | to_json }}
      ESCAPED: {{ dollar | regex_replace('[$]', '$$') }}
      PASSWORD: "{{ password }}"
""",
    "gaps.j2": "{{ one }} {{ two | upper }}\n{% if three %}{% endif %}{{ known | default(1) }}{% include 'gap.j2' %}\n",
    "failing.j2": "{% include 'gaps.j2' %}{{ lookup('pipe', 'echo >>' ~ counter ~ five) }}",
    "gap.j2": "<{{ four.key }}>",
}


def play(folder, **settings):
    for name, text in TEMPLATES.items():
        (folder / name).write_text(text)
    env, compose = {"kind": "env", "src": "env.j2"}, {"kind": "compose", "src": "compose.j2"}
    files = [
        {**env, "path": "plain.env", "exact": False},
        {**env, "path": "exact.env"},
        {**compose, "path": "plain.yaml", "exact": "no"},
        {**compose, "path": "exact.yaml"},
        {"kind": "env", "src": "no-tags.j2", "path": "no-tags.env"},
        {"kind": "json", "content": '{"a": "{{ quote }}", "b": {{ 1 }}}', "path": "content.json"},
        {"kind": "env", "content": "{{ by_reference }}", "path": "content.env"},
        {"kind": "unit", "content": "[Service]\nEnvironment=A={{ dollar }}-{{ quote }}\n", "path": "a.service"},
        {"src": "gaps.j2", "path": "empty", "undefined": "empty"},
    ]
    tasks = [
        {"name": "files", "readyhook.deploy.files": {"files": files}},
        {"readyhook.deploy.yaml_file": {"content": "a: {{ item }}\n", "path": f"{folder}/loop"}, "loop": ["b", "c #d"]},
        {"ansible.builtin.template": {"src": "env.j2", "dest": f"{folder}/built-in.env"}},
        {"name": "gaps", "readyhook.deploy.env_file": {"src": "failing.j2", "path": "x"}, "ignore_errors": True},
    ]
    variables = {
        "password": PASSWORD,
        "settings": {"DB_PASSWORD": "{{ password }}", "FINE": "a b"},
        "quoted": "{{ dollar | quote }}",
        "dollar": "pa$word",
        "quote": 'a"b',
        "by_reference": "A={{ dollar }}\nB={{ quoted }}\n",
        "version": "1.10",
        "partly": {"fine": "y"},
        "reference": "MEANT=${X}",
        "nothing": None,
        "counter": str(folder / "counter"),
    }
    for each in files:
        each["path"] = str(folder / each["path"])
    return ansible.run_tasks(folder, tasks, play={"vars": variables}, **settings).succeeded()


def check(tmp_path, bin):
    run = play(tmp_path, bin=bin)
    said = " ".join(run.output.split())
    assert (tmp_path / "plain.env").read_bytes() == (tmp_path / "built-in.env").read_bytes()
    assert (tmp_path / "counter").read_text() == "\n" * 3
    assert "DEPRECATION" not in said
    assert "hunter2" not in said + json.dumps(run.records)

    found = readers.compose(tmp_path / "exact.env")
    assert {found[key] for key in ("DB_PASSWORD", "BY_MACRO", "RIGHT", "FORMATTED")} == {PASSWORD}
    assert (found["BY_VARIABLE"], found["LOOKED_UP"], found["NESTED"]) == ("pa$word", "a $b", "word")
    web = readers.undoubled(readers.compose_config(tmp_path / "exact.yaml"))["services"]["web"]
    assert web["environment"] == {"VERSION": "1.10", "RIGHT": "a: b", "ESCAPED": "pa$word", "PASSWORD": PASSWORD}
    assert (web["labels"]["DB_PASSWORD"], web["command"]) == (PASSWORD, ["a b", "c"])

    assert json.loads((tmp_path / "content.json").read_text()) == {"a": 'a"b', "b": 1}
    assert readers.compose(tmp_path / "content.env") == {"A": "pa$word", "B": "pa$word"}
    assert (tmp_path / "loop").read_text() == 'a: "c #d"\n'
    assert (tmp_path / "a.service").read_text() == '[Service]\nEnvironment="A=pa$word-a\\"b"\n'

    assert (tmp_path / "empty").read_text() == " \n1<>\n"
    assert run["gaps"]["msg"].replace(" is undefined", "") == (
        "cannot render gaps.j2, line 1: 'one'; line 1: 'two'; line 2: 'three'; gap.j2, line 1: 'four'; "
        "failing.j2, line 1: 'five'"
    )

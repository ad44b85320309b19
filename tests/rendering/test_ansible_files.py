"""The file modules and filters, over SSH on a host whose Python has no packages.

Ansible is slow to start, so most tests share one play. Each has a part of it, which a function marked `@part` prepares.
"""

import base64
import datetime
import importlib.util
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.formats import readers
from tests.support import ansible, programs
from tests.support.programs import BIN

pytestmark = pytest.mark.slow

SECRET = "hunter2 $x 'q' #1"

FILES = """
- name: env
  readyhook.deploy.env_file:
    path: "{{ out }}/app.env"
    variables: {LEVEL: "{{ level }}", NESTED: 1, DB_PASSWORD: "{{ password }}"}
- name: compose
  readyhook.deploy.compose_file:
    path: "{{ out }}/compose.yaml"
    definition:
      version: "2.4"
      services:
        web: {image: "web:{{ level }}", env_file: [app.env], environment: {TOKEN: "{{ password }}"}}
- name: cni
  readyhook.deploy.cni_config:
    path: "{{ out }}/10.conflist"
    config: {cniVersion: 1.0.0, name: "{{ level }}", plugins: [{type: own, token: "{{ password }}"}]}
- name: config
  readyhook.deploy.config_file:
    dest: "{{ out }}/app.conf"
    content: "level {{ level }}\\npassword {{ password }}\\n"
    mode: 0640
"""
NAMES = ["env", "compose", "cni", "config"]
PARTS = {}


def part(prepare):
    """It gets the play's folder and an `out` of its own, and returns the keys of a block."""
    PARTS[prepare.__name__] = prepare
    return prepare


def mark(name, command="true"):
    """A task that starts a stretch of the play, and runs a command on the controller."""
    return {"name": f"mark {name}", "ansible.builtin.set_fact": {"ran": f"{{{{ lookup('pipe', {command!r}) }}}}"}}


def stretch(run, name):
    """From that mark to the next."""
    output = run.output.partition(f"TASK [mark {name}]")[2].partition("TASK [mark ")[0]
    marks = [place for place, record in enumerate(run.records) if record["task"].startswith("mark ")]
    [start] = [place for place in marks if run.records[place]["task"] == f"mark {name}"]
    return ansible.Run(0, output, run.records[start + 1 : next((place for place in marks if place > start), None)])


def vaulted(text):
    return VaultLib().encrypt(text, VaultSecret(b"open-sesame")).decode()


@pytest.fixture(scope="module")
def shared(tmp_path_factory, ssh_hosts):
    """Gives the run and the `out` of a part."""
    folder, tasks = tmp_path_factory.mktemp("play"), []
    for name, prepare in PARTS.items():
        block = prepare(folder, folder / name)
        tasks += mark(name), {**block, "vars": {"out": str(folder / name), **block.get("vars", {})}}
    (folder / "vault-key").write_text("open-sesame")
    flags = "-vvv", "--diff", "--vault-password-file", "vault-key", "-e", "@vars.yml"
    keys = {"environment": {"READYHOOK_STATE_DIR": str(folder / "state")}}
    run = ansible.run_tasks(folder, tasks, *flags, play=keys, hosts=ssh_hosts).succeeded()
    return lambda name: (stretch(run, name), folder / name)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def play(tmp_path, out, state_dir, ssh_hosts):
    def run(tasks, *flags, hosts=ssh_hosts, env=None, **variables):
        keys = {"vars": {"out": str(out), **variables}, "environment": {"READYHOOK_STATE_DIR": str(state_dir)}}
        return ansible.run_tasks(tmp_path, tasks, *flags, play=keys, hosts=hosts, env=env)

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def remote_operations(run):
    return len(re.findall(r"SSH: EXEC .*python", run.output))


def assert_no_secret(text):
    assert "hunter2" not in text
    for word in re.findall("[A-Za-z0-9+/]{16,}", text):
        assert b"hunter2" not in base64.b64decode(word[: len(word) // 4 * 4])


@part
def life(folder, out):
    """After a stage, what it has left is copied to a folder of its name."""

    def stage(name, level, password=SECRET, then="true", tasks=FILES, **keys):
        block = {"block": yaml.safe_load(tasks), "vars": {"level": level, "password": password}, **keys}
        copy = shlex.join(["cp", "-a", str(out), str(folder / name)])
        return [mark(name), block, mark(f"after {name}", f"if test -e {out}; then {copy}; fi; {then}")]

    # No syslog daemon runs here, so the interpreter is given a `syslog` that writes to a file.
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(
        f"import syslog\nsyslog.syslog = lambda _, line: print(line, file=open({str(folder / 'log')!r}, 'a'))\n"
    )
    removals = yaml.safe_load(FILES)
    for task in removals:
        next(value for key, value in task.items() if key != "name")["state"] = "absent"
    return {
        "block": [
            *stage("checked", "one", check_mode=True),
            *stage("first", "one", then=f"sed -i '1i # by hand' {out}/app.env {out}/compose.yaml"),
            *stage("second", "one"),
            *stage("third", "two", SECRET + "2", check_mode=True),
            *stage("logged", "hunter2", diff=False, environment={"PYTHONPATH": str(folder / "site")}),
            *stage("removed", "two", tasks=json.dumps(removals + [{**task, "name": "again"} for task in removals])),
        ]
    }


def test_a_life_of_four_files(shared):
    checked, out = shared("checked")
    assert [checked[name]["outcome"] for name in NAMES] == ["created"] * 4
    assert not out.exists()

    first, out = shared("first")
    assert (first.changed, remote_operations(first)) == (NAMES, 4)
    web = readers.undoubled(readers.compose_config(out / "compose.yaml"))["services"]["web"]
    assert web["environment"] == {"LEVEL": "one", "NESTED": "1", "DB_PASSWORD": SECRET, "TOKEN": SECRET}
    assert json.loads((out / "10.conflist").read_text())["plugins"][0]["token"] == SECRET
    assert (out / "app.conf").read_text() == f"level one\npassword {SECRET}\n"
    assert [(out / name).stat().st_mode & 0o777 for name in sorted(contents(out))] == [0o600, 0o640, 0o600, 0o600]

    before = contents(out)
    before.update({name: b"# by hand\n" + before[name] for name in ("app.env", "compose.yaml")})
    second, _ = shared("second")
    assert (second.changed, remote_operations(second), second["compose"]["outcome"]) == ([], 4, "unchanged")

    third, out = shared("third")
    assert contents(out) == before
    assert [third[name]["changed_keys"] for name in NAMES] == [
        ["DB_PASSWORD", "LEVEL"],
        ["web"],
        ["name", "plugins"],
        [],
    ]
    for line in "-LEVEL=one", "+DB_PASSWORD=***", "+    image: web:two", "+name: two", "+password ***":
        assert f"\n{line}\n" in third.output
    for run in checked, first, second, third:
        assert_no_secret(run.output + json.dumps(run.records))

    fourth, out = shared("logged")
    assert fourth.changed == NAMES
    assert readers.compose_config(out / "compose.yaml")["services"]["web"]["image"] == "web:hunter2"
    last, out = shared("removed")
    assert (last.changed, last["compose"]["changed_keys"], contents(out)) == (NAMES, ["web"], {})


def test_the_hosts_log_gets_no_content(shared):
    log = shared("logged")[1].with_name("log").read_text()
    assert log.count("Invoked with") == 4
    assert_no_secret(log)


@part
def role(folder, _out):
    templates = folder / "roles/app/templates"
    templates.mkdir(parents=True)
    sources = {
        "whole": "# {{ ansible_managed }} {{ template_path }}\n{% for n in [1, 2] %}\n  {% if n %}\n{{ n }}\\n\n"
        "  {% endif %}\n{% endfor %}\n{% include 'part' %}\n{{ inventory_hostname }} é {{ nested }}\n\n",
        "part": "{{ port }}\n",
        "json": '{"port": {{ port }}, "on": true}',
        "header": "#jinja2: variable_start_string:'[%', variable_end_string:'%]'\n{{ kept }} [% port %]\n",
        "empty": "",
        "marked": "\ufeffkey={{ port }}\r\n\r\n",
        "windows": "a\r\nb\r\n",
    }
    for name, text in sources.items():
        (templates / name).write_bytes(text.encode())
    (templates / "bom").write_bytes(b"\xef\xbb\xbf" + sources["header"].replace("\n", "\r\n").encode())
    (templates / "utf16").write_bytes(sources["header"].encode("utf-16"))
    (templates / "vaulted").write_text(vaulted(sources["header"]))
    ours = {"src": "{{ item }}", "path": "{{ out }}/{{ item }}", "lstrip_blocks": True}
    theirs = {"src": "{{ item }}", "dest": "{{ out }}/{{ item }}.builtin", "lstrip_blocks": True}
    (folder / "roles/app/tasks").mkdir()
    tasks = [
        {"readyhook.deploy.config_file": ours, "loop": [*sources, "bom", "utf16", "vaulted"]},
        {"ansible.builtin.template": theirs, "loop": list(sources)},
    ]
    (folder / "roles/app/tasks/main.yml").write_text(json.dumps(tasks))
    variables = {"port": 80, "nested": "{{ port }}!", **ansible.LOCAL}
    return {"block": [{"ansible.builtin.import_role": {"name": "app"}}], "vars": variables}


def test_a_roles_templates_come_out_as_with_the_template_module(shared):
    written = contents(shared("role")[1])
    for name in "whole", "part", "json", "header", "empty", "marked", "windows":
        assert written[name] == written[f"{name}.builtin"], name
    assert written["bom"] == written["utf16"] == written["vaulted"] == b"{{ kept }} 80\n"


@part
def validators(_folder, _out):
    commands = ["$TOOLS/true %s", """sh -ec 'WORD=own; test "$WORD" = own' %s""", ["test", "$WORD%s", "!=", "outer%s"]]
    commands.append("""sh -c 'test $(printf %%d 7)$(stat -c %%s "$0") = 71' %s""")
    commands.append("""sh -c 'x=a.b.c; test -s %s && test -f %s && test ${x%%.*} = a'""")
    files = [{"path": f"{{{{ out }}}}/{n}", "content": "x", "validate": each} for n, each in enumerate(commands)]
    task = {"readyhook.deploy.files": {"files": files}, "environment": {"TOOLS": "/bin", "WORD": "outer"}}
    return {"block": [task], "vars": ansible.LOCAL}


def test_validate_expands_variables_as_copy_does_but_not_into_a_script(shared):
    assert sorted(contents(shared("validators")[1])) == ["0", "1", "2", "3", "4"]


@part
def like_data(_folder, _out):
    variables = {"DEBUG": "{{ flag }}", "ORIGINS": "{{ app.origins }}", "REAL": "{{ real }}"}
    services = {"web": {"image": "i", "environment": "{{ variables }}"}}
    tasks = [
        {"readyhook.deploy.env_file": {"path": "{{ out }}/a.env", "variables": variables}},
        {"readyhook.deploy.compose_file": {"path": "{{ out }}/compose.yaml", "definition": {"services": services}}},
    ]
    given = {"flag": "True", "real": True, "app": {"origins": '["https://a"]'}, "variables": variables}
    return {"block": tasks, "vars": {**given, **ansible.LOCAL}}


def test_templated_text_that_looks_like_data_stays_text(shared):
    """Only ansible-core before 2.19 would alter it."""
    _, out = shared("like_data")
    wanted = {"DEBUG": "True", "ORIGINS": '["https://a"]', "REAL": "true"}
    assert readers.compose(out / "a.env") == wanted
    assert readers.compose_config(out / "compose.yaml")["services"]["web"]["environment"] == wanted


@part
def content(folder, out):
    def counted(name):
        return f"{{{{ lookup('pipe', 'echo >>{folder}/{name}.count; echo x') }}}}"

    def entry(name, kind, text):
        return {"path": f"{out}/{name}", "kind": kind, "content": text}

    (folder / "whole.env").write_text("K=${HOME}\n")
    (folder / "inserting.j2").write_text("K={{ dollar }}\nL=${HOME}\n")
    (folder / "meant.j2").write_text("K={{ missing }}{{ dollar | safe }}")
    listed = [
        {"path": f"{out}/meant", "kind": "env", "src": "meant.j2", "undefined": "empty"},
        entry("listed", "env", f"K={{{{ dollar }}}}{counted('listed')}"),
        entry("plain", "file", f"{{{{ db_password }}}} {counted('plain')}"),
        entry("fetched", "env", "{{ lookup('file', 'whole.env') }}"),
        entry("like-src", "env", "{{ lookup('ansible.builtin.template', 'inserting.j2') }}"),
        entry("dumped", "compose", "{{ project | to_nice_yaml }}"),
        entry("map", "compose", "{{ project }}"),
        {**entry("omitted", "env", "{{ missing | default(omit) }}"), "variables": {"K": 1}},
    ]
    alone = {
        "alone": f"K={{{{ dollar }}}}{counted('alone')}",
        "built": "{{ 'K=' ~ dollar }}",
        "nested": "{{ lookup('template', 'inserting.j2') | trim }}",
        "undefined": "K={{ missing }}",
    }
    tasks = [
        {"name": name, "readyhook.deploy.env_file": {"path": f"{out}/{name}", "content": text}, "ignore_errors": True}
        for name, text in alone.items()
    ]
    project = {"services": {"web": {"image": "i", "user": "{{ dollar }}"}}}
    variables = {"listed": listed, "project": project, "dollar": "pa$word", "db_password": "hunter2", **ansible.LOCAL}
    return {"block": [*tasks, {"readyhook.deploy.files": {"files": "{{ listed }}"}}], "vars": variables}


def test_a_lookup_in_content_runs_once(shared):
    _, out = shared("content")
    assert [(out / name).read_text() for name in ("alone", "listed", "plain")] == [*["K='pa$wordx'"] * 2, "hunter2 x"]
    assert (out / "plain").stat().st_mode & 0o777 == 0o600
    assert [out.with_name(f"{name}.count").read_text() for name in ("alone", "listed", "plain")] == ["\n"] * 3


def test_safe_counts_where_undefined_variables_are_empty(shared):
    assert (shared("content")[1] / "meant").read_text() == "K=pa$word"


def test_content_that_is_one_expression_is_exact_unless_it_fetches_the_text(shared):
    run, out = shared("content")
    assert [(out / name).read_text() for name in ("fetched", "omitted")] == ["K=${HOME}", "K=1\n"]
    assert (out / "like-src").read_text() == "K='pa$word'\nL=${HOME}\n"
    for name in "dumped", "map":
        assert readers.undoubled(readers.compose_config(out / name))["services"]["web"]["user"] == "pa$word"
    for name in "built", "nested":
        assert ("it is inserted as whole lines" in run[name]["msg"], (out / name).exists()) == (True, False)
    assert "'missing' is undefined" in run["undefined"]["msg"]


@part
def vault(folder, out):
    inline = vaulted(SECRET).replace("\n", "\n  ")
    (folder / "vars.yml").write_text(f"sealed: !vault |\n  {inline}\nunsafe: !unsafe '{{{{ x }}}}'\n")
    (folder / "env.j2").write_text("B={{ sealed | readyhook.deploy.env_quote(['compose', 'shell']) }}\n")
    (folder / "compose.j2").write_text(
        "version: '3'\nservices:\n  web:\n    image: i\n    env_file: [a.env, b.env]\n"
        "    command: {{ [sealed, 'no'] | readyhook.deploy.compose_quote }}\n"
    )
    tasks = f"""
    - name: data
      readyhook.deploy.env_file:
        path: {out}/a.env
        variables: {{A: "{{{{ sealed }}}}", ONE: 1, U: "{{{{ unsafe }}}}"}}
      no_log: true
      register: result
    - ansible.builtin.assert: {{that: "result.changed_keys == ['A', 'ONE', 'U']"}}
    - readyhook.deploy.env_file: {{path: {out}/b.env, src: env.j2, readers: "compose,shell"}}
      diff: false
    - readyhook.deploy.compose_file: {{path: {out}/compose.yaml, src: compose.j2}}
      no_log: true
    """
    return {"block": yaml.safe_load(tasks)}


def test_vaulted_values_filters_and_no_log(shared):
    run, out = shared("vault")
    assert_no_secret(run.output)
    web = readers.undoubled(readers.compose_config(out / "compose.yaml"))["services"]["web"]
    assert web["environment"] == {"A": SECRET, "B": SECRET, "ONE": "1", "U": "{{ x }}"}
    assert web["command"] == [SECRET, "no"]


def test_async_and_delegation_without_pipelining(play, tmp_path, out, ssh_hosts):
    out.mkdir()
    (out / "same.yaml").write_text("services: {web: {image: i}}")
    (out / "other.yaml").write_text("services: {web: {image: old}, db: {image: i}}")
    tasks = """
    - name: compose
      readyhook.deploy.compose_file:
        path: "{{ out }}/{{ item }}"
        definition: {services: {web: {image: i}}}
        validate: sh -c 'test -n "$SSH_CONNECTION"' %s
      loop: [same.yaml, other.yaml]
      async: 60
      poll: 1
      delegate_to: target
    - readyhook.deploy.env_file: {path: "{{ out }}/a.env", variables: {A: 1}, validate: "sh -c 'sleep 1' %s"}
      async: 60
      poll: 0
      register: job
      delegate_to: target
    - name: env
      ansible.builtin.async_status: {jid: "{{ job.ansible_job_id }}"}
      register: status
      until: status.finished
      retries: 60
      delay: 1
      delegate_to: target
    """
    hosts = {"elsewhere": ansible.LOCAL, **ssh_hosts}
    env = {"ANSIBLE_PIPELINING": "0", "ANSIBLE_ASYNC_DIR": str(tmp_path / "jobs")}
    run = play(tasks, "--limit", "elsewhere", hosts=hosts, env=env).succeeded()
    results = [(each["outcome"], each["changed_keys"]) for each in run["compose"]["results"]]
    assert results == [("unchanged", []), ("updated", ["db", "web"])]
    assert (run["env"]["outcome"], (out / "a.env").read_text()) == ("created", "A=1\n")


def test_become(play, nobody, open_folder):
    programs.need("su")
    os.chown(open_folder, nobody.pw_uid, nobody.pw_gid)
    tasks = """
    - name: env
      readyhook.deploy.env_file: {path: "{{ to }}/a.env", variables: {A: 1}, restarts: a, state_dir: "{{ to }}/state"}
      become: true
      become_method: su
      become_flags: -s /bin/sh
      become_user: nobody
      vars: {ansible_python_interpreter: "{{ python }}"}
    """
    assert play(tasks, python=programs.need("/usr/bin/python3"), to=str(open_folder)).succeeded()["env"]["restart_due"]
    assert {path.stat().st_uid for path in open_folder.rglob("*")} == {nobody.pw_uid}


@part
def tidying(_folder, out):
    out.mkdir()
    (out / "a.yaml").write_text("version: '3'\nservices: {web: {image: i}}\n")
    (out / "b.yaml").write_text("services: {web: {image: i}}\n")
    (out / "a.env").write_text("# note\nA=1\nB=2\n")
    (out / "05.conf").touch()
    tasks = """
    - name: version
      readyhook.deploy.compose_file: {path: "{{ out }}/a.yaml", content: "services:\\n  web: {image: i}\\n"}
    - name: mode
      readyhook.deploy.compose_file: {path: "{{ out }}/b.yaml", definition: {services: {web: {image: i}}}, mode: go=}
    - name: merge
      readyhook.deploy.env_file: {path: "{{ out }}/a.env", merge: "yes", unset: B, backup: true}
    - readyhook.deploy.cni_config:
        path: "{{ out }}/10.conflist"
        content: "{{ {'cniVersion': '1.0.0', 'name': 'n', 'plugins': [{'type': 'own'}]} }}"
    """
    return {"block": yaml.safe_load(tasks)}


def test_tidying_merging_backups_and_warnings(shared):
    run, out = shared("tidying")
    assert [run[name]["outcome"] for name in ("version", "mode", "merge")] == ["tidied", "tidied", "updated"]
    assert "version" not in (out / "a.yaml").read_text()
    assert ((out / "b.yaml").read_text(), (out / "b.yaml").stat().st_mode & 0o777) == (
        "services: {web: {image: i}}\n",
        0o600,
    )
    assert (out / "a.env").read_text() == "# note\nA=1\n"
    assert Path(run["merge"]["backup_file"]).read_text() == "# note\nA=1\nB=2\n"
    assert "runtimes will use 05.conf" in run.output


@part
def held(_folder, out):
    out.mkdir()
    files = {
        "same": "services:\n  web:\n    image: i\n",
        "respelled": "# hunter2\nservices: {web: &w {\timage: 'i'}}\t\n",
        "changed": "services: {web: {image: old, environment: [TOKEN=hunter2]}}",
        "broken": "services: {web: 'hunter2",
    }
    for name, text in files.items():
        (out / name).write_text(text)
    module = "readyhook.deploy.compose_file"
    return {"block": [{"name": name, module: {"path": f"{out}/{name}", "content": files["same"]}} for name in files]}


def test_a_compose_file_is_one_remote_call_whatever_the_host_holds(shared):
    run, _ = shared("held")
    files = "same", "respelled", "changed", "broken"
    assert [run[name]["outcome"] for name in files] == ["unchanged", "unchanged", "updated", "updated"]
    assert (run["changed"]["changed_keys"], remote_operations(run)) == (["web"], len(files))
    assert "-    image: old" in run.output
    assert_no_secret(run.output)


def test_every_module_runs_under_mitogen(play, out):
    mitogen = Path(importlib.util.find_spec("ansible_mitogen").origin).with_name("plugins")
    strategy = {"ANSIBLE_STRATEGY_PLUGINS": f"{mitogen}/strategy", "ANSIBLE_STRATEGY": "mitogen_linear"}
    strategy["ANSIBLE_HOST_KEY_CHECKING"] = "false"
    more = """
- {name: restart, readyhook.deploy.restart: {name: app, command: "echo ran"}}
- {name: wait, readyhook.deploy.wait: {targets: ["file:{{ out }}/app.env", "cmd:true"]}}
- {name: up, readyhook.deploy.compose: {path: "{{ out }}/missing.yaml"}, ignore_errors: true}
"""
    out.mkdir()
    (out / "compose.yaml").write_text("services: {old: {image: i}}")
    tasks = FILES.replace("    mode: 0640", "    restarts: app") + more
    run = play(tasks, env=strategy, level="one", password=SECRET).succeeded()
    assert [run[name]["outcome"] for name in NAMES] == ["created", "updated", "created", "created"]
    assert run["compose"]["changed_keys"] == ["old", "web"]
    assert (run["restart"]["stdout"], run["wait"]["ready"]) == ("ran", True)
    assert run["up"]["msg"].startswith("there is no compose file")


@part
def commas(_folder, out):
    options = {"path": f"{out}/a.env", "variables": {"AA": "hunter2a", "BB": "hunter2b"}, "secrets": "AA, BB"}
    return {"block": [{"readyhook.deploy.env_file": options}]}


def test_names_may_be_one_text_with_commas(shared):
    assert "+AA=***\n+BB=***" in shared("commas")[0].output


REFUSALS = [
    ("env_file", {"variables": {"V": 1.10}}, "cannot write V to"),
    ("env_file", {"variables": {False: "x"}}, "quote it"),
    ("env_file", {"variables": {"A": "hunter2\n"}, "readers": ["docker"]}, "holds a newline"),
    ("env_file", {"variabels": {"A": "hunter2"}}, "did you mean variables?"),
    ("env_file", {"variables": {}, "content": "A=hunter2"}, "exactly one of"),
    ("env_file", {"variables": {}, "mode": 644}, "mode 644 is decimal"),
    ("env_file", {"variables": {}, "owner": "no-such-user"}, "there is no user"),
    ("compose_file", {"definition": {"services": {"a": {"environment": {"V": 1.1}}}}}, "services.a.environment.V"),
    ("compose_file", {"content": "services: {a: 'hunter2}"}, "not valid YAML"),
    ("config_file", {"src": "missing.j2"}, "missing.j2"),
    ("config_file", {"src": "undefined.j2"}, "'no_such_thing' is undefined"),
    ("config_file", {"src": "filtered.j2"}, "'no_such_thing' is undefined"),
    ("config_file", {"src": "broken.j2"}, "cannot render broken.j2"),
    ("config_file", {"src": "latin.j2"}, "save it as UTF-8"),
    ("config_file", {"content": "hunter2", "validate": "sh -c 'cat %s; exit 3'"}, "rejected it with exit code 3"),
    ("compose_file", {"content": "name: hunter2", "validate": "sh -c 'cut -c6- %s; exit 3'"}, "exit code 3: ***"),
    ("env_file", {"variables": {"A": datetime.datetime(2020, 1, 1, 10)}}, "a date and time"),
]


@part
def refusals(folder, _out):
    (folder / "undefined.j2").write_text("{{ no_such_thing }}")
    (folder / "filtered.j2").write_text("{{ [no_such_thing] | readyhook.deploy.compose_quote }}")
    (folder / "broken.j2").write_text("hunter2\n{% if %}")
    (folder / "latin.j2").write_bytes(b"caf\xe9")
    tasks = [
        {"name": str(number), f"readyhook.deploy.{module}": {"path": "{{ out }}/a", **options}, "ignore_errors": True}
        for number, (module, options, _) in enumerate(REFUSALS)
    ]
    return {"block": tasks}


def test_bad_input_fails_with_one_line_and_writes_nothing(shared):
    run, out = shared("refusals")
    for number, (_, _, reason) in enumerate(REFUSALS):
        result = run[str(number)]
        assert (result["status"], result["restart_due"]) == ("failed", False)
        assert reason in result["msg"]
        assert "\n" not in result["msg"]
        assert_no_secret(result["msg"])
    assert "Traceback" not in run.output
    assert not out.exists()


def test_ansible_doc_documents_every_plugin(tmp_path):
    plugins = {
        "module": "env_file compose_file cni_config unit_file config_file restart",
        "filter": "env_quote compose_quote",
    }
    for kind, names in plugins.items():
        full = [f"readyhook.deploy.{name}" for name in names.split()]
        command = [BIN / "ansible-doc", "--json", "-t", kind, *full]
        done = subprocess.run(command, check=True, capture_output=True, env=ansible.environment(tmp_path))
        assert sorted(name for name, page in json.loads(done.stdout).items() if page["doc"]["options"]) == sorted(full)

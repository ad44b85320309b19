"""What a template inserts reaches the real reader, or is refused."""

import json
import random
import re
import subprocess

import jinja2
import pytest
import yaml
from ruamel.yaml import YAML

import readyhook
from readyhook.formats import quoting
from tests.formats import awkward, readers
from tests.support import programs

# How a value gets into the text, and what the reader must then get for V.
WAYS = {
    "{{ v }}": "V",
    "a{{ v }}b": "aVb",
    "{{ v }}/{{ v }}": "V/V",
    "{{ v | default('') | string }}": "V",
    "{{ 'a-' ~ v }}": "a-V",
    "{{ [v, 'b'] | join('+') }}": "V+b",
    "{% for x in [v, 'b'] %}{{ x }}.{% endfor %}": "V.b.",
    "{% macro m(x) %}m{{ x }}{% endmacro %}{{ m(v) }}": "mV",
    "{% macro m() %}c{{ caller() }}{% endmacro %}{% call m() %}{{ v }}{% endcall %}": "cV",
    "{% set s %}s{{ v }}{% endset %}{{ s }}": "sV",
    "{% include 'part' %}": "pV",
    "{{ '%s-%s' % (v, 1) }}": "V-1",
    "{{ 'f{x}-{}'.format(1, x=v) }}": "fV-1",
    "{{ ('j' ~ v) | replace('j', 'j') }}": "jV",
}
ENV_PLACES = ["K=%s", 'K="%s"', "K='%s'"]
SERVICE = "services:\n  s:\n    image: i\n"
# What follows SERVICE, how to find the value in Compose's answer, and what is around it there.
COMPOSE_PLACES = [
    ("    environment:\n      K: %s\n", "%s"),
    ("    environment:\n      K: %s  # note\n      L: x\n", "%s"),
    ('    environment:\n      K: "%s"\n', "%s"),
    ("    environment:\n      K: 'it''s %s'\n", "it's %s"),
    ("    environment:\n      - K=%s\n", "%s"),
    ('    environment: ["K=%s", L=x]\n', "%s"),
    ("    environment: {K: %s, L: x}\n", "%s"),
    ("    environment:\n      K: |-\n        one\n        %s\n        two\n\n      L: x\n", "one\n%s\ntwo"),
    ("    environment:\n      K: >-\n        one\n        [%s]\n", "one [%s]"),
    ("    environment:\n      K: ${X}/%s\n", "outer/%s"),
    ("    command:\n      - %s\n", "%s"),
    ("    command: [%s]\n", "%s"),
]

YAML_PLACES = [
    ("k: %s\n", "%s"),
    ("k: %s  # note\nl: x\n", "%s"),
    ('k: "%s"\n', "%s"),
    ("k: 'it''s %s'\n", "it's %s"),
    ("k:\n- %s\n", "%s"),
    ("{k: %s, l: x}\n", "%s"),
    ("k: |-\n  one\n  %s\n  two\nl: x\n", "one\n%s\ntwo"),
]


@pytest.fixture
def render(tmp_path):
    (tmp_path / "part").write_text("p{{ v }}")

    def render(text, **context):
        (tmp_path / "t.j2").write_text(text)
        return readyhook.template(tmp_path / "t.j2", context)

    return render


def as_jinja(text, **context):
    environment = jinja2.Environment(loader=jinja2.DictLoader({"part": "p{{ v }}"}), keep_trailing_newline=True)
    environment.filters.update(env_quote=quoting.env_quote, compose_quote=quoting.compose_quote)
    return environment.from_string(text).render(context)


def cases(seed, places, count):
    chance, strings = random.Random(seed), awkward.strings(seed, 150)
    return [(chance.choice(places), chance.choice(list(WAYS)), chance.choice(strings)) for _ in range(count)]


def written(write, path, text, value="", **options):
    """The text of the file, or None if it is refused, which only a value that could be syntax may be."""
    try:
        write(path, text, **options)
    except readyhook.RenderError as error:
        is_for_docker = options.get("readers") == "docker" and re.search("[\r\n]", value)
        assert is_for_docker or "`| safe`" in str(error), (text, value)
        return None
    content = path.read_bytes().decode()
    path.unlink()
    return content


@pytest.mark.parametrize("reader", ["compose", "shell", "systemd", "dotenv", "docker"])
def test_awkward_values_in_env_files(render, tmp_path, reader, seed=1, count=150):
    texts, wanted = [], {}
    for number, (place, way, value) in enumerate(cases(seed, ENV_PLACES[: 1 if reader == "docker" else 3], count)):
        source = (place % way).replace("K", f"E{number}", 1) + "\n"
        text = render(source, v=value)
        assert text == as_jinja(source, v=value)
        if result := written(readyhook.render_env, tmp_path / "a.env", text, value, readers=reader):
            texts.append(result)
            wanted[f"E{number}"] = WAYS[way].replace("V", value)
    (tmp_path / "all.env").write_bytes("".join(texts).encode())
    if not (reader == "dotenv" and readers.OLD_DOTENV):
        assert readers.READ[reader](tmp_path / "all.env") == wanted
    assert len(wanted) > 0.7 * count


@pytest.mark.parametrize(
    ("write", "load", "places"),
    [
        (readyhook.render_yaml, yaml.safe_load, YAML_PLACES),
        (readyhook.render_yaml, YAML(typ="safe", pure=True).load, YAML_PLACES),
        (readyhook.render_json, json.loads, [('{"k": "%s", "l": "\\""}', "%s"), ('{"l": 1, "k": "a\\\\%s"}', "a\\%s")]),
    ],
    ids=["YAML 1.1", "YAML 1.2", "JSON"],
)
def test_awkward_values_in_yaml_and_json(render, tmp_path, write, load, places, seed=3, count=150):
    arrived = 0
    for (place, around), way, value in cases(seed, places, count):
        if result := written(write, tmp_path / "a", render(place % way, v=value)):
            found, meant = load(result)["k"], around % WAYS[way].replace("V", value)
            found = found[0] if isinstance(found, list) and len(found) == 1 else found
            # A number, a boolean or a date keeps its type if it keeps its spelling.
            assert found == meant or (not isinstance(found, str) and str(found).lower() == meant), (place, way, value)
            arrived += 1
    assert arrived > 0.8 * count


def compose_config(program, path):
    command = [program, "-p", "test", "-f", path, "config", "--format", "json"]
    done = subprocess.run(command, capture_output=True, env={"HOME": "/nonexistent", "X": "outer"})
    assert (done.returncode, done.stderr) == (0, b"")
    return readers.undoubled(json.loads(done.stdout))


def test_awkward_values_in_compose_files(render, tmp_path, seed=2, count=200):
    texts, wanted = [], {}
    for number, ((place, around), way, value) in enumerate(cases(seed, COMPOSE_PLACES, count)):
        source = SERVICE + place % way
        text = render(source, v=value)
        assert text == as_jinja(source, v=value)
        if result := written(readyhook.render_compose, tmp_path / "a.yaml", text):
            texts.append(result.replace("services:\n  s:", f"  e{number}:", 1))
            wanted[f"e{number}"] = around % WAYS[way].replace("V", value)
    (tmp_path / "all.yaml").write_bytes(("services:\n" + "".join(texts)).encode())
    assert len(wanted) > 0.75 * count
    for program in {programs.need("docker-compose"), programs.need("docker-compose", "compose2")}:
        services = compose_config(program, tmp_path / "all.yaml")["services"]
        found = {name: (each.get("command") or [each["environment"]["K"]])[0] for name, each in services.items()}
        assert found == wanted


def test_the_charms_template(render, tmp_path):
    source = "LOG_LEVEL={{ level }}\n{%- for key, value in nested.items() %}\n{{key}}={{value}}\n{%- endfor %}\n"
    nested = {"KEYSTONE_PASSWORD": "pa$word1", "MOTD": "a\nROLE=admin", "FINE": "a b"}
    text, path = render(source, level="INFO", nested=nested), tmp_path / "a.env"
    readyhook.render_env(path, text, exact=False)
    assert path.read_text() == text
    readyhook.render_env(path, text)
    assert readers.compose(path) == {"LOG_LEVEL": "INFO", **nested}
    assert "\nFINE=a b\n" in path.read_text()


CONTEXT = {
    "v": 'it\'s $5 "$x" #1',
    "dollar": "pa$word",
    "word": "web",
    "empty": "",
    "number": 8080,
    "names": ["a b", "c"],
    "lines": "A=1\nB='x y'\n",
    "reference": "L=${HOME}",
    "options": '--name "a b" -v',
    "block": "logging:\n  driver: json-file\n  options: {max-file: '${N:-5}'}\n",
    "data": {"A": "a: b", "B": [1, None]},
    "pem": "one\n  two\n",
}
RIGHT_IN_ENV = [
    "K={{ v | env_quote }}",
    "{% set q = v | env_quote %}K={{ q }}",
    "K={{ (v | env_quote) if v else '' }}",
    "{{ 'K=' ~ v | env_quote }}",
    "K={{ names[0] | tojson }}",
    "K='{{ data | tojson }}'",
    "K={{ dollar | replace('$', '$$') }}",
    "K=${HOME}/{{ word }}\nL=\"$HOME{{ '/' ~ names[0] }}\"\nM=${A:-{{ number }}}",
    "K={{ missing | default('${HOME}') }}\nL={{ ('${' ~ word ~ '}') | safe }}",
    "K=run {{ empty }}\nL={{ empty }}",
    "{{ lines }}K={{ number }}",
    "{{ reference | safe }}\n{{ ('K=' ~ word) | upper }}\n{{ ('# ' ~ v) | lower }}",
    "K={{ 7 % 4 }}{{ '%d%%' % 3 }}{{ '%05.1f' | format(2) }}{{ '%(a)s' % {'a': word} }}",
    "{{ lines.splitlines() | join('\n') }}",
    "{{ '# ' if word }}K={{ v }}\n{{ 'export ' if word }}L={{ names[0] }} # {{ v }}",
]
RIGHT_IN_COMPOSE = [
    "    command: {{ v | compose_quote }}",
    "    command: {{ [v] | compose_quote }}\n    user: {{ '${U}' | compose_quote(true) }}",
    "    command: {{ names | tojson }}\n    entrypoint: {{ names }}",
    "    command: [{{ names | join(', ') }}]\n    entrypoint: [{{ names | map('tojson') | join(', ') }}]",
    "    command: run {{ empty }}\n    ports: [{{ number }}]",
    "    command: {{ '%s' % names }}",
    "    command: run -p {{ names | map('tojson') | join(' ') }} {{ options }} --x {{ options }}",
    "    command: {{ options }}\n    entrypoint: run {{ names[0] }} --ports {{ [1, 2] | join(' ') }}",
    "    privileged: {{ true }}\n    cpus: {{ '0.50' | trim }}",
    "    environment:\n      K: {{ data.A | tojson }}\n      L: '{{ data | tojson }}'\n      M: {{ number | string }}",
    "    environment:\n      - K={{ dollar | replace('$', '$$') }}\n      - {{ names | join('\n      - ') }}",
    "    environment:\n      K: {{ dollar | replace('$', '$$') | tojson }}\n      {{ word }}: ${A:-{{ number }}}",
    "    environment:\n      K: |\n        {{ pem | indent(8) }}\n      L: |\n{{ pem | indent(8, true) }}",
    "{{ block | indent(4, true) | safe }}\n    user: {{ word }}",
    "    {{ block | indent(4) | safe }}",
    "    logging: {{ '{driver: local}' | trim }}\n    x-data:\n      {{ data | tojson }}\n{{ empty }}",
    "    x-a: &{{ word }} {{ number }}\n    x-b: *{{ word }}  # {{ v }}",
    "{% macro m(x) %}\nuser: {{ x | compose_quote }}\nhostname: {{ word }}\n{% endmacro %}{{ m(v) | indent(4) }}",
]


@pytest.mark.parametrize("source", RIGHT_IN_ENV + [SERVICE + each for each in RIGHT_IN_COMPOSE])
def test_what_is_right_already_gets_no_second_quoting(render, tmp_path, source):
    write = readyhook.render_compose if source.startswith(SERVICE) else readyhook.render_env
    text = render(source + "\n", **CONTEXT)
    assert text == as_jinja(source + "\n", **CONTEXT)
    write(tmp_path / "a", text)
    assert (tmp_path / "a").read_text() == text


@pytest.mark.parametrize(
    ("source", "value", "meant"),
    [
        ("K={{ v | tojson }}", "pa$word", "pa$word"),
        ('K="{{ v | env_quote }}"', "a b", "a b"),
        ("K={{ v }} # note", "", ""),
        ('K="C:\\{{ v }}"', "new", "C:\\new"),
        ("K=$X{{ v }}", "/a #$b", "outer/a #$b"),
        ("K=1\n# {{ v }}", "a\nK=2", "1"),
        ("{% macro m() %}K={{ v }}\n{% endmacro %}{{ m() | trim }}", "pa$word", "pa$word"),
        ("{{ {'K': v}.items() | map('join', '=') | join('\n') }}  # K=", "a\nL=$b", "a\nL=$b"),
        ("      K:\n        {{ v }}", "#a", "#a"),
        ("      K: {{ v | tojson }}", "pa$word", "pa$word"),
        ("      K: {{ {'a': v} | tojson }}", "$x", '{"a": "$x"}'),
        ("      K: {{ v }}", 1.0, "1.0"),
        ("      {{ {'K': v} | tojson }}", "pa$word", "pa$word"),
        ("      K: |\n        {{ v }}", "a\nb\n", "a\nb\n"),
        ("      K: |\n{{ v }}", "        a\n         $b", "a\n $b\n"),
        ('      K: "a\n        {{ v }}\n        b"', "x: $y", "a x: $y b"),
        ("{% filter indent(6, true) %}K: {{ v }}\nL: x{% endfilter %}", "a\nb: c", "a\nb: c"),
    ],
)
def test_quoting_that_is_not_enough(render, tmp_path, source, value, meant):
    is_env = "K=" in source
    write, path = (readyhook.render_env, tmp_path / "a.env") if is_env else (readyhook.render_compose, tmp_path / "a")
    text = render(("" if is_env else SERVICE + "    environment:\n") + source + "\n", v=value)
    write(path, text)
    if is_env:
        assert readers.compose(path) == {"K": meant}
    else:
        assert readers.undoubled(readers.compose_config(path))["services"]["s"]["environment"]["K"] == meant


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("K={{ v }}", {"readers": "docker"}, "K to .*: it holds a newline"),
        ("{{ v }}=1", {}, "the name on line 1"),
        ("K=${A:-{{ v }}}", {}, "K to .* expands the template's own text"),
        (SERVICE + "    user: ${A:-{{ v }}}", {}, "services.s.user to .* within a"),
        ("{{ ('K=' ~ v) | trim | upper }}", {}, "the text on line 1 .* has hidden where"),
        ("{% filter lower %}K={{ v }}{% endfilter %}", {}, "has hidden where"),
        ("{{ ('K=' ~ v) | replace('$', '$$') }}", {}, "has hidden where"),
        ("{{ ['K=' ~ v] | join('\n') }}", {}, "has hidden where"),
        ("{% set s = '%s=%s' | format('K', words) %}{{ s }}", {}, "has hidden where"),
        (SERVICE + "    {{ '%s: %s' % ('user', words) }}", {}, "has hidden where"),
        ("K={{ (words ~ '@${HOST}') | tojson }}", {}, "K to .* as syntax.*safe.*env_quote.*exact"),
        (SERVICE + "    user: {{ words ~ '$$' }}", {}, "services.s.user to .* as syntax.*safe.*compose_quote"),
        (SERVICE + "    command: run {{ '-p ' ~ words }}", {}, "services.s.command to .* one or several"),
        ("{{ remark }}", {}, "K to .* whole lines, and the reader would expand or drop"),
        (SERVICE + "    labels: {{ {'a': words ~ '${A}'} | tojson }}", {}, "services.s.labels to .* as syntax"),
        ("{{ line }}", {}, "K to .* whole lines, and the reader would expand"),
        (SERVICE + "    {{ entry }}", {}, "the text on line 4 .* the reader would expand"),
        (SERVICE + "    command: run --password {{ words }}", {}, "services.s.command to .* one or several"),
        ("services: [{{ v }}", {}, "not valid YAML"),
    ],
)
def test_what_cannot_be_made_exact_is_refused(render, tmp_path, source, options, reason):
    write = readyhook.render_compose if "services" in source else readyhook.render_env
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        context = {"v": "hunter2\n$x", "line": "K=hunter2$x", "entry": "user: hunter2$x", "words": "hunter2 x"}
        context["remark"] = "K=hunter2 #1"
        write(tmp_path / "a", render(source, **context), **options)
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "a").exists()


def test_a_value_stays_one_word_of_a_command_that_compose_splits(render, tmp_path):
    places = {"-p {{ v }}": "V", "-p x={{ v }}": "x=V", '-c "a {{ v }}"': "a V", "-c 'a {{ v }}'": "a V"}
    places.update({"-p {{ v | tojson }}": "V"})
    values = ["it's", "a;b", 'a "b" $c\\', "(é)", "a\nb", "`id` > x"]
    pairs = {f"s{n}": pair for n, pair in enumerate((place, value) for place in places for value in values)}
    source = "services:\n" + "".join(
        f"  {name}:\n    image: i\n    command: run {place.replace(' v ', f' {name} ')} end\n"
        for name, (place, _) in pairs.items()
    )
    text = render(source, **{name: value for name, (_, value) in pairs.items()})
    readyhook.render_compose(tmp_path / "a.yaml", text)
    for program in {programs.need("docker-compose"), programs.need("docker-compose", "compose2")}:
        services = compose_config(program, tmp_path / "a.yaml")["services"]
        found = {name: each["command"][2:] for name, each in services.items()}
        assert found == {name: [places[place].replace("V", value), "end"] for name, (place, value) in pairs.items()}


def test_blanks_before_a_value_count(render, tmp_path):
    text = render("K=   {{ v }}\n", v="#a")
    readyhook.render_env(tmp_path / "a", text, readers="dotenv")
    assert readers.READ["dotenv"](tmp_path / "a") == {"K": "#a"}


def test_a_filters_quotes_do_not_reach_a_reader_that_knows_none(render, tmp_path):
    text = render("K={{ v | tojson }}\n", v="a b")
    assert written(readyhook.render_env, tmp_path / "a", text, readers="docker") == "K=a b\n"


def test_a_header_cannot_switch_the_check_off(render, tmp_path):
    text = render("HEADED={{ v }}\n", v="pa$word")
    readyhook.render_env(tmp_path / "a", "# Ours\n" + text + render("L={{ v }}\n", v="$x") + "M=${X}\n")
    assert (tmp_path / "a").read_text() == "# Ours\nHEADED='pa$word'\nL='$x'\nM=${X}\n"
    for copy in f"# Ours\n{text}", "".join(["# Ours\n", text]), text.strip(), str(text):
        with pytest.raises(readyhook.RenderError, match="a copy of a template's result"):
            readyhook.render_env(tmp_path / "a", copy)
    assert readyhook.render_env(tmp_path / "a", f"# Ours\n{render('HEADED={{ v }}', v='a b')}")


@pytest.mark.parametrize(
    ("source", "value", "text"),
    [
        ("k: {{ v }}", "8080", "k: 8080"),
        ("k: {{ v }}", True, "k: True"),
        ("k: {{ v | tojson }}", None, "k: null"),
        ("k: {{ v }}", None, "k: null"),
        ("k: [{{ v }}, a]", "", 'k: ["", a]'),
        ("k: [{{ v }}]", "", None),
        ("a: &a 1\nk: {{ v }}", "*a", None),
        ("k: {{ v }}", "1.10", 'k: "1.10"'),
        ("k: {{ v }}", "", 'k: ""'),
        ("k: {{ v }}", ["a", 1], "k: ['a', 1]"),
        ("k: {{ v }}", ["a\\b", None], 'k: ["a\\\\b", null]'),
        ("k: [{{ v | join(', ') }}]", ["a", "b #c"], 'k: [a, "b #c"]'),
        ("k: [{{ v | join(', ') }}]", [], "k: []"),
        ("k: {{ v | safe }}\nl: {{ v | tojson }}", "0644", 'k: 0644\nl: "0644"'),
        *[("k: {{ v }}", each, None) for each in ("0644", "no", "null", "[a, b]", "'a'", "!include a")],
        ('{"k": {{ v }}}', "8080", '{"k": 8080}'),
        ('{"k": {{ v }}}', True, '{"k": true}'),
        ('{"k": {{ v }}}', "a b", '{"k": "a b"}'),
        ('{"k": {{ v }}}', ["a"], '{"k": ["a"]}'),
        ("""{"k": ["{{ v | join('","') }}"]}""", ["a", 'b"'], '{"k": ["a","b\\""]}'),
        ('{"k": {{ v }}}', '1, "admin": true', None),
        ('{"k": "{{ v }}"}', "a\\\\b", None),
    ],
)
def test_what_stays_what_is_quoted_and_what_is_refused(render, tmp_path, source, value, text):
    write = readyhook.render_json if source.startswith("{") else readyhook.render_yaml
    assert written(write, tmp_path / "a", render(source, v=value)) == text


@pytest.mark.parametrize(("write", "text"), [(readyhook.render_json, '{\n"a": 1'), (readyhook.render_yaml, "'a\nb: 1")])
def test_a_whole_document_that_is_broken_does_not_become_a_string(render, tmp_path, write, text):
    with pytest.raises(readyhook.RenderError, match="is not valid"):
        write(tmp_path / "a", render("{{ v }}\n", v=text))


def test_a_cni_config_and_a_list_of_files_are_exact(tmp_path):
    (tmp_path / "t").write_text('{"cniVersion": "0.4.0", "name": "a", "type": "b", "note": "{{ v }}"}')
    entry = {"kind": "cni", "path": tmp_path / "a.conf", "src": tmp_path / "t", "context": {"v": 'a"b'}}
    readyhook.render_files([entry])
    assert json.loads(entry["path"].read_text())["note"] == 'a"b'


def test_exact_with_a_merge(render, tmp_path):
    (tmp_path / "a").write_text("L=1\n")
    readyhook.render_env(tmp_path / "a", render("K={{ v }}\n", v="$x"), merge=True)
    assert (tmp_path / "a").read_text() == "L=1\nK='$x'\n"


def test_inheritance_imports_and_recursion_are_followed(render, tmp_path):
    (tmp_path / "base").write_text("{% block a %}A={{ v }}\n{% endblock %}")
    (tmp_path / "macros").write_text("stray {{ 1 }}{% macro line(k, x) %}{{ k }}={{ x }}\n{% endmacro %}")
    source = (
        "{% extends 'base' %}stray{% block a %}{% from 'macros' import line %}{{ super() }}{{ line('B', v) }}"
        "{% for n in [[['D']], ['C']] recursive %}"
        "{% if n is string %}{{ n }}={{ v }}\n{% else %}{{ loop(n) }}{% endif %}"
        "{% endfor %}{% endblock %}"
    )
    readyhook.render_env(tmp_path / "a", render(source, v="$x"))
    assert (tmp_path / "a").read_text() == "".join(f"{key}='$x'\n" for key in "ABDC")


SCRIPTS = [
    'command: sh -c "echo %s"',
    "entrypoint: /bin/bash -o pipefail -ec 'echo %s'",
    "command:\n      - sh\n      - -c\n      - echo %s",
    'healthcheck: {test: ["CMD-SHELL", "redis-cli -a %s ping"]}',
    "healthcheck:\n      test: redis-cli -a %s ping",
    "entrypoint: [sh, -c]\n    command:\n      - echo %s",
    "command:\n      - -c\n      - echo %s\n    entrypoint: /bin/sh",
    "entrypoint: bash -ec\n    command: >\n      'echo %s'",
    "<<: {entrypoint: {{ ['sh', '-c'] | tojson }}}\n    command: ['echo %s']",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_value_that_a_shell_would_alter_is_refused(render, tmp_path, script):
    def write(expression, value):
        return readyhook.render_compose(tmp_path / "c", render(f"{SERVICE}    {script % expression}\n", v=value))

    with pytest.raises(readyhook.RenderError, match="a shell reads this command"):
        write("{{ v }}", "pa$word1")
    assert write("{{ v }}", "plain-word")
    assert write("&& {{ v }}", "cat $a")


def test_the_words_after_a_script_are_no_script(render, tmp_path):
    source = SERVICE + "    entrypoint: [sh, -c]\n    command: ['echo $$0', '{{ v }}']\n"
    readyhook.render_compose(tmp_path / "c", render(source, v="a;$b"))
    assert yaml.safe_load((tmp_path / "c").read_text())["services"]["s"]["command"] == ["echo $$0", "a;$$b"]


@pytest.mark.parametrize(
    "source",
    [
        SERVICE + "    command: run %s --x\n",
        SERVICE + "    command: run %s\n",
        SERVICE + "    healthcheck:\n      test: run %s || exit 1\n",
        "[Service]\nExecStart=/bin/run %s --x\n",
    ],
)
def test_the_empty_value_of_an_option_does_not_vanish(render, tmp_path, source):
    def write(words):
        text = render(source % words, v="", db_password="", extra_args="", names=[])
        (readyhook.render_compose if "services" in source else readyhook.render_unit)(tmp_path / "a", text)
        assert (tmp_path / "a").read_text() == text

    for words in "--password {{ v }}", "-p {{ v }}{{ v }}", "--password {{ db_password | default('') }}":
        with pytest.raises(readyhook.RenderError, match=r"an empty value follows an option.*quotes.*safe"):
            write(words)
    for words in "-p '{{ v }}'", "--password={{ v }}", "-u {{ v }}:x", "word {{ v }}", "-v {{ v | safe }}":
        write(words)
    for words in "-v {{ extra_args }}", "-v {{ names | join(' ') }}", "-v {{ '-q' if v }}":
        write(words)


def test_a_shell_does_not_split_the_value_of_an_option(render, tmp_path):
    with pytest.raises(readyhook.RenderError, match="a shell reads this command"):
        readyhook.render_compose(tmp_path / "c", render(f"{SERVICE}    {SCRIPTS[4] % '{{ v }}'}\n", v="a b"))


def test_a_value_in_a_shells_single_quotes_arrives(render, tmp_path):
    text = render(f"""{SERVICE}    command: ["sh", "-c", "echo '{{{{ v }}}}'"]\n""", v="pa$word1")
    readyhook.render_compose(tmp_path / "c", text)
    assert "echo 'pa$$word1'" in (tmp_path / "c").read_text()
    with pytest.raises(readyhook.RenderError, match="a shell reads this command"):
        readyhook.render_unit(tmp_path / "u", render("[Service]\nExecStart=/bin/sh -c 'echo {{ v }}'\n", v="a;b"))


@pytest.mark.parametrize("write", [readyhook.render_compose, readyhook.render_yaml])
def test_without_exact_the_text_is_as_jinja_gives_it(render, tmp_path, write):
    write(tmp_path / "c", render(SERVICE + "    user: {{ v }}\n", v="$USER"), exact=False)
    assert (tmp_path / "c").read_text() == SERVICE + "    user: $USER\n"

"""What a template inserts reaches the real reader, or there is a warning; with `exact`, it does or is refused."""

import json
import marshal
import random
import subprocess

import jinja2
import pytest
import yaml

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


def written(write, path, text, **options):
    """The text of the file and its warnings, or None if it is refused."""
    try:
        warnings = write(path, text, **options).warnings
    except readyhook.RenderError:
        return None
    content = path.read_bytes().decode()
    path.unlink()
    return content, warnings


@pytest.mark.parametrize("reader", ["compose", "shell", "systemd", "dotenv", "docker"])
def test_awkward_values_in_env_files(render, tmp_path, reader, seed=1, count=80):
    texts, wanted, refused, warned = [], {}, [], 0
    for number, (place, way, value) in enumerate(cases(seed, ENV_PLACES[: 1 if reader == "docker" else 3], count)):
        for name, exact in (f"E{number}", True), (f"P{number}", False):
            source = (place % way).replace("K", name, 1) + "\n"
            text = render(source, v=value)
            result = written(readyhook.render_env, tmp_path / "a.env", text, readers=reader, exact=exact)
            if not exact:
                assert text == as_jinja(source, v=value)
            if result is None:
                refused += [value] if exact else []
            elif any("template" in warning for warning in result[1]):
                assert not exact
                assert name in result[1][0]
                warned += 1
            else:
                texts.append(result[0])
                wanted[name] = WAYS[way].replace("V", value)
    (tmp_path / "all.env").write_bytes("".join(texts).encode())
    if not (reader == "dotenv" and readers.OLD_DOTENV):
        assert readers.READ[reader](tmp_path / "all.env") == wanted
    assert all(reader == "docker" and ("\n" in value or "\r" in value) for value in refused), refused
    assert warned or reader == "docker"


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
        for name, exact in (f"e{number}", True), (f"p{number}", False):
            result = written(readyhook.render_compose, tmp_path / "a.yaml", text, exact=exact)
            assert result or not exact, (source, value)
            if result and not result[1]:
                texts.append(result[0].replace("services:\n  s:", f"  {name}:", 1))
                wanted[name] = around % WAYS[way].replace("V", value)
    (tmp_path / "all.yaml").write_bytes(("services:\n" + "".join(texts)).encode())
    assert len(wanted) > 1.2 * count
    for program in {programs.need("docker-compose"), programs.need("docker-compose", "compose2")}:
        services = compose_config(program, tmp_path / "all.yaml")["services"]
        found = {name: (each.get("command") or [each["environment"]["K"]])[0] for name, each in services.items()}
        assert found == wanted


def test_the_charms_template(render, tmp_path, caplog):
    source = "LOG_LEVEL={{ level }}\n{%- for key, value in nested.items() %}\n{{key}}={{value}}\n{%- endfor %}\n"
    nested = {"KEYSTONE_PASSWORD": "pa$word1", "MOTD": "a\nROLE=admin", "FINE": "a b"}
    text, path = render(source, level="INFO", nested=nested), tmp_path / "a.env"
    [warning] = readyhook.render_env(path, text).warnings
    assert "put in KEYSTONE_PASSWORD, MOTD will not be read" in warning
    assert caplog.messages == [warning]
    assert ("word1" in warning, "ROLE" in warning, path.read_text()) == (False, False, text)
    assert readyhook.render_env(path, text, exact=True).warnings == []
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
    "K={{ missing | default('${HOME}') }}\nL={{ '${' ~ word ~ '}' }}",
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
def test_what_is_right_already_gets_no_warning_and_no_second_quoting(render, tmp_path, source):
    write = readyhook.render_compose if source.startswith(SERVICE) else readyhook.render_env
    text = render(source + "\n", **CONTEXT)
    assert text == as_jinja(source + "\n", **CONTEXT)
    for exact in False, True:
        assert written(write, tmp_path / "a", text, exact=exact) == (text, [])


@pytest.mark.parametrize(
    ("source", "value", "name", "meant"),
    [
        ("K={{ v | tojson }}", "pa$word", "K", "pa$word"),
        ('K="{{ v | env_quote }}"', "a b", "K", "a b"),
        ("K={{ v }} # note", "", "K", ""),
        ('K="C:\\{{ v }}"', "new", "K", "C:\\new"),
        ("K=$X{{ v }}", "/a #$b", "K", "outer/a #$b"),
        ("K=1\n# {{ v }}", "a\nK=2", "the comment on line 2", "1"),
        ("{% macro m() %}K={{ v }}\n{% endmacro %}{{ m() | trim }}", "pa$word", "K", "pa$word"),
        ("{{ ['K=' ~ v] | join('\n') }}", "pa$word", "K", "pa$word"),
        ("{{ '%s=%s' | format('K', v) }}  # K=", "a\nL=1", "K", "a\nL=1"),
        ("{{ {'K': v}.items() | map('join', '=') | join('\n') }}  # K=", "a\nL=$b", "K", "a\nL=$b"),
        ("      {{ '%s: %s' % ('K', v) }}", "pa$word", "environment.K", "pa$word"),
        ("      K:\n        {{ v }}", "#a", "environment.K", "#a"),
        ("      K: {{ v | tojson }}", "pa$word", "environment.K", "pa$word"),
        ("      K: {{ {'a': v} | tojson }}", "$x", "environment.K", '{"a": "$x"}'),
        ("      K: {{ v }}", 1.0, "environment.K", "1.0"),
        ("      {{ {'K': v} | tojson }}", "pa$word", "K of the data on line 5", "pa$word"),
        ("      K: |\n        {{ v }}", "a\nb\n", "environment.K", "a\nb\n"),
        ("      K: |\n{{ v }}", "        a\n         $b", "environment.K", "a\n $b\n"),
        ('      K: "a\n        {{ v }}\n        b"', "x: $y", "environment.K", "a x: $y b"),
        ("{% filter indent(6, true) %}K: {{ v }}\nL: x{% endfilter %}", "a\nb: c", "environment.K", "a\nb: c"),
    ],
)
def test_quoting_that_is_not_enough(render, tmp_path, source, value, name, meant):
    is_env = "K=" in source
    write, path = (readyhook.render_env, tmp_path / "a.env") if is_env else (readyhook.render_compose, tmp_path / "a")
    text = render(("" if is_env else SERVICE + "    environment:\n") + source + "\n", v=value)
    try:
        [said] = write(path, text, dry_run=True).warnings
    except readyhook.RenderError as error:
        said = str(error)
    assert f"{name} will not be read" in said
    write(path, text, exact=True)
    if is_env:
        assert readers.compose(path) == {"K": meant}
    else:
        assert readers.undoubled(readers.compose_config(path))["services"]["s"]["environment"]["K"] == meant


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("K={{ v }}", {"readers": "docker"}, "K to .* exactly: it holds a newline"),
        ("{{ v }}=1", {}, "the name on line 1"),
        ("K=${A:-{{ v }}}", {}, "K to .* expands the template's own text"),
        (SERVICE + "    user: ${A:-{{ v }}}", {}, "services.s.user to .* within a"),
        ("{{ ('K=' ~ v) | trim | upper }}", {}, "the text on line 1 .* a filter has hidden"),
        ("{% filter lower %}K={{ v }}{% endfilter %}", {}, "a filter has hidden"),
        ("{{ ('K=' ~ v) | replace('$', '$$') }}", {}, "a filter has hidden"),
        ("{{ line }}", {}, "K to .* whole lines, and the reader would expand"),
        (SERVICE + "    {{ entry }}", {}, "the text on line 4 .* the reader would expand"),
        (SERVICE + "    command: run --password {{ words }}", {}, "services.s.command to .* one or several"),
        ("services: [{{ v }}", {}, "no telling where"),
    ],
)
def test_what_cannot_be_made_exact_is_refused(render, tmp_path, source, options, reason):
    write = readyhook.render_compose if "services" in source else readyhook.render_env
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        context = {"v": "hunter2\n$x", "line": "K=hunter2$x", "entry": "user: hunter2$x", "words": "hunter2 x"}
        write(tmp_path / "a", render(source, **context), exact=True, **options)
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "a").exists()


def test_a_value_stays_one_word_of_a_command_that_compose_splits(render, tmp_path):
    places = {"-p {{ v }}": "V", "-p x={{ v }}": "x=V", '-c "a {{ v }}"': "a V", "-c 'a {{ v }}'": "a V"}
    places.update({"-p {{ v | tojson }}": "V", "{{ '-p ' ~ v }}": "V"})
    values = ["it's", "a;b", 'a "b" $c\\', "(é)", "a\nb", "`id` > x"]
    pairs = {f"s{n}": pair for n, pair in enumerate((place, value) for place in places for value in values)}
    source = "services:\n" + "".join(
        f"  {name}:\n    image: i\n    command: run {place.replace(' v ', f' {name} ')} end\n"
        for name, (place, _) in pairs.items()
    )
    text = render(source, **{name: value for name, (_, value) in pairs.items()})
    readyhook.render_compose(tmp_path / "a.yaml", text, exact=True)
    for program in {programs.need("docker-compose"), programs.need("docker-compose", "compose2")}:
        services = compose_config(program, tmp_path / "a.yaml")["services"]
        found = {name: each["command"][2:] for name, each in services.items()}
        assert found == {name: [places[place].replace("V", value), "end"] for name, (place, value) in pairs.items()}
    text = render(SERVICE + "    entrypoint: run --password={{ v }}\n", v="a;b")
    assert "services.s.entrypoint" in readyhook.render_compose(tmp_path / "a.yaml", text).warnings[0]


def test_blanks_before_a_value_count(render, tmp_path):
    text = render("K=   {{ v }}\n", v="#a")
    assert written(readyhook.render_env, tmp_path / "a", text, readers="dotenv")[1]
    readyhook.render_env(tmp_path / "a", text, readers="dotenv", exact=True)
    assert readers.READ["dotenv"](tmp_path / "a") == {"K": "#a"}


def test_a_filters_quotes_do_not_reach_a_reader_that_knows_none(render, tmp_path):
    text = render("K={{ v | tojson }}\n", v="a b")
    assert written(readyhook.render_env, tmp_path / "a", text, readers="docker")[1]
    assert written(readyhook.render_env, tmp_path / "a", text, readers="docker", exact=True) == ("K=a b\n", [])


def test_exact_takes_data_but_not_text_whose_values_are_unknown(render, tmp_path):
    assert readyhook.render_env(tmp_path / "a", {"K": "$x"}, exact=True)
    with pytest.raises(readyhook.RenderError, match="nothing done to it since"):
        readyhook.render_env(tmp_path / "a", render("K={{ v }}\n", v="$x") + "L=1\n", exact=True)


def test_exact_with_a_merge(render, tmp_path):
    (tmp_path / "a").write_text("L=1\n")
    readyhook.render_env(tmp_path / "a", render("K={{ v }}\n", v="$x"), exact=True, merge=True)
    assert (tmp_path / "a").read_text() == "L=1\nK='$x'\n"


def test_the_result_of_a_template_is_still_plain_text(render):
    text = render("K={{ v }}", v=1)
    assert yaml.safe_load(yaml.safe_dump(text)) == marshal.loads(marshal.dumps(text)) == "K=1"


def test_inheritance_imports_and_recursion_are_followed(render, tmp_path):
    (tmp_path / "base").write_text("{% block a %}A={{ v }}\n{% endblock %}")
    (tmp_path / "macros").write_text("stray {{ 1 }}{% macro line(k, x) %}{{ k }}={{ x }}\n{% endmacro %}")
    source = (
        "{% extends 'base' %}stray{% block a %}{% from 'macros' import line %}{{ super() }}{{ line('B', v) }}"
        "{% for n in [[['D']], ['C']] recursive %}"
        "{% if n is string %}{{ n }}={{ v }}\n{% else %}{{ loop(n) }}{% endif %}"
        "{% endfor %}{% endblock %}"
    )
    readyhook.render_env(tmp_path / "a", render(source, v="$x"), exact=True)
    assert (tmp_path / "a").read_text() == "".join(f"{key}='$x'\n" for key in "ABDC")

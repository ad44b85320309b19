import pytest

import readyhook


def render(tmp_path, text, **context):
    (tmp_path / "t.j2").write_bytes(text if isinstance(text, bytes) else text.encode())
    return readyhook.template(tmp_path / "t.j2", context)


def test_it_keeps_jinjas_whitespace_and_the_last_newline_and_finds_includes(tmp_path):
    (tmp_path / "part").write_text("<{{ a }}>")
    text = "{% if a %}\n{% include 'part' %}{% include 'absent' ignore missing %}{{ b | default('&') }}\n{% endif %}\n"
    assert render(tmp_path, text, a="{{ 1 }}") == "\n<{{ 1 }}>&\n\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_templates_as_people_save_them(tmp_path, encoding):
    assert render(tmp_path, "é={{ a }}\r\nb\r\n".encode(encoding), a="1\r\n") == "é=1\r\n\nb\n"


def test_the_filters(tmp_path):
    text = (
        "{{ a | env_quote }} {{ a | env_quote('docker') }} {{ [a, 1] | compose_quote }} {{ a | compose_quote(true) }}"
    )
    assert render(tmp_path, text, a="$x") == """'$x' $x ["$$x", 1] "$x\""""


@pytest.mark.parametrize(
    "expression",
    ["gone", "a.gone", "[gone]", "gone | env_quote", "{'k': [gone]} | compose_quote", "[gone] | tojson", "1 if gone"],
)
def test_an_undefined_variable_is_named_with_its_line(tmp_path, expression):
    with pytest.raises(readyhook.RenderError, match=r"t\.j2, line 2: .*'gone'"):
        render(tmp_path, f"first\n{{{{ {expression} }}}}", a={})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("hunter2\n{% if %}", "line 2"),
        ("{{ a | nope }}", "nope"),
        ("{% include 'absent' %}", "no template absent"),
        ("{% include 't.j2' %}", "includes itself"),
        ("{{ a.index('z') }}{{ 1 }}", "ValueError"),
        ("{{ (a ~ '\\n') | env_quote('docker') }}", "holds a newline"),
        ("{% for n in range(10**9) %}{{ a * 1000 }}{% endfor %}", "limit of 16 MiB"),
        (b"caf\xe9", "save it as UTF-8"),
    ],
)
def test_other_faults_are_one_line_without_values(tmp_path, text, reason):
    with pytest.raises(readyhook.RenderError, match=reason) as refusal:
        render(tmp_path, text, a="hunter2")
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__context__ is None


def test_a_missing_template(tmp_path):
    with pytest.raises(readyhook.RenderError, match=r"cannot read .*absent\.j2: No such file"):
        readyhook.template(tmp_path / "absent.j2")


def test_all_undefined_variables_are_named_at_once(tmp_path):
    (tmp_path / "part").write_text("\n{{ h | env_quote }}")
    text = (
        "{{ a }} {{ a }} {{ b ~ c }}\n{% if d %}{% endif %}{% for x in e.items() %}{% endfor %}{{ f + 1 }}\n"
        "{{ known.g }} {{ z | default(1) }}{% if y is defined %}{{ y }}{% endif %}{% include 'part' %}"
    )
    with pytest.raises(readyhook.RenderError) as refusal:
        render(tmp_path, text, known={})
    assert str(refusal.value).replace(f"{tmp_path}/", "").replace(" is undefined", "") == (
        "cannot render t.j2, line 1: 'a'; line 1: 'b'; line 1: 'c'; line 2: 'd'; line 2: 'e'; line 2: 'f'; "
        "line 3: 'dict object' has no attribute 'g'; part, line 2: 'h'"
    )


def test_undefined_may_be_empty(tmp_path):
    (tmp_path / "t.j2").write_text("<{{ a }}{% if b %}b{% endif %}{% for x in c %}c{% endfor %}{{ d | env_quote }}>")
    assert readyhook.template(tmp_path / "t.j2", undefined="empty") == "<>"
    with pytest.raises(readyhook.RenderError, match="error or empty"):
        readyhook.template(tmp_path / "t.j2", undefined="blank")

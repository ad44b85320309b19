# SPDX-License-Identifier: Apache-2.0
"""`src` is found and rendered as by `ansible.builtin.template`, and each value reaches the reader as it is.

- `config_file` writes the same bytes as `template`. The other modules drop a byte order mark and CRLF. Unlike
  `template`, all make missing directories and follow a link.
- `content` is a template too, also by way of a plain reference such as `{{ app_config }}`.
- A `content` that is one lookup, such as `{{ lookup('file', 'app.yaml') }}`, is the file's text as it stands. One that
  is just `{{ lookup('template', 'app.j2') }}` is the same as `src`.
- Any other single expression inserts whole lines, which are refused if the reader would expand some of them. End it
  with `| safe` if they are meant so.
- A lookup runs once. Before ansible-core 2.19 one within `content` runs twice, since Ansible renders that first.
- One error names all the undefined variables of `src`, for which it is rendered again without its lookups.
- The filters are `readyhook.deploy.env_quote` and `readyhook.deploy.compose_quote`. They work in `template` too.
"""

# Templating was rewritten in ansible-core 2.19, and this serves both sides of that.

from __future__ import annotations

import codecs
import contextlib
import os
import re
from typing import Any, Callable, NamedTuple

from ansible import template as ansible_template
from ansible.errors import AnsibleError, AnsibleUndefinedVariable

from ..module_utils.readyhook import textfiles
from ..module_utils.readyhook.errors import UsageError
from ..module_utils.readyhook.formats.content import Content
from ..module_utils.readyhook.formats.rendered import Rendered, own, secrets_of
from ..module_utils.readyhook.options import Option, Table, switch
from ..module_utils.readyhook.redaction.files import names_a_secret
from ..module_utils.readyhook.rendering.templates import undefined
from ..module_utils.readyhook.rendering.templates.hooks import Watcher
from ..module_utils.readyhook.rendering.templates.trace import Trace
from .originals import HAS_DATA_TAGS
from .values import plain

_TEMPLATE_LOOKUP = re.compile(
    r"""\{\{\s*lookup\(\s*["'](?:ansible\.builtin\.)?template["']\s*,\s*["'](?P<name>[\w./-]+)["']\s*\)\s*\}\}\n?"""
).fullmatch


def _text(value: object, name: str) -> str:
    if not (value and isinstance(value, str)):
        raise UsageError(f"{name} must be text")
    return value


class _Syntax(Table):
    trim_blocks = switch()
    lstrip_blocks = switch()
    variable_start_string = Option(_text, None)
    variable_end_string = Option(_text, None)
    block_start_string = Option(_text, None)
    block_end_string = Option(_text, None)
    comment_start_string = Option(_text, None)
    comment_end_string = Option(_text, None)


class Options(_Syntax):
    undefined = Option(undefined.checked, "error")


def render(action: Any, given: dict[str, Any], destination: str, task_vars: dict[str, Any], form: type[Content]) -> str:
    """The text for a file of this format. Raises UsageError."""
    _text(given["src"], "src")
    is_strict = Options.of(Options.among(given)).undefined == "error"
    trace = _trace(is_exact(form, given))
    watchers: list[Watcher] = []

    def attempt(watch: Callable[[Any], object]) -> str:
        return _render(action, given, destination, task_vars, watch, verbatim=not form.TAKES_DATA)

    def watch(environment: Any) -> None:
        gaps = None if is_strict else undefined.Gaps(environment.undefined, collect=False)
        watchers.append(Watcher(environment, trace, gaps))

    try:
        text = attempt(watch)
        has_no_tags = watchers and not watchers[0].has_seen_a_template  # Ansible does not show Jinja such a one
        return Rendered(text, [own(text)]) if has_no_tags else trace.result(text)
    except AnsibleError as error:
        # Before 2.19 the message ends with the whole template, which may have been vaulted.
        problem = f"{given['src']}: " + " ".join(str(error).partition(". String: ")[0].split())
        if isinstance(error, AnsibleUndefinedVariable) and is_strict:
            problem = _all_undefined(attempt, given["src"]) or problem
    raise UsageError(f"cannot render {problem}")


def is_exact(form: type[Content], given: dict[str, Any]) -> bool:
    return "exact" in form.OPTIONS.ALL and bool(given.get("exact", True))


class Src(NamedTuple):
    """A `content` that only looks up a template. It is rendered as `src`, where its values can be followed."""

    name: str


def render_content(templar: Any, template: str, *, follows_values: bool = True) -> Any:
    """Render it as Ansible renders an argument, which may come to data or a `Src`. Raises what Ansible raises."""
    if follows_values and (lookup := _TEMPLATE_LOOKUP(template)):
        return Src(lookup["name"])
    trace = _trace(follows_values)
    result = _templated(templar, template, {}, lambda environment: Watcher(environment, trace))
    return trace.result(result) if isinstance(result, str) else result


def render_again(templar: Any, template: str, value: Any, *, is_exact: bool) -> Any:
    """Before 2.19, a `content` has been rendered to that value by the time that we see it. Raises UsageError."""
    names = re.findall(r"\w+", " ".join(re.findall(r"(?s)\{\{.*?\}\}", template)))
    try:
        if is_exact:
            return render_content(templar, template)
        if isinstance(value, str) and any(map(names_a_secret, names)):
            value = Rendered(value)
            value.secrets = secrets_of(render_content(templar, template, follows_values=False))
    except AnsibleError:
        if is_exact:
            raise UsageError("cannot follow the values of content; use src, or set exact to false") from None
    return value


def _trace(follows_values: bool) -> Trace:
    return Trace(plain, none="", follows_values=follows_values)


def _all_undefined(attempt: Callable[[Callable[[Any], object]], str], name: str) -> str:
    """Render it again, past each gap. Empty if there is no other than the first."""
    found: list[undefined.Gaps] = []

    def watch(environment: Any) -> None:
        found.append(undefined.Gaps(environment.undefined, collect=True))
        Watcher(environment, gaps=found[0])

    with contextlib.suppress(AnsibleError):
        attempt(watch)
    return found[0].listed(name) if found and len(found[0].found) > 1 else ""


def _watched(templar: Any, watch: Callable[[Any], object]) -> Any:
    """Ansible has no lasting name for Jinja's environment. Without it, the template is rendered but not followed."""
    owner = getattr(templar, "_engine", None)
    environment = getattr(owner, "environment", None) or vars(templar).get("_environment")
    environment = environment or vars(templar).get("environment")
    if environment:
        environment.cache = {}  # before 2.19 a copy shares it, with templates that were compiled for another render
        watch(environment)
    return templar


def _render(
    action: Any,
    given: dict[str, Any],
    destination: str,
    task_vars: dict[str, Any],
    watch: Callable[[Any], object],
    verbatim: bool,
) -> str:
    """If `verbatim`, a byte order mark and CRLF stay wherever `template` leaves them."""
    loader, path = action._loader, action._find_needle("templates", given["src"])
    decrypted = loader.get_real_file(path)
    try:
        data = textfiles.read_bytes(decrypted)
    finally:
        loader.cleanup_tmp_file(decrypted)
    text = textfiles.decode(data, path)
    if not verbatim:
        # Jinja does this too, but Ansible does not show it a template that has no tags.
        text = text.replace("\r\n", "\n")
    elif data.startswith(codecs.BOM_UTF8) and not text.startswith("#jinja2:"):
        text = f"\ufeff{text}"
    roots = [*task_vars.get("ansible_search_path", []), loader.get_basedir(), os.path.dirname(path)]
    variables = task_vars.copy()
    variables.update(ansible_template.generate_ansible_template_vars(given["src"], path, destination))
    if "ansible_managed" in task_vars:
        variables["ansible_managed"] = task_vars["ansible_managed"]
    settings = {
        "searchpath": [folder for root in roots for folder in (os.path.join(root, "templates"), root)],
        "available_variables": variables,
    }
    overrides = {"trim_blocks": True, **_Syntax.checked(_Syntax.among(given))}
    text = ansible_template.trust_as_template(text) if HAS_DATA_TAGS else text
    result = _templated(action._templar, text, settings, watch, escape_backslashes=False, overrides=overrides)
    return "" if result is None else str(result)


def _templated(templar: Any, text: str, settings: dict[str, Any], watch: Callable[[Any], object], **how: Any) -> Any:
    if HAS_DATA_TAGS:
        return plain(_watched(templar.copy_with_new_env(**settings), watch).template(text, **how))
    templar = templar.copy_with_new_env(environment_class=ansible_template.AnsibleEnvironment, **settings)
    return plain(_watched(templar, watch).do_template(text, preserve_trailing_newlines=True, **how))

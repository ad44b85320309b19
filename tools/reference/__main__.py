"""Write the generated files."""

from __future__ import annotations

from . import fragment, pages
from .plugin_docs import ROOT

for path, text in {fragment.PATH: fragment.source(), **pages.texts()}.items():
    (ROOT / path).write_text(text, "utf-8")

# SPDX-License-Identifier: GPL-3.0-or-later
"""The option of the file modules that know their format."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  exact:
    description:
      - Quote each value that O(src) or O(content) inserts so that the reader gets it as it is, or fail. End an
        expression with C(| safe) if its value is meant as syntax.
      - V(false) writes the text as Jinja gives it.
    type: bool
    default: true
"""

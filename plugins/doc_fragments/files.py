# SPDX-License-Identifier: GPL-3.0-or-later
"""What the file modules share, besides the options that they have in common with Python and the command."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  path:
    description:
      - The file on the host. Missing directories are made.
      - A link is followed, unless another user could have planted it.
    type: path
    required: true
    aliases: [dest]
  state:
    description: V(absent) removes the file; of a link, it removes the link.
    type: str
    choices: [present, absent]
    default: present
  src:
    description: A template of the file's text, found and rendered as by M(ansible.builtin.template).
    type: path
  content:
    description: The file's text.
    type: str
  undefined:
    description: In O(src), whether an undefined variable is an error, which names them all, or is empty and false.
    type: str
    choices: [error, empty]
    default: error
  trim_blocks:
    description: In O(src), drop the first newline after a block tag.
    type: bool
    default: true
  lstrip_blocks:
    description: In O(src), drop the blanks before a block tag.
    type: bool
    default: false
  variable_start_string:
    description: In O(src), what opens an expression instead of two braces.
    type: str
  variable_end_string:
    description: In O(src), what closes an expression.
    type: str
  block_start_string:
    description: In O(src), what opens a block tag.
    type: str
  block_end_string:
    description: In O(src), what closes a block tag.
    type: str
  comment_start_string:
    description: In O(src), what opens a comment.
    type: str
  comment_end_string:
    description: In O(src), what closes a comment.
    type: str
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: It records no restart, and does not run O(validate).
  diff_mode:
    description: Returns what has changed when in diff mode.
    support: full
    details: Values whose key or URL looks secret are masked.
  async:
    description: Can be used with the C(async) keyword.
    support: full
notes:
  - The host needs only Python 3.8, with no packages.
  - A task with O(restarts) reports C(changed), and so notifies its handler, for as long as one of them is due.
  - The content appears neither in the result, nor in the host's log, nor with C(-vvv).
seealso:
  - module: readyhook.deploy.restart
"""

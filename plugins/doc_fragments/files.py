# SPDX-License-Identifier: GPL-3.0-or-later
"""The documentation that the file modules share."""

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
  mode:
    description:
      - Octal such as V("0640"), or symbolic such as V(u=rw,g=r,o=).
      - By default an existing file keeps its mode. A new one follows the umask, but gets V("0600") if it is an env or
        compose file, or holds a key, a password or one of O(secrets).
    type: raw
  owner:
    description: A user's name or id. By default an existing file keeps its owner.
    type: str
  group:
    description: A group's name or id. By default an existing file keeps its group.
    type: str
  restarts:
    description:
      - The restarts that become due on the host when the file's meaning changes.
      - The task reports C(changed), and so notifies its handler, until M(readyhook.deploy.restart) has cleared them.
    type: list
    elements: str
  state_dir:
    description:
      - Where the host keeps due restarts. By default it is E(READYHOOK_STATE_DIR), else C(/var/lib/readyhook) for root
        and C(~/.local/state/readyhook) for other users.
    type: path
  compare:
    description: V(bytes) also rewrites a file that is only spelled differently. That makes no restart due.
    type: str
    choices: [meaning, bytes]
    default: meaning
  validate:
    description:
      - A command that must accept the staged file, which C(%s) stands for, before that replaces the real one.
      - It is text or a list of words, and runs without a shell. In text, C(~) and variables are expanded.
    type: raw
  backup:
    description: Keep a copy of the old file beside it.
    type: bool
    default: false
  secrets:
    description: Keys or values that the diff must mask, besides those that look secret.
    type: list
    elements: str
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
  - The content appears neither in the result, nor in the host's log, nor with C(-vvv).
seealso:
  - module: readyhook.deploy.restart
"""

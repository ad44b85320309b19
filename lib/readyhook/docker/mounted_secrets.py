"""Secrets are masked in whatever is quoted from a container or from Compose.

That covers passwords in URLs, the values of variables whose names look secret, and the secrets in mounted config files.
Up to 200 mounted files of 256 KiB each are read for that, and 1 MiB in all.

For a project it also covers its `secrets` that are text of up to 64 KiB, the secrets in its `configs`, and the values
from its env files that are not in the compose file too. A value from an env file or a config stays if it has under six
characters, or is as common as `production`.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
from typing import Iterable, Iterator

from .. import textfiles
from ..errors import UsageError
from ..redaction import configs

_MAX_FILES = 200
_MAX_FILE_BYTES = 256 * 1024
_MAX_BYTES = 1024 * 1024
# The kernel's files, some of which block their reader; and logs, whose words are those of any message.
_NOT_CONFIG = re.compile(r"/(proc|sys|dev)(/.*)?|.*/(logs?|\.git)(/.*)?|.*[._]log([.-][\d_.-]+)?", re.DOTALL)
# A container that is not ready is looked at many times a second.
_secrets_of = functools.lru_cache(maxsize=_MAX_FILES)(configs.secrets_of)


def of_paths(paths: Iterable[str]) -> set[str]:
    """Single files come first, and then what lies in the folders, as far as the limits allow."""
    found: set[str] = set()
    size = 0
    for path in itertools.islice(_files([each for each in paths if each != "/"]), _MAX_FILES):
        with contextlib.suppress(OSError, UsageError):
            status = os.stat(path)
            if status.st_size <= min(_MAX_FILE_BYTES, _MAX_BYTES - size):
                size += status.st_size
                found |= _secrets_of(textfiles.read_bytes(path, _MAX_FILE_BYTES))
    return configs.uncommon(found)


def _files(paths: list[str]) -> Iterator[str]:
    """Level by level. Reading a pipe would take from its reader, so only regular files count."""
    for path in itertools.islice(paths, 10 * _MAX_FILES):
        if _NOT_CONFIG.fullmatch(path):
            continue
        if os.path.isfile(path):
            yield path
        with contextlib.suppress(OSError), os.scandir(path) as entries:
            paths += sorted(each.path for each in itertools.islice(entries, _MAX_FILES) if not each.is_symlink())

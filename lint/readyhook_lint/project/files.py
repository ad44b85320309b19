"""The bytes of a file, and their text."""

from __future__ import annotations

import os
import re
import stat

from readyhook import textfiles
from readyhook.errors import Malformed, PastLimit, UsageError

from . import kinds

_PROMISES = re.compile(rb"#![^\n]*(?:python|sh\b)|^services:", re.MULTILINE)


def read(path: str) -> bytes | None:
    """Read a file, or return None if it is plainly none of our business. Raises UsageError."""
    try:
        # Opening a named pipe would otherwise wait for a writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UsageError("it is not a regular file")
            data = os.read(descriptor, 8192)
            is_binary = b"\0" in data and textfiles.encoding_of(data) == "utf-8"
            if not is_binary and status.st_size <= textfiles.MAX_BYTES:
                while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
                    data += more
                return data
        finally:
            os.close(descriptor)
    except OSError as error:
        raise UsageError(error.strerror or str(error)) from None
    if not kinds.by_name(os.path.basename(path)) and (is_binary or not _PROMISES.search(data)):
        return None
    if is_binary:
        raise Malformed("it is binary, or UTF-16 without a byte order mark; save it as UTF-8")
    raise PastLimit(f"it is larger than the limit of {textfiles.MAX_BYTES >> 20} MiB")


def decode(data: bytes) -> str:
    """Unlike `textfiles.decode`, this keeps a byte that is not UTF-8, so that a fix can write it back."""
    encoding = textfiles.encoding_of(data)
    return data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def encode(text: str, original: bytes) -> bytes:
    encoding = textfiles.encoding_of(original)
    if encoding.startswith("utf-8"):
        return text.encode(encoding, "surrogateescape")
    # Left to itself, the codec would write the byte order of this machine.
    return f"\ufeff{text}".encode(f"{encoding}-{'le' if original[0] == 0xFF else 'be'}")


def evidence(path: str) -> str:
    """The text of a file that only tells about another. If it is unreadable, its own check says so."""
    try:
        return normalized(decode(read(path) or b""))
    except UsageError:
        return ""


def normalized(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

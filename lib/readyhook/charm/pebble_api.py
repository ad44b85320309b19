"""What ops' Pebble client leaves to its caller: the meaning of its errors, and the replies that it does not pass on."""

from __future__ import annotations

import contextlib
import http.client
import re
import socket
import time
import traceback
import urllib.parse
import urllib.request
from typing import TYPE_CHECKING, Iterator, Mapping, Sequence

import ops

from ..attempts.scope import Cancelled
from ..errors import WriteError
from ..redaction import mask

if TYPE_CHECKING:
    from ..running.processes import Finished

# ops lets the socket's own errors through once it has connected.
ERRORS = (ops.pebble.Error, OSError, http.client.HTTPException)
_SILENCE = (ops.pebble.ConnectionError, ConnectionError, socket.timeout, TimeoutError, http.client.HTTPException)
_MAX_REPLY = 1024 * 1024


class NoAnswer(WriteError):
    """Pebble is starting, or its container is."""


def is_real(container: ops.Container) -> bool:
    """Or else it is simulated by ops.testing, where no program runs and no time passes."""
    return isinstance(container.pebble, ops.pebble.Client)


def is_no_answer(error: BaseException) -> bool:
    if isinstance(error, ops.pebble.APIError):
        return error.code in (502, 503)
    return isinstance(error, _SILENCE)


def is_pebbles(error: BaseException) -> bool:
    """One of ops.pebble's own, or one of the socket's that has come through its client."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__))
    return isinstance(error, ops.pebble.Error) or (isinstance(error, _SILENCE) and "ops.pebble" in modules)


def cause(error: BaseException) -> str:
    """One masked line. The text of some errors also has the workload's output, which is left out."""
    if isinstance(error, ops.pebble.TimeoutError):
        return "Pebble has not finished in time"
    if is_no_answer(error):
        return "Pebble does not answer"
    said = str(error)
    if isinstance(error, ops.pebble.ExecError):
        said = f"{error.command[0]} failed with exit code {error.exit_code}"
    elif isinstance(error, ops.pebble.ChangeError):
        said = "; ".join(re.findall("^- (.*)", error.err, re.MULTILINE)) or error.err
    elif isinstance(error, ops.pebble.PathError):
        said = error.message
    return " ".join(mask(said).split()) or type(error).__name__


@contextlib.contextmanager
def asking(what: str) -> Iterator[None]:
    """Turn one of ERRORS into a WriteError that says "cannot `what`"."""
    try:
        yield
    except ERRORS as error:
        raise (NoAnswer if is_no_answer(error) else WriteError)(f"cannot {what}: {cause(error)}") from None


def get(container: ops.Container, path: str, **query: object) -> bytes:
    """Of a real Pebble. Raises one of ERRORS."""
    return _get(container, path, query, "application/json", _MAX_REPLY)


def pull(container: ops.Container, path: str, limit: int) -> bytes:
    """At most `limit` bytes of a file. Raises one of ERRORS."""
    try:
        with container.pull(path, encoding=None) as file:
            return file.read(limit)
    except ops.pebble.ProtocolError:
        # ops garbles such a name in Pebble's reply, and then takes the file for another.
        if path.isascii():
            raise
    reply = _get(container, "/v1/files", {"action": "read", "path": path}, "multipart/form-data", limit + _MAX_REPLY)
    headers, _, rest = reply.partition(b"\r\n\r\n")
    if b'name="files"' not in headers:
        raise ops.pebble.ProtocolError("Pebble has not sent the file")
    return rest.partition(b"\r\n" + headers.partition(b"\r\n")[0])[0][:limit]


def _get(container: ops.Container, path: str, query: Mapping[str, object], accept: str, limit: int) -> bytes:
    client = container.pebble
    url = f"{client.base_url}{path}?{urllib.parse.urlencode(query)}"
    try:
        with client.opener.open(urllib.request.Request(url, headers={"Accept": accept}), timeout=client.timeout) as got:
            return bytes(got.read(limit))
    except OSError as error:
        raise ops.pebble.ConnectionError(str(error)) from None


def run(container: ops.Container, command: Sequence[str], seconds: float) -> Finished:
    """All its output is in `stderr`. Raises CannotRun, Cancelled if it takes longer, and one of ERRORS."""
    from ..running.processes import CannotRun, Finished

    deadline = time.monotonic() + seconds
    try:
        # Latin-1 keeps every byte, and ops.testing has text to give. By default Pebble wants a home to work in.
        process = container.exec(list(command), timeout=seconds, encoding="latin-1", stdin="", working_dir="/")
        code, outputs = 0, process.wait_output()
    except ops.pebble.ExecError as error:
        code, outputs = error.exit_code, (error.stdout or "", error.stderr)
    except (ops.pebble.APIError, ops.pebble.ChangeError, ops.pebble.TimeoutError) as error:
        if time.monotonic() >= deadline:
            raise Cancelled from None
        if is_no_answer(error):
            raise
        raise CannotRun(f"cannot run {command[0]} in container {container.name}: {cause(error)}") from None
    return Finished(code, b"", "\n".join(filter(None, outputs)).encode("latin-1", errors="replace"))

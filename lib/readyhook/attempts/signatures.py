"""The options of a target as keyword arguments, for type checkers and editors."""

from __future__ import annotations

import datetime
import os
import re
from typing import Collection, Mapping, Sequence, TypedDict


class TargetOptions(TypedDict, total=False):
    name: str | None
    gone: bool | None
    stable: float | str | datetime.timedelta | None
    interval: float | str | datetime.timedelta | None
    max_restarts: int | str | None
    expect_status: int | str | Collection[int | str] | None
    expect_text: str | re.Pattern[str] | Collection[str | re.Pattern[str]] | None
    expect_json: str | Sequence[str] | Mapping[str, object] | None
    expect: str | Sequence[str] | None
    fail_if: str | Sequence[str] | None
    keep_reply: bool | None
    query: str | None
    min_cluster_size: int | str | None
    headers: str | Sequence[str] | Mapping[str, str | int] | None
    method: str | None
    unix_socket: str | os.PathLike[str] | None
    tls: bool | None
    ca_file: str | os.PathLike[str] | None
    insecure: bool | None
    cert_file: str | os.PathLike[str] | None
    key_file: str | os.PathLike[str] | None
    password: str | None
    password_env: str | None
    password_file: str | os.PathLike[str] | None
    kubeconfig: str | os.PathLike[str] | None
    context: str | None
    namespace: str | None
    field_selector: str | None
    min_count: int | str | None
    condition: str | None

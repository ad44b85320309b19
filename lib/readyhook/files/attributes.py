"""Give an open file its owner, mode, ACL and SELinux label, in an order that never opens it wider than it ends."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import struct
from typing import Mapping

from .destination import Access

_ACL = "system.posix_acl_access"
_LABELS = ("security.selinux", "security.SMACK64", "system.nfs4_acl")
_ACL_OWNER, _ACL_GROUP, _ACL_MASK, _ACL_OTHERS = 0x01, 0x04, 0x10, 0x20


def narrow(descriptor: int, access: Access) -> None:
    """Set the owner, with only the rights that both the present mode and the wanted one give."""
    status = os.fstat(descriptor)
    if stat.S_IMODE(status.st_mode) & ~access.mode:
        os.fchmod(descriptor, status.st_mode & access.mode)
    uid = -1 if access.owner in (None, status.st_uid) else int(access.owner or 0)
    gid = -1 if access.group in (None, status.st_gid) else int(access.group or 0)
    if (uid, gid) != (-1, -1):
        try:
            os.fchown(descriptor, uid, gid)
        except PermissionError:
            whose = f"user {uid}" if uid != -1 else f"group {gid}"
            raise OSError(errno.EPERM, f"it must belong to {whose}, and this user may not give it away") from None


def set_mode(descriptor: int, mode: int) -> None:
    if stat.S_IMODE(os.fstat(descriptor).st_mode) != mode:
        os.fchmod(descriptor, mode)


def inheritable(descriptor: int) -> dict[str, bytes]:
    """Its ACL, its labels and the user's attributes. Capabilities and signatures belong to its content."""
    found = {}
    for name in _extended(descriptor):
        if name in (_ACL, *_LABELS) or name.startswith("user."):
            with contextlib.suppress(*[PermissionError] if name.startswith("user.") else []):
                found[name] = os.getxattr(descriptor, name)
    return found


def inherit(descriptor: int, wanted: Mapping[str, bytes], mode: int) -> None:
    """Give it what `inheritable` has found of another."""
    present = _extended(descriptor)
    if _ACL in present and _ACL not in wanted:
        os.removexattr(descriptor, _ACL)  # it came from the directory's default
    for name, value in wanted.items():
        if name == _ACL:
            os.setxattr(descriptor, name, _with_mode(value, mode))
        elif name not in _LABELS:
            with contextlib.suppress(PermissionError):
                os.setxattr(descriptor, name, value)
        elif name not in present or os.getxattr(descriptor, name) != value:
            os.setxattr(descriptor, name, value)


def _extended(descriptor: int) -> list[str]:
    try:
        return os.listxattr(descriptor) if hasattr(os, "listxattr") else []
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def _with_mode(acl: bytes, mode: int) -> bytes:
    """Setting an ACL sets the mode too, and the old mode may be looser than the new one."""
    entries = list(struct.iter_unpack("<HHI", acl[4:]))
    group = _ACL_MASK if any(tag == _ACL_MASK for tag, _, _ in entries) else _ACL_GROUP
    rights = {_ACL_OWNER: mode >> 6 & 7, group: mode >> 3 & 7, _ACL_OTHERS: mode & 7}
    return acl[:4] + b"".join(struct.pack("<HHI", tag, rights.get(tag, old), who) for tag, old, who in entries)

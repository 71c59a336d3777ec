"""Who may read a file that we write: whoever could read the file that it replaces, and the table whose rows it holds.

This goes by POSIX's owners, groups and modes. On Windows, a file takes its access from its folder.
"""

import os
import stat
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_ACCESS_LIST = "system.posix_acl_access"


class Readers(NamedTuple):
    """Those beside its owner who can surely read a table."""

    are_everyone: bool = False
    group: int | None = None


def readers_of(table: Path, place: Path) -> Readers:
    """A folder above the table counts too, unless it guards the `place` of the new file as well."""
    if not table.is_file():
        # Nothing is known of a pipe, so a new file is private, and an old one stays as it is.
        return Readers(are_everyone=place.exists())
    gates = {table: (stat.S_IRGRP, stat.S_IROTH)}
    for folder in set(table.resolve().parents) - set(place.parents):
        gates[folder] = (stat.S_IXGRP, stat.S_IXOTH)
    groups = set()
    for gate, (for_group, for_others) in gates.items():
        status = gate.stat()
        if not status.st_mode & for_group:
            return Readers()
        if not status.st_mode & for_others:
            # Under an access list, the group's bits are only a limit.
            groups.add(None if _access_list(gate) else status.st_gid)
    if not groups:
        return Readers(are_everyone=True)
    return Readers(group=groups.pop()) if len(groups) == 1 else Readers()


def open_to(readers: Readers, file: int, place: Path) -> None:
    """Give an open file, which is still private, the access that it is to have in this place."""
    if os.name != "posix":
        return
    if place.exists():
        _keep_access(readers, file, place)
    elif readers.group is not None and not _access_list(file):
        with suppress(OSError):
            os.fchown(file, -1, readers.group)
            os.fchmod(file, 0o640)


def _keep_access(readers: Readers, file: int, place: Path) -> None:
    old, access_list = place.stat(), _access_list(place)
    # Only root can give a file away, but a member of the group can keep that.
    for owner in -1, old.st_uid:
        with suppress(OSError):
            os.fchown(file, owner, old.st_gid)
    group, mode = os.fstat(file).st_gid, stat.S_IMODE(old.st_mode)
    is_group_allowed = readers.are_everyone or (group == readers.group and not access_list)
    if group != old.st_gid or not is_group_allowed:
        mode &= ~stat.S_IRWXG
    elif access_list:
        os.setxattr(file, _ACCESS_LIST, access_list)
    if not readers.are_everyone:
        mode &= ~stat.S_IRWXO
    # Some file systems, such as FAT, have no modes.
    with suppress(OSError):
        os.fchmod(file, mode)
    if mode != stat.S_IMODE(old.st_mode):
        warnings.warn(f"{place.name} now has the mode {mode:o}, so that no one new can read its rows.", stacklevel=2)


def _access_list(file: Path | int) -> bytes:
    # Only Linux has this call, and it fails where there is no list.
    with suppress(AttributeError, OSError):
        return os.getxattr(file, _ACCESS_LIST)
    return b""

"""Who may read what tk makes: nobody who could not read what it was made from."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def restrict(path: Path, model: os.stat_result, made_from: Sequence[Path]) -> None:
    """Give `path` the owner, group and mode of `model`, less the readers that a source keeps out."""
    if os.name != "posix":
        return
    audiences = [_audience(source) for source in made_from]
    # If the file would be open to all, and its sources to one group, then it goes to that group.
    groups = {group for group, bits in audiences if bits == stat.S_IRWXG and model.st_mode & stat.S_IROTH}
    with suppress(OSError):  # only root may give a file away
        os.chown(path, model.st_uid, -1)
    with suppress(OSError):  # and only to one of its owner's groups
        os.chown(path, -1, groups.pop() if len(groups) == 1 else model.st_gid)

    mode, own_group = stat.S_IMODE(model.st_mode), path.stat().st_gid
    for group, bits in [*audiences, (model.st_gid, _open_classes(model))]:
        if bits != stat.S_IRWXG | stat.S_IRWXO:
            mode &= stat.S_IRWXU | stat.S_ISGID | (bits if group == own_group else 0)
    with suppress(PermissionError):  # FAT and some network drives have no modes
        path.chmod(mode)


def _audience(source: Path) -> tuple[int, int]:
    """The source's group, and the mode bits of the classes that may read it."""
    status = source.stat()
    bits = _open_classes(status)
    with suppress(OSError, AttributeError):
        # With an access list, the group's bits only bound its entries.
        if not bits & stat.S_IRWXO and "system.posix_acl_access" in os.listxattr(source):
            bits = 0
    return status.st_gid, bits


def _open_classes(status: os.stat_result) -> int:
    needed = 0o5 if stat.S_ISDIR(status.st_mode) else 0o4  # a folder must be both listed and entered
    return sum(0o7 << shift for shift in (3, 0) if status.st_mode >> shift & needed == needed)

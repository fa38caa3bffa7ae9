"""What is at a path at one moment."""

import errno
import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from blake3 import blake3

if sys.platform == "darwin":
    from xattr import getxattr, listxattr, removexattr, setxattr
else:
    from os import getxattr, listxattr, removexattr, setxattr

LARGEST_HASHED = 4 * 2**20
UNHASHED = "~"  # starts a key that is random

_SET_BY_USERS = ("user.", "com.apple.metadata:_kMDItemUserTags")

Identity = tuple[int, int, int]


class Version(NamedTuple):
    """A file, folder or link with its metadata. A `mode` of 0 means that nothing is there.

    `key` names the content in the store. It is the content's hash or, so that a large file need not be read, random.
    Such content is known again by its size and time. Format 1 recorded nothing after `inode`.
    """

    mode: int = 0
    key: str = ""
    size: int = 0
    mtime_ns: int = 0
    inode: int = 0
    links: int = 0
    owner: tuple[int, int] | None = None
    attributes: dict[str, str] | None = None  # the extended ones, with their values in hexadecimal
    device: int = 0  # what a device file stands for

    @property
    def exists(self) -> bool:
        return self.mode != 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_unhashed(self) -> bool:
        return self.key.startswith(UNHASHED)

    @property
    def identity(self) -> Identity:
        return (self.inode, self.size, self.mtime_ns)

    def equals(self, other: Version) -> bool:
        """Return whether the two agree in all that undo restores."""
        is_linked = self.is_regular and max(self.links, other.links) > 1
        if is_linked and self.inode != other.inode:  # a change under another name would reach only one of them
            return False
        return _what_undo_restores(self) == _what_undo_restores(other)

    def has_content_of(self, other: Version) -> bool:
        if stat.S_IFMT(self.mode) != stat.S_IFMT(other.mode):
            return False
        if self.is_regular and (self.is_unhashed or other.is_unhashed):
            return (self.size, self.mtime_ns) == (other.size, other.mtime_ns)
        return self.is_folder or self.key == other.key

    def is_still(self, earlier: Version) -> bool:
        """Return whether nobody has changed it since. The owner and the system's own labels do not count."""
        has_same_attributes = earlier.attributes is None or _users_attributes(self) == _users_attributes(earlier)
        return self.mode == earlier.mode and has_same_attributes and self.has_content_of(earlier)

    def to_json(self) -> str:
        return json.dumps(self) if self.exists else "[]"

    @classmethod
    def from_json(cls, text: str) -> Version:
        version = cls(*json.loads(text))
        if version.owner is None:
            return version
        user, group = version.owner  # JSON has made it a list
        return version._replace(owner=(user, group))


NOTHING = Version()
UNKNOWN = Version(stat.S_IFREG, f"{UNHASHED}unknown", size=-1)  # no file is ever taken for this one


def is_locked(mode: int) -> bool:
    """Return whether this is the mode of a folder that not even its owner can freely use."""
    return stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU


def key_in(column: str) -> str:
    """Return the SQL for the key of the version that a column holds."""
    return f"json_extract({column}, '$[{Version._fields.index('key')}]')"


def size_in(column: str) -> str:
    return f"json_extract({column}, '$[{Version._fields.index('size')}]')"


def is_unhashed_in(column: str) -> str:
    return f"({key_in(column)} LIKE '{UNHASHED}%')"


def identity_of(found: os.stat_result) -> Identity:
    """Return what a rename leaves as it is, and a write changes."""
    return (found.st_ino, found.st_size, found.st_mtime_ns)


def describe(
    path: str, found: os.stat_result | None, key: str = "", hashed_up_to: float = LARGEST_HASHED
) -> tuple[Version, bytes | None]:
    """Return the version at `path`, whose `lstat` is `found`, and its content if that was read.

    Give the `key` if the content is known to be one that has a key already.
    """
    if found is None:
        return NOTHING, None
    data = None
    is_symlink = stat.S_ISLNK(found.st_mode)
    if is_symlink:
        data = os.fsencode(os.readlink(path))
        key = hash_of(data)
    elif not stat.S_ISREG(found.st_mode):
        key = ""
    elif not key:
        if found.st_size <= hashed_up_to:
            with suppress(PermissionError), open(path, "rb", buffering=0, opener=_open_plain_file) as file:
                data = file.read()
        key = UNHASHED + os.urandom(12).hex() if data is None else hash_of(data)
    attributes = {} if is_symlink else _attributes_of(path)
    owner = (found.st_uid, found.st_gid)
    size = found.st_size if data is None or is_symlink else len(data)  # it may have grown since `found`
    version = Version(found.st_mode, key, size, found.st_mtime_ns, found.st_ino, found.st_nlink, owner, attributes)
    return version._replace(device=found.st_rdev) if found.st_rdev else version, data


def hash_of(data: bytes) -> str:
    return blake3(data).hexdigest(16)


def set_metadata(path: str, version: Version) -> None:
    """Give a file the owner, extended attributes and mode of `version`. Only root may set some of the first two."""
    found = os.lstat(path)
    if version.owner and version.owner != (found.st_uid, found.st_gid):
        with suppress(PermissionError):
            os.lchown(path, *version.owner)
    if version.is_symlink:
        return
    if version.attributes is not None and version.attributes != _attributes_of(path):
        with suppress(PermissionError):
            os.chmod(path, stat.S_IMODE(found.st_mode) | stat.S_IRUSR | stat.S_IWUSR)
        _set_attributes(path, version.attributes)
    if os.lstat(path).st_mode != version.mode:
        os.chmod(path, stat.S_IMODE(version.mode))


def _set_attributes(path: str, wanted: dict[str, str]) -> None:
    present = _attributes_of(path)
    for name in present.keys() - wanted.keys():
        with _if_allowed():
            removexattr(path, name)
    for name, value in wanted.items() - present.items():
        with _if_allowed():
            setxattr(path, name, bytes.fromhex(value))


@contextmanager
def _if_allowed() -> Iterator[None]:
    """Pass over an attribute that we may not set, or that the file system does not have."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOTSUP):
            raise


def _attributes_of(path: str) -> dict[str, str]:
    try:
        return {name: getxattr(path, name).hex() for name in listxattr(path)}
    except OSError:  # the file system has none, or the file is unreadable
        return {}


def _users_attributes(version: Version) -> dict[str, str]:
    return {name: value for name, value in (version.attributes or {}).items() if name.startswith(_SET_BY_USERS)}


def _what_undo_restores(version: Version) -> object:
    return (version.mode, version.key, version.owner, version.attributes)


def _open_plain_file(path: str, flags: int) -> int:
    """Open a file without following a symlink or waiting on a pipe, should one have just taken its place."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)

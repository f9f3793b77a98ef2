"""A state of the workspace as two git trees: the files, and what git has no place for."""

import re
import stat
from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple, Protocol, cast

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.types import ROOT, LeftOutReason, Oid, RepoPath, folder_of, parents
from dsh_tui_checkpoints.store.objects import Objects, Sink
from dsh_tui_checkpoints.store.packs import BLOB, TREE, object_id
from dsh_tui_checkpoints.store.recent import Recent

FOLDER_MODE = stat.S_IFDIR | 0o755
_USUAL_MODES = {
    b"100644": stat.S_IFREG | 0o644,
    b"100755": stat.S_IFREG | 0o755,
    b"120000": stat.S_IFLNK | 0o777,
    b"40000": FOLDER_MODE,
}
_GIT_MODES = {mode: git for git, mode in _USUAL_MODES.items()}
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_WHOLE_ENTRY = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
_WHOLE_ENTRIES = re.compile(rb"(?:[^\0]++\0.{20})*+", re.DOTALL)
_NOTES = b"notes"
_MOST_REMEMBERED = 128
_CACHED_ENTRIES = 40_000
_CACHED_BYTES = 1 << 20
_SMALL_TREE_BYTES = 2048
EMPTY_TREE = object_id(TREE, b"")
NO_OID = Oid(b"")
FOLDER_IN_GIT = b"40000"


class Snapshot(NamedTuple):
    """A folder with all that is in it. `attributes` holds its unusual modes, and what was left out."""

    tree: Oid
    attributes: Oid


EMPTY = Snapshot(EMPTY_TREE, EMPTY_TREE)


class Entry(NamedTuple):
    """What is at a path. A folder has no `oid`; a left-out path has mode 0, and its note in place of one."""

    mode: int
    oid: Oid = NO_OID

    @property
    def reason(self) -> LeftOutReason:
        return cast(LeftOutReason, self.oid.partition(b" ")[0].decode())


def left_out_entry(note: bytes) -> Entry:
    return Entry(0, Oid(note))


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry.mode)


def is_left_out(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == 0


def blob_of(entry: Entry | None) -> Oid | None:
    """The content's id, for a file or a symlink."""
    return entry.oid if entry and entry.mode and entry.oid else None


def git_mode(mode: int) -> bytes:
    return _GIT_MODES.get(mode) or (b"100755" if mode & stat.S_IXUSR else b"100644")


def parse_tree(data: bytes) -> list[tuple[bytes, bytes, Oid]]:
    """Git mode, name and id of each entry."""
    return _TREE_ENTRY.findall(data)


def _by_name(tree: bytes) -> dict[bytes, tuple[bytes, Oid]]:
    return {name: (mode, oid) for mode, name, oid in parse_tree(tree)}


def _without_common_ends(old: bytes, new: bytes) -> tuple[list[bytes], list[bytes]]:
    """The entries of two trees, less those that both begin or end with. One edit in a large folder leaves one each."""
    shortest = min(len(old), len(new))
    if shortest < _SMALL_TREE_BYTES:
        return _WHOLE_ENTRY.findall(old), _WHOLE_ENTRY.findall(new)
    head = bisect_left(range(1, shortest), True, key=lambda size: not new.startswith(old[:size]))
    start = cast(re.Match[bytes], _WHOLE_ENTRIES.match(old, 0, head)).end()
    tail = bisect_left(range(1, shortest - start), True, key=lambda size: not new.endswith(old[-size:]))
    sides = [_entries_up_to(tree, start, len(tree) - tail) for tree in (old, new)]
    # An id may hold bytes that look like an entry, so the rest is the same only if both sides stop at the same place.
    if len(old) - sum(map(len, sides[0])) != len(new) - sum(map(len, sides[1])):
        return _WHOLE_ENTRY.findall(old, start), _WHOLE_ENTRY.findall(new, start)
    return sides[0], sides[1]


def _entries_up_to(tree: bytes, start: int, end: int) -> list[bytes]:
    """Those that begin at `end` or before."""
    entries = _WHOLE_ENTRY.findall(tree, start, end)
    following = _WHOLE_ENTRY.match(tree, start + sum(map(len, entries)))
    return [*entries, following[0]] if following else entries


class StoredFile(Protocol):
    """What `write_folder` needs to know of a file or a symlink."""

    @property
    def mode(self) -> int: ...

    @property
    def oid(self) -> Oid: ...


def write_folder(
    objects: Sink,
    files: Mapping[bytes, StoredFile],
    folders: Iterable[tuple[bytes, int, Snapshot]],
    left_out: Mapping[bytes, bytes],
) -> Snapshot:
    """Store one folder, given its files' modes and ids, its stored subfolders and its left-out names."""
    notes = dict(left_out)
    entries: dict[bytes, bytes] = {}
    for name, file in files.items():
        mode = _GIT_MODES.get(file.mode)
        if mode is None:
            mode, notes[name] = git_mode(file.mode), b"%o" % file.mode
        entries[name] = b"%b %b\0%b" % (mode, name, file.oid)
    attributes: dict[bytes, bytes] = {}
    for name, folder_mode, inside in folders:
        entries[name + b"/"] = b"40000 %b\0%b" % (name, inside.tree)  # git sorts a folder as if it ended in a slash
        if folder_mode != FOLDER_MODE:
            notes[name] = b"%o" % folder_mode
        if inside.attributes != EMPTY_TREE:
            attributes[b"_%b/" % name] = b"40000 _%b\0%b" % (name, inside.attributes)
    if notes:
        blob = objects.put(BLOB, b"".join([b"%b\0%b\0" % note for note in sorted(notes.items())]))
        attributes[_NOTES] = b"100644 %b\0%b" % (_NOTES, blob)
    return Snapshot(_write_tree(objects, entries), _write_tree(objects, attributes) if attributes else EMPTY_TREE)


def _write_tree(objects: Sink, entries: dict[bytes, bytes]) -> Oid:
    return objects.put(TREE, b"".join([entries[key] for key in sorted(entries)]))


class Listing(NamedTuple):
    """One stored folder."""

    tree: dict[bytes, tuple[bytes, Oid]]
    attributes: dict[bytes, tuple[bytes, Oid]]
    notes: dict[bytes, bytes]

    def entry(self, name: bytes) -> Entry | None:
        note = self.notes.get(name)
        if name not in self.tree:
            return left_out_entry(note) if note else None
        mode, oid = self.tree[name]
        return Entry(int(note, 8) if note else _USUAL_MODES[mode], NO_OID if mode == FOLDER_IN_GIT else oid)

    def inside(self, name: bytes) -> Snapshot:
        """The contents of a subfolder; empty for any other name."""
        mode, oid = self.tree.get(name, (b"", NO_OID))
        return Snapshot(oid, self.attributes.get(b"_" + name, (b"", EMPTY_TREE))[1]) if mode == FOLDER_IN_GIT else EMPTY


class Difference(NamedTuple):
    """What was at a path, and what is there afterwards. None stands for nothing."""

    path: RepoPath
    old: Entry | None
    new: Entry | None


class Snapshots:
    """Reads stored snapshots. Nothing here recurses: folders may be nested deeper than Python's stack."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._data = Recent(self._read_data, _CACHED_BYTES)  # In a series, each state is compared twice.
        self._tree = Recent(self._read_tree, _CACHED_ENTRIES).__getitem__
        self._notes = Recent(self._read_notes, _CACHED_ENTRIES).__getitem__
        self._compared: dict[tuple[Snapshot, Snapshot], tuple[Difference, ...]] = {}
        """Some small results of `compare`. The recorder, the review and each view all ask what a step changed."""

    def _read_tree(self, oid: Oid) -> dict[bytes, tuple[bytes, Oid]]:
        return _by_name(self._data[oid])

    def _read_data(self, tree: Oid) -> bytes:
        return b"" if tree == EMPTY_TREE else self.objects.read(tree)

    def _differing(self, old: Snapshot, new: Snapshot) -> tuple[Listing, Listing]:
        """Two listings. Where only contents differ, they omit the entries that are the same, unparsed."""
        if old.attributes != new.attributes:
            return self.listing(old), self.listing(new)
        before, after = map(set, _without_common_ends(self._data[old.tree], self._data[new.tree]))
        _tree, attributes, notes = self.listing(Snapshot(EMPTY_TREE, old.attributes))
        return Listing(_by_name(b"".join(before - after)), attributes, notes), Listing(
            _by_name(b"".join(after - before)), attributes, notes
        )

    def _read_notes(self, oid: Oid) -> dict[bytes, bytes]:
        fields = self.objects.read(oid).split(b"\0")
        return dict(zip(fields[::2], fields[1::2], strict=False))

    def listing(self, snapshot: Snapshot) -> Listing:
        attributes = self._tree(snapshot.attributes)
        notes = self._notes(attributes[_NOTES][1]) if _NOTES in attributes else {}
        return Listing(self._tree(snapshot.tree), attributes, notes)

    def names_in(self, snapshot: Snapshot, folder: RepoPath) -> list[bytes]:
        """The names in one folder, left-out ones too."""
        for name in folder.split(b"/") if folder else ():
            snapshot = self.listing(snapshot).inside(name)
        listing = self.listing(snapshot)
        return [*listing.tree, *listing.notes]

    def own_objects(self, snapshot: Snapshot) -> list[Oid]:
        """The objects that describe one folder, without those of its files and subfolders."""
        notes = self._tree(snapshot.attributes).get(_NOTES)
        return [*snapshot, notes[1]] if notes else [*snapshot]

    def entry(self, snapshot: Snapshot, path: RepoPath) -> Entry | None:
        """What is at `path`. Anything below a left-out folder is left out too."""
        return self.follower(path)(snapshot)

    def finder(self, snapshot: Snapshot) -> Callable[[RepoPath], Entry | None]:
        """`entry` for many paths in one snapshot: it looks each folder up only once."""
        folders: dict[RepoPath, Listing | Entry] = {}  # A left-out one has its entry.

        def entry_at(path: RepoPath) -> Entry | None:
            folder, _slash, name = path.rpartition(b"/")
            if not folders:  # A damaged snapshot fails only those who ask about it.
                folders[ROOT] = self.listing(snapshot)
            if folder not in folders:
                for each in reversed(list(takewhile(lambda each: each not in folders, parents(path)))):
                    above, own_name = folders[folder_of(each)], each.rpartition(b"/")[2]
                    if isinstance(above, Listing):
                        entry = above.entry(own_name)
                        above = entry if entry and is_left_out(entry) else self.listing(above.inside(own_name))
                    folders[each] = above
            found = folders[RepoPath(folder)]
            return found.entry(name) if isinstance(found, Listing) else found

        return entry_at

    def follower(self, path: RepoPath) -> Callable[[Snapshot], Entry | None]:
        """`entry` for one path in a series of snapshots: it stops at the first folder that it has met before."""
        names = path.split(b"/")
        known: list[dict[Snapshot, Entry | None]] = [{} for _ in names]

        def entry_in(snapshot: Snapshot) -> Entry | None:
            trail = []
            for name, met in zip(names, known, strict=True):
                if snapshot in met:
                    found = met[snapshot]
                    break
                trail.append((met, snapshot))
                listing = self.listing(snapshot)
                found, snapshot = listing.entry(name), listing.inside(name)
                if is_left_out(found):
                    break
            for met, folder in trail:
                if len(met) > _MOST_REMEMBERED:
                    met.clear()
                met[folder] = found
            return found

        return entry_in

    def compare(self, old: Snapshot, new: Snapshot, folders: Container[bytes] | None = None) -> list[Difference]:
        """Every path that differs, in order. A folder that either side left out is named, but not entered.

        Given `folders`, it enters no others.
        """
        if folders is None and (known := self._compared.get((old, new))):
            return list(known)
        differences = self._compare(old, new, folders)
        if folders is None and len(differences) <= _MOST_REMEMBERED:
            if len(self._compared) >= _MOST_REMEMBERED:
                self._compared = {}
            self._compared[old, new] = tuple(differences)
        return differences

    def _compare(self, old: Snapshot, new: Snapshot, folders: Container[bytes] | None) -> list[Difference]:
        differences = []
        work = [(b"", old, new)] if old != new else []
        while work:
            prefix, old, new = work.pop()
            before, after = self._differing(old, new)
            names = {name for name, _ in before.tree.items() ^ after.tree.items()}
            if old.attributes != new.attributes:
                names.update(name for name, _ in before.notes.items() ^ after.notes.items())
                names.update(name[1:] for name, _ in before.attributes.items() ^ after.attributes.items())
            for name in names:
                was, now = before.entry(name), after.entry(name)
                if was != now:
                    differences.append(Difference(RepoPath(prefix + name), was, now))
                if folders is not None and prefix + name not in folders:
                    continue
                if (is_folder(was) or is_folder(now)) and not (is_left_out(was) or is_left_out(now)):
                    work.append((prefix + name + b"/", before.inside(name), after.inside(name)))
        differences.sort(key=lambda difference: difference.path)
        return differences

    def left_out(self, snapshot: Snapshot) -> list[tuple[RepoPath, Entry]]:
        found = []
        work = [(b"", snapshot)]
        while work:
            prefix, snapshot = work.pop()
            listing = self.listing(snapshot)
            found += [
                (RepoPath(prefix + name), left_out_entry(note))
                for name, note in listing.notes.items()
                if name not in listing.tree
            ]
            work += [(prefix + key[1:] + b"/", listing.inside(key[1:])) for key in listing.attributes if key != _NOTES]
        return sorted(found)

    def with_ids(self, sink: Sink, folder: Snapshot, changes: Iterable[tuple[bytes, Oid, Oid]]) -> Snapshot | None:
        """Store a copy of one folder in which each name has a new id for its old one. None if that cannot be done."""
        try:
            tree = self._data[folder.tree]
        except CheckpointError:
            return None
        for name, old, new in changes:
            parts = tree.split(b" %b\0%b" % (name, old))
            if len(parts) != 2:  # Another name, with the same content, ends in a space and this one.
                return None
            tree = (b" %b\0%b" % (name, new)).join(parts)
        self._data.add(oid := sink.put(TREE, tree), tree)
        return Snapshot(oid, folder.attributes)

    def leave_out(self, snapshot: Snapshot, path: RepoPath, note: bytes) -> Snapshot:
        """A copy of `snapshot` that records `path` as left out, if it held it."""
        entry = self.entry(snapshot, path)
        if entry is None or is_left_out(entry):
            return snapshot
        trail = []
        for name in path.split(b"/"):
            trail.append((listing := self.listing(snapshot), name))
            snapshot = listing.inside(name)
        rewritten: Snapshot | None = None
        for listing, name in reversed(trail):
            entries = {
                key: found for key in listing.tree.keys() | listing.notes.keys() if (found := listing.entry(key))
            }
            if rewritten is None:
                entries[name] = left_out_entry(note)
            rewritten = write_folder(
                self.objects,
                {key: found for key, found in entries.items() if blob_of(found)},
                [
                    (key, found.mode, rewritten if rewritten and key == name else listing.inside(key))
                    for key, found in entries.items()
                    if is_folder(found)
                ],
                {key: found.oid for key, found in entries.items() if is_left_out(found)},
            )
        return rewritten or snapshot

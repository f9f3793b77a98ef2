"""The bare git repository: its name, its description of itself, its commits and refs."""

import hashlib
import json
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dsh_tui_checkpoints.base import system
from dsh_tui_checkpoints.base.errors import CheckpointError, store_errors
from dsh_tui_checkpoints.base.files import is_there, remove_tree, write_atomically
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import first_line, quote
from dsh_tui_checkpoints.base.types import Oid
from dsh_tui_checkpoints.store import format_1
from dsh_tui_checkpoints.store.catalog import Catalog
from dsh_tui_checkpoints.store.objects import Objects
from dsh_tui_checkpoints.store.packs import COMMIT, TREE
from dsh_tui_checkpoints.store.reach import trees_of
from dsh_tui_checkpoints.store.records import Checkpoint
from dsh_tui_checkpoints.store.snapshot import EMPTY_TREE

if TYPE_CHECKING:
    import pygit2

FORMAT = 2
FORGOTTEN_FILE = "forgotten"
_DESCRIPTION = "checkpoints.json"
_LATEST = "refs/heads/latest"
_PACKED_REFS = "packed-refs"
_PACKED_REF = re.compile(r"^([0-9a-f]{40}) (.+)$", re.MULTILINE)
_NAME = re.compile(r"[0-9a-f]{24}\.git")
_ODD_NAMES = (  # what `git fsck` would hold against users' own files
    *("hasDotgit", "gitmodulesBlob", "gitmodulesLarge", "gitmodulesName", "gitmodulesParse", "gitmodulesPath"),
    *("gitmodulesSymlink", "gitmodulesUpdate", "gitmodulesUrl", "gitattributesSymlink", "gitignoreSymlink"),
    *("mailmapSymlink", "gitattributesBlob", "gitattributesLarge", "gitattributesLineLength"),
)
_CONFIG = (
    "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tautocrlf = false\n"
    "[gc]\n\tauto = 0\n\tpruneExpire = never\n"
    "[pack]\n\twindowMemory = 134217728\n\tdeltaCacheSize = 33554432\n"
    "[fsck]\n" + "".join(f"\t{check} = ignore\n" for check in _ODD_NAMES)
)
_settings_mutex = threading.Lock()


class Description(NamedTuple):
    """What a store says of itself."""

    format: int
    workspace: Path


def location(root: Path, workspace: Path) -> Path:
    return root / "repos" / f"{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]}.git"


def has_objects(folder: Path) -> bool:
    return any(folder.glob("objects/pack/*.pack"))


def all_folders(root: Path) -> list[Path]:
    """Folders with other names are another plugin's."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(folder for folder in (root / "repos").iterdir() if _NAME.fullmatch(folder.name))
    return []


@contextmanager
def _without_user_settings() -> Iterator[None]:
    """Hide the user's git settings from libgit2. The switch is process-wide, so it is put back."""
    import pygit2
    from pygit2.enums import ConfigLevel

    paths = pygit2.settings.search_path
    with _settings_mutex:
        before = {level: paths[level] for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL)}
        try:
            for level in before:
                paths[level] = ""
            yield
        finally:
            for level, path in before.items():
                paths[level] = path


def open_repository(folder: Path) -> pygit2.Repository:
    import pygit2
    from pygit2.enums import RepositoryOpenFlag

    with _without_user_settings():
        repository = pygit2.Repository(str(folder), RepositoryOpenFlag.NO_SEARCH)
        repository.config  # noqa: B018 (loads it now)
    return repository


def create(folder: Path, workspace: Path) -> None:
    import pygit2

    draft = folder.with_suffix(".new")
    remove_tree(draft)
    folder.parent.mkdir(0o700, exist_ok=True)
    draft.mkdir(0o700)
    try:
        with _without_user_settings():
            pygit2.init_repository(str(draft), bare=True).free()
    except pygit2.GitError as error:
        raise OSError(str(error)) from error
    remove_tree(draft / "hooks")
    for name in ("HEAD", "config"):
        system.unlink(draft / name)  # replacing a file makes ext4 flush it
    write_frame(draft, Description(FORMAT, workspace))
    format_1.retire(draft)
    Catalog.rebuild(draft)  # A reader that found none would wait out the first checkpoint.
    system.replace(draft, folder)


def write_frame(folder: Path, description: Description) -> None:
    """Write the small files that make the folder a store."""
    for name in ("objects/pack", "refs/heads"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "HEAD", f"ref: {_LATEST}\n".encode())
    write_atomically(folder / "config", _CONFIG.encode())
    stamp(folder, description)


def stamp(folder: Path, description: Description, *, durable: bool = False) -> None:
    text = json.dumps({"format": description.format, "workspace": str(description.workspace)})
    write_atomically(folder / _DESCRIPTION, text.encode(), durable=durable)


def describe(folder: Path) -> Description:
    """Refuses a format that is newer than this program's."""
    try:
        with store_errors(folder):
            found = json.loads((folder / _DESCRIPTION).read_bytes()) if is_there(folder / _DESCRIPTION) else {}
        if found["format"] <= FORMAT:
            return Description(found["format"], Path(found["workspace"]))
    except (ValueError, LookupError, TypeError) as error:
        message = _("The store {store} has lost its description. Run `dsh-checkpoints doctor` in its workspace.")
        raise CheckpointError("damaged", message.format(store=quote(folder))) from error
    message = _("The store {store} has format {found}, and this version reads {known}. Upgrade dsh-tui-checkpoints.")
    raise CheckpointError("newer-store", message.format(store=quote(folder), found=found["format"], known=FORMAT))


def flush_frame(folder: Path) -> None:
    """Flush the files that make the folder a store at all."""
    system.flush(*(folder / name for name in ("HEAD", "config", _DESCRIPTION, "objects", "refs", ".", "..")))


def write_commit(objects: Objects, row: Checkpoint) -> str:
    """A commit has no parent, so any other can be pruned without changing its hash."""
    snapshot = row.snapshot
    if snapshot.attributes == EMPTY_TREE:
        objects.put(TREE, b"")
    author = f"dsh-checkpoints <dsh-checkpoints@localhost> {int(row.time)} +0000"
    subject = f"{row.id} {row.kind} {first_line(row.label)[:72]}".rstrip()
    text = f"tree {snapshot.tree.hex()}\nauthor {author}\ncommitter {author}\n\n{subject}\n\n"
    return objects.put(COMMIT, f"{text}Attributes: {snapshot.attributes.hex()}\n".encode()).hex()


def _set_ref(folder: Path, name: str, target: str, *, durable: bool = False) -> None:
    try:
        write_atomically(folder / name, f"{target}\n".encode(), durable=durable)
    except FileNotFoundError:
        (folder / name).parent.mkdir(parents=True)
        _set_ref(folder, name, target, durable=durable)


def publish(folder: Path, commit: str, attributes: Oid | None) -> None:
    """Make a commit reachable, with its attributes if those are new too, and point HEAD at it."""
    if not (folder / f"refs/checkpoints/{commit}").exists():  # Replacing a file would make ext4 flush it.
        _set_ref(folder, f"refs/checkpoints/{commit}", commit)
    if attributes:
        _set_ref(folder, f"refs/trees/{attributes.hex()}", attributes.hex())
    try:
        with open(folder / _LATEST, "r+b", buffering=0) as latest:  # one write in place: a rename would make ext4 flush
            latest.write(f"{commit}\n".encode())
    except FileNotFoundError:
        _set_ref(folder, _LATEST, commit)


def add_safety_branch(folder: Path, commit: str, number: int) -> str:
    name = f"safety-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{number}"
    _set_ref(folder, f"refs/heads/{name}", commit, durable=True)
    return name


def _refs_of(rows: Iterable[Checkpoint]) -> dict[str, str]:
    refs: dict[str, str] = {}
    committed = set()
    for row in rows:
        refs[f"refs/checkpoints/{row.hash}"] = refs[_LATEST] = row.hash
        if row.branch:
            refs[f"refs/heads/{row.branch}"] = row.hash
        committed.add(row.snapshot.tree)
        refs.update((f"refs/trees/{tree.hex()}", tree.hex()) for tree in trees_of(row) if tree not in committed)
    return refs


def _write_packed_refs(folder: Path, refs: dict[str, str]) -> None:
    lines = "".join(f"{refs[name]} {name}\n" for name in sorted(refs))
    write_atomically(folder / _PACKED_REFS, lines.encode(), durable=True)


def reset_refs(folder: Path, rows: Iterable[Checkpoint]) -> None:
    """Leave exactly the refs that `rows` need, all in one file."""
    _write_packed_refs(folder, _refs_of(rows))
    for pattern in ("checkpoints/*", "trees/*", "heads/safety-*", "heads/latest*"):
        for loose in list((folder / "refs").glob(pattern)):
            system.unlink(loose)


def pack_refs(folder: Path, newest_rows: Iterable[Checkpoint]) -> None:
    """Move the refs of these rows into the file that `reset_refs` wrote. As a file of its own, each takes a block."""
    refs, packed = _refs_of(newest_rows), ""
    with suppress(FileNotFoundError):
        packed = (folder / _PACKED_REFS).read_text("utf-8", "replace")
    _write_packed_refs(folder, {name: target for target, name in _PACKED_REF.findall(packed)} | refs)
    for name in refs:
        system.unlink(folder / name)

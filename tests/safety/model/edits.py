"""Random changes to a `World`. Each kind proposes new versions for some files, and writes nothing itself."""

from posixpath import basename, dirname
from unicodedata import is_normalized, normalize

from tests.safety.model.world import SLOTS, FolderMove, folders_above, within

FOLDERS = ["", "src/", "src/deep/", "docs/"]


class Edits:
    """Proposes changes. They crowd on a few files, so that one often meets another."""

    def __init__(self, world, random):
        self.world, self.random = world, random
        self.busy = []

    def starting_files(self, alike):
        """Two packages of `alike` files with the same names, identical files, empty ones and ordinary ones."""
        world, versions = self.world, {}
        template = tuple((f"stock{n}",) for n in range(SLOTS))
        places = [("alike", f"old/m{n}.py") for n in range(alike)] + [("alike", f"lib/m{n}.py") for n in range(2)]
        for kind, path in places + [("twin", f"copies/c{n}.txt") for n in range(3)]:
            file = world.new_file(kind, template)
            versions[file] = world.now[file].at(path)
        files = list(versions)
        self.busy = [self.random.choice(files[:alike]), self.random.choice(files[alike:])]
        for folder in ("old", "src"):
            versions |= self._empty_at(f"{folder}/__init__.py")
        for _ in range(3):
            versions |= self.create()
        return versions

    def _lines(self, count):
        return tuple(self.world.fresh("line") for _ in range(count))

    def _folder(self):
        return self.random.choice([*FOLDERS, self.world.fresh("dir") + "/", self.world.fresh("dir") + "/sub/"])

    def _existing(self):
        return [file for file, version in self.world.now.items() if version.path and not file.forgotten]

    def _pick(self):
        """No file or one, with its version."""
        files = [file for file in self._existing() if file.kind != "empty"]
        busy = [file for file in files if file in self.busy]
        files = busy if busy and self.random.random() < 0.85 else files
        return [(file, self.world.now[file]) for file in self.random.sample(files, min(len(files), 1))]

    def _edited(self, version):
        index = self.random.randrange(SLOTS)
        present = version.slots[index]
        if 0 < len(present) < 3 and self.random.random() < 0.25:
            return version.with_slot(index, present + self._lines(1))
        return version.with_slot(index, self._lines(self.random.choice([0, 1, 1, 2] if present else [1, 2])))

    def _empty_at(self, path):
        file = self.world.empty_file(path)
        return {file: self.world.now[file].at(path)}

    def edit(self):
        return {file: self._edited(version) for file, version in self._pick()}

    def edit_alike(self):
        """Half the time the last by name, which a search that gives up after so many files would not reach."""
        files = [file for file in self._existing() if file.kind in ("alike", "twin")]
        files = sorted(files, key=lambda file: self.world.now[file].path)[self.random.choice([0, -1]) :]
        return {file: self._edited(self.world.now[file]) for file in self.random.sample(files, min(len(files), 1))}

    def create(self):
        file = self.world.new_file("unique", tuple(self._lines(self.random.randrange(2)) for _ in range(SLOTS)))
        self.busy.append(file)
        return {file: self.world.now[file].at(f"{self._folder()}f{file.number}.py")}

    def delete(self):
        return {file: version.at(None) for file, version in self._pick()}

    def move(self):
        return {file: version.at(self._folder() + basename(version.path)) for file, version in self._pick()}

    def rename(self):
        """A file whose name no other has may change only the case or the normalisation of that name."""
        name, versions = self.world.fresh("caf\u00e9") + ".py", {}
        for file, version in self._pick():
            if file.kind == "unique" and len(self.world.events) % 3:
                old = basename(version.path)
                name = old.swapcase() if is_normalized("NFD", old) else normalize("NFD", old)
            versions[file] = version.at(f"{dirname(version.path)}/{name}".lstrip("/"))
        return versions

    def create_empty(self):
        return self._empty_at(self._folder() + "__init__.py")

    def replace_empty(self):
        """Delete the newest empty file, and make another elsewhere."""
        gone = [file for file in self._existing() if file.kind == "empty"][-1:]
        return {file: self.world.now[file].at(None) for file in gone} | self.create_empty()

    def move_folder(self):
        """Move a whole folder; mostly with the same line changed in each file, as when a package is renamed."""
        recent = [event.new.path for event in self.world.events if event.owners and event.new.path][-2:]
        paths = recent if self.random.random() < 0.7 else [version.path for _file, version in self._pick()]
        folders = [folder for path in paths for folder in folders_above(path)]
        if not folders:
            return {}
        old, new, versions = self.random.choice(folders), self.world.fresh("moved"), {}
        index, lines = self.random.randrange(SLOTS + 2), self._lines(1)
        for file in self._existing():
            version = self.world.now[file]
            if within(version.path, [old]):
                path = new + version.path.removeprefix(old)
                if file.kind == "empty":
                    versions |= {file: version.at(None)} | self._empty_at(path)
                else:
                    versions[file] = (version.with_slot(index, lines) if index < SLOTS else version).at(path)
        return FolderMove(old, versions)

    def _replayed(self, file, old, new):
        """The file with whatever differs between `old` and `new` made as in `new`."""
        version = self.world.now[file]
        if old.path is None:
            return new
        for index, (before, after) in enumerate(zip(old.slots, new.slots, strict=True)):
            version = version.with_slot(index, after) if before != after else version
        return version.at(new.path) if old.path != new.path and version.path else version

    def take_back(self, turn):
        """Undo one of the turn's own earlier steps."""
        own = [event for event in self.world.events if turn in event.owners]
        interval = self.random.choice(own[-3:]).interval if own else None
        return {e.file: self._replayed(e.file, e.new, e.old) for e in own if e.interval == interval}

    def stash(self):
        """Put the changed files back as they were at the start. The turn's next step takes that back, like a pop."""
        first = {event.file: event.new for event in self.world.events if event.interval == 0}
        changed = [file for file in self._existing() if file in self.busy]
        return {file: first.get(file, self.world.now[file].at(None)) for file in changed}

    def redo(self):
        """Make again a change that a turn made and that is gone, most often because the turn took it back."""
        events = [event for event in self.world.events if event.owners]
        gone = [e for e in events if self._replayed(e.file, e.old, e.new) != self.world.now[e.file]]
        chosen = self.random.sample(gone[-3:], min(len(gone), 1))
        return {event.file: self._replayed(event.file, event.old, event.new) for event in chosen}

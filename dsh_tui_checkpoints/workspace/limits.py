"""Chooses what to leave out of a workspace that has passed `maxWorkspaceFiles` or `maxWorkspaceBytes`.

The choice depends only on the disk, the newest row and the limits, so every process makes the same one.

1. What the newest row holds stays, with its small edits.
2. What has arrived since is let in while there is room: moved things first, and then the least bulky.
3. What the row left out, and what step 2 did, is let in if the remaining room allows. Since that is all that the next
   scan will do, a workspace that does not change keeps its snapshot.

Arrivals of equal rank are let in together or not at all. Half of a flood would be of no use, and would take the room
that later work needs.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter
from typing import NamedTuple

from dsh_tui_checkpoints.base.errors import CheckpointError
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.base.system import AbsolutePath
from dsh_tui_checkpoints.base.text import quote, size
from dsh_tui_checkpoints.workspace.arrivals import Arrival, NewestRow, Survey
from dsh_tui_checkpoints.workspace.bulk import Gauge
from dsh_tui_checkpoints.workspace.cache import Folder


class Bulk(NamedTuple):
    """A number of files, and of bytes in them."""

    files: int
    size: int

    @staticmethod
    def allowed(settings: Settings) -> Bulk:
        return Bulk(settings.max_workspace_files, settings.max_workspace_bytes)

    def without(self, taken: Iterable[Bulk | Arrival]) -> Bulk:
        files, size = self
        for each in taken:
            files, size = files - each.files, size - each.size
        return Bulk(files, size)


_ORDINARY_WORK = Bulk(1000, 16 << 20)
"""What one checkpoint may add to a row that is itself past a limit, as it is once the limit has been lowered."""
_SMALL_EDIT_BYTES = 16 << 10
_NUMBER = re.compile(rb"[a-f]*[0-9][0-9a-f]*")  # This matches counters and hashes alike.
_files, _size = attrgetter("files"), attrgetter("size")

Amount = Callable[[Arrival], int]
Ranking = Callable[[list[Arrival], Amount], list[tuple[int, ...]]]
"""Gives each arrival a rank by one of its amounts. Lower ranks are let in first."""


def refuse_if_over(root: AbsolutePath, held: Bulk, limit: Bulk, slack: int) -> None:
    """Refuse a workspace that holds more than `slack` times a limit."""
    if held.files > slack * limit.files:
        amount, key = _("{count:,} files").format(count=limit.files), "maxWorkspaceFiles"
    elif held.size > slack * limit.size:
        amount, key = size(limit.size), "maxWorkspaceBytes"
    else:
        return
    message = _("{folder} holds more than {limit}. List its bulky folders in .checkpointignore, or raise {key}.")
    raise CheckpointError("too-large", message.format(folder=quote(root[:-1]), limit=amount, key=key))


def small_growth(limit: Bulk) -> int:
    """The bytes that a captured file may gain, however little room there is."""
    return min(_SMALL_EDIT_BYTES, limit.size // 100)


def all_fits(held: Bulk, limit: Bulk, gauge: Gauge, held_back: Collection[Folder]) -> bool:
    """Whether there is room for these folders, or their `over_limit` files, beside what the cache holds."""
    files, size = limit.without([held])
    for folder in held_back:
        if files >= 0:
            files -= gauge.files(folder, limit.files) if folder.is_over_limit else len(folder.over_limit)
    for folder in held_back:
        if files >= 0 and size >= 0:
            size -= gauge.size(folder, size) if folder.is_over_limit else sum(map(_size, folder.over_limit.values()))
    return files >= 0 and size >= 0


def _by_amount(arrivals: list[Arrival], amount: Amount) -> list[tuple[int, ...]]:
    return [(amount(each),) for each in arrivals]


def _tiers(arrivals: list[Arrival], amount: Amount, ranking: Ranking) -> list[list[Arrival]]:
    """The arrivals of each rank, lowest first."""
    tiers = defaultdict(list)
    for each, rank in zip(arrivals, ranking(arrivals, amount), strict=True):
        tiers[rank].append(each)
    return [tiers[rank] for rank in sorted(tiers)]


class Choice:
    """The three steps above, for one survey."""

    def __init__(self, survey: Survey, newest: NewestRow, limit: Bulk, gauge: Gauge) -> None:
        self._survey = survey
        self._newest = newest
        self._limit = limit
        self._gauge = gauge
        self._moved: dict[Arrival, int] = {}

    def make(self) -> tuple[list[Arrival], list[Arrival]]:
        """The arrivals to let in, and those to leave out."""
        survey = self._survey
        room = self._limit.without([Bulk(survey.files, survey.size)])
        fresh = [each for each in survey.arrivals if not each.was_left_out]
        let_in = self._fitting(fresh, self._room_for_fresh(room), self._by_likeness) if fresh else set()
        room = room.without(let_in)
        rest = [each for each in survey.arrivals if each not in let_in]
        for each in rest:
            if each.former_size is not None:  # A file is left out whole, not only what it gained.
                room = Bulk(room.files + 1, room.size + each.former_size)
                each.files, each.size = 1, each.size + each.former_size
        while more := self._fitting(self._worth_trying(rest, room), room, _by_amount):
            let_in |= more
            room = room.without(more)
            rest = [each for each in rest if each not in more]
        return list(let_in), rest

    def _worth_trying(self, rest: list[Arrival], room: Bulk) -> list[Arrival]:
        """The folders of `rest`, and its files where there is room for as many as their folder leaves out.

        The files of `still_out` are moved into `rest` only then, so a vast flood of them costs next to nothing here.
        """
        counts = Counter(each.parent.path for each in rest if not each.folder)
        for folder, names in self._survey.still_out:
            counts[folder.path] += len(names)
            if counts[folder.path] <= room.files:
                rest += [Arrival(folder, name, True, files=1, size=folder.over_limit[name].size) for name in names]
                names.clear()
        return [each for each in rest if each.folder or counts[each.parent.path] <= room.files]

    def _room_for_fresh(self, room: Bulk) -> Bulk:
        """`room`, unless the newest row is itself past a limit. Moves and ordinary work are then let in regardless."""
        departed = self._survey.departed
        freed = Bulk(len(departed), sum(self._newest.size(blob) for _name, blob in departed))
        amounts = zip(room, freed, self._limit, _ORDINARY_WORK, strict=True)
        return Bulk(*(left if left >= gone else gone + min(most, usual) for left, gone, most, usual in amounts))

    def _fitting(self, arrivals: list[Arrival], room: Bulk, ranking: Ranking) -> set[Arrival]:
        """Those to let in. They are sifted by their number of files first, which is cheaper to learn than size."""
        files_left, size_left = max(room.files, 0), max(room.size, 0)
        for each in arrivals:
            if each.folder:
                each.files, each.size = self._gauge.files(each.folder, max(self._limit.files, files_left)), 0
        possible = [each for each in arrivals if each.files <= files_left and each.size <= size_left]
        few_enough = []
        for tier in _tiers(possible, _files, ranking):
            if sum(each.files for each in tier) <= files_left:
                for each in tier:
                    if each.folder:
                        each.size = self._gauge.size(each.folder, size_left)
                    if each.size <= size_left:
                        few_enough.append(each)
                        files_left -= each.files
        chosen = set()
        for tier in _tiers(few_enough, _size, ranking):
            if (needed := sum(each.size for each in tier)) <= size_left:
                chosen.update(tier)
                size_left -= needed
        return chosen

    def _by_likeness(self, arrivals: list[Arrival], amount: Amount) -> list[tuple[int, ...]]:
        """Rank by the bulk of the siblings that are named alike, so that `notes.md` precedes `out1.txt`, `out2.txt`…"""
        shapes = [(each.parent.path, _NUMBER.sub(b"0", each.name)) for each in arrivals]
        endings = [(each.parent.path, each.name.partition(b".")[2]) for each in arrivals]
        by_shape: Counter[tuple[bytes, bytes]] = Counter()
        by_ending: Counter[tuple[bytes, bytes]] = Counter()
        for each, shape, ending in zip(arrivals, shapes, endings, strict=True):
            by_shape[shape] += amount(each)
            by_ending[ending] += amount(each)
        return [
            (-self._moved_files(each), by_shape[shape], by_ending[ending], amount(each))
            for each, shape, ending in zip(arrivals, shapes, endings, strict=True)
        ]

    def _moved_files(self, arrival: Arrival) -> int:
        """How many of its files bear the names of files that have gone from elsewhere; 0 unless most of them do."""
        departed = self._survey.departed_names
        if not (departed and arrival.folder):
            return arrival.files if arrival.name in departed else 0
        if arrival not in self._moved:
            moved = (Counter(filter(departed.__contains__, self._gauge.names(arrival.folder))) & departed).total()
            self._moved[arrival] = moved if 2 * moved > arrival.files else 0
        return self._moved[arrival]

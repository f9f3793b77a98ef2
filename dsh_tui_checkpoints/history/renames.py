"""Finds the files that moved, among those that went and those that came. Where the evidence is tied, none did."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.types import Oid, RepoPath, folder_of, parents
from dsh_tui_checkpoints.store.packs import BLOB, object_id
from dsh_tui_checkpoints.store.snapshot import Difference, blob_of, is_folder, is_left_out

Moves = dict[RepoPath, RepoPath]
"""Each old path, and the new one."""
_Files = dict[RepoPath, Oid]
_Fingerprint = Counter[int]
"""How many of a file's bytes are in each distinct line, by the line's hash."""

_EMPTY = object_id(BLOB, b"")
_ALIKE = 0.5  # As in git.
_CLEAR_LEAD = 0.1
_COMMON = 16  # A line that more files than this share says nothing about which of them moved.
_RIVALS = 3


def _likeness(one: _Fingerprint, other: _Fingerprint) -> float:
    return (one & other).total() / (max(one.total(), other.total()) or 1)


def _same_names(gone: list[RepoPath], made: list[RepoPath]) -> Iterator[tuple[RepoPath, RepoPath]]:
    """The pairs whose paths end alike, as far up as it takes to leave only one on each side."""
    work = [(gone, made, 1)]
    while work:
        gone, made, depth = work.pop()
        groups: dict[bytes, tuple[list[RepoPath], list[RepoPath]]] = defaultdict(lambda: ([], []))
        for side, paths in enumerate((gone, made)):
            for path in paths:
                if len(names := path.split(b"/")) >= depth:
                    groups[names[-depth]][side].append(path)
        for sources, targets in groups.values():
            if len(sources) == len(targets) == 1:
                yield sources[0], targets[0]
            elif sources and targets:
                work.append((sources, targets, depth + 1))


def _folder_move(source: RepoPath, target: RepoPath) -> tuple[bytes, bytes] | None:
    """The old and new start of the path, each empty or ending in a slash, if the file kept its name."""
    old, new = source.split(b"/"), target.split(b"/")
    if old[-1] != new[-1]:
        return None
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    return b"/".join([*old, b""]), b"/".join([*new, b""])


class _Matcher:
    """Pairs files in order of the evidence: equal names, then equal content, then similar content."""

    def __init__(self, gone: _Files, made: _Files, gone_folders: set[RepoPath], read: Callable[[Oid], bytes]) -> None:
        self._gone, self._made, self._gone_folders = gone, made, gone_folders
        self._read = read
        self._moves: Moves = {}

    def run(self) -> Moves:
        for find_pairs in (self._by_name, self._by_content, self._by_likeness):
            for find in (find_pairs, self._by_moved_folder):
                for source, target in list(find()) if self._gone and self._made else ():
                    if source in self._gone and target in self._made:
                        del self._gone[source], self._made[target]
                        self._moves[source] = target
        return self._moves

    def _fingerprint(self, oid: Oid) -> _Fingerprint:
        found, data = _Fingerprint(), self._read(oid)
        for line in () if lines.is_too_long(data) else data.splitlines():
            found[hash(line)] += len(line) + 1
        return found

    def _are_alike(self, source: RepoPath, target: RepoPath) -> bool:
        old, new = self._gone[source], self._made[target]
        return old == new or _likeness(self._fingerprint(old), self._fingerprint(new)) >= _ALIKE

    def _by_name(self) -> Iterator[tuple[RepoPath, RepoPath]]:
        pairs = [pair for pair in _same_names(list(self._gone), list(self._made)) if self._gone[pair[0]] != _EMPTY]
        together = Counter(_folder_move(*pair) for pair in pairs)
        made_contents = set(self._made.values())
        for source, target in pairs:
            in_company = together[_folder_move(source, target)] > 1
            if in_company and folder_of(source) in self._gone_folders:
                yield source, target
                continue
            has_twin_elsewhere = self._gone[source] in made_contents and self._gone[source] != self._made[target]
            if (in_company or not has_twin_elsewhere) and self._are_alike(source, target):
                yield source, target

    def _by_moved_folder(self) -> Iterator[tuple[RepoPath, RepoPath]]:
        """A file goes where the others of its folder went."""
        destinations: dict[bytes, Counter[bytes]] = defaultdict(Counter)
        for old, new in filter(None, map(_folder_move, self._moves, self._moves.values(), strict=True)):
            destinations[old][new] += 1
        for source in self._gone if destinations else ():
            votes: Counter[RepoPath] = Counter()
            for old in (*(folder + b"/" for folder in parents(source)), b""):
                for new, count in destinations.get(old, Counter()).most_common(_COMMON):
                    if (target := RepoPath(new + source[len(old) :])) in self._made:
                        votes[target] += count
            (best, count), (_rival, rival_count) = [*votes.most_common(2), (source, 0), (source, 0)][:2]
            if count > rival_count and (count > 1 or self._are_alike(source, best)):
                yield source, best

    def _by_content(self) -> Iterator[tuple[RepoPath, RepoPath]]:
        gone_counts, made_counts = Counter(self._gone.values()), Counter(self._made.values())
        places = {oid: path for path, oid in self._made.items()}
        for source, oid in self._gone.items():
            if oid != _EMPTY and gone_counts[oid] == made_counts[oid] == 1:
                yield source, places[oid]

    def _by_likeness(self) -> Iterator[tuple[RepoPath, RepoPath]]:
        """The smaller side is indexed by its lines, so the work grows with the bytes and not with the pairs."""
        few, many = sorted((self._gone, self._made), key=len)
        prints = {path: self._fingerprint(oid) for path, oid in few.items()}
        holders: dict[int, list[RepoPath]] = defaultdict(list)
        for path, fingerprint in prints.items():
            for line in fingerprint:
                holders[line].append(path)
        scores: dict[RepoPath, list[tuple[float, RepoPath]]] = defaultdict(list)
        for path, oid in many.items():
            shared, fingerprint = Counter[RepoPath](), self._fingerprint(oid)
            for line in fingerprint.keys() & holders.keys():
                for other in holders[line] if len(holders[line]) <= _COMMON else ():
                    shared[other] += fingerprint[line]
            for other, _bytes in shared.most_common(_RIVALS):
                score = _likeness(fingerprint, prints[other])
                scores[path].append((score, other))
                scores[other].append((score, path))
        favourites = {}
        for path, candidates in scores.items():
            (score, best), (rival_score, _rival) = [*sorted(candidates, reverse=True), (0.0, path)][:2]
            if score >= _ALIKE and score - rival_score >= _CLEAR_LEAD:
                favourites[path] = best
        return (
            (path, best) for path, best in favourites.items() if path in self._gone and favourites.get(best) == path
        )


class Renames:
    """Remembers its recent answers, since the panel and a file's log ask about the same changes again and again."""

    def __init__(self) -> None:
        self._answer = lru_cache(64)(lambda _question: list[Moves]())

    def among(self, differences: Iterable[Difference], read: Callable[[Oid], bytes]) -> Moves:
        gone, made, gone_folders = {}, {}, set()
        for path, old, new in differences:
            if is_left_out(old) or is_left_out(new):
                continue
            was, now = blob_of(old), blob_of(new)
            if was and not now:
                gone[path] = was
            elif now and not was:
                made[path] = now
            if is_folder(old) and not is_folder(new):
                gone_folders.add(path)
        if not (gone and made):
            return {}
        answer = self._answer((tuple(gone.items()), tuple(made.items()), frozenset(gone_folders)))
        if not answer:
            answer.append(_Matcher(gone, made, gone_folders, read).run())
        return answer[0]

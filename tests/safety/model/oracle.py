"""What a revert must do to each file, and what `blame` must say, worked out from the model's log alone."""

import itertools
from posixpath import basename
from typing import NamedTuple

from tests.safety.model.world import SLOTS, Version, within


class Verdict(NamedTuple):
    """The versions that a revert may leave of a file, and whether it may report a conflict instead.

    With no version, the conflict is required. With `versions` None, the history has no one right answer.
    """

    case: str
    versions: tuple[Version, ...] | None
    may_conflict: bool

    @property
    def kind(self):
        if self.versions is None:
            return "open"
        return "conflict" if not self.versions else "either" if self.may_conflict else "exact"


def exactly(case, version):
    return Verdict(case, (version,), False)


def conflict(case):
    return Verdict(case, (), True)


def either(case, *versions):
    return Verdict(case, versions, True)


def undecided(case):
    return Verdict(case, None, True)


def net(changes):
    """The first and last of a chain of (old, new) values; None if somebody else changed the value on the way."""
    is_chain = all(first[1] == second[0] for first, second in itertools.pairwise(changes))
    return (changes[0][0], changes[-1][1]) if is_chain else None


def slot_changes(events):
    """The net change of each slot that the events touch."""
    pairs = ([(event.old.slots[n], event.new.slots[n]) for event in events] for n in range(len(events[0].old.slots)))
    changes = {n: [(old, new) for old, new in each if old != new] for n, each in enumerate(pairs)}
    return {n: net(each) for n, each in changes.items() if each}


def own_events(world, turn, file):
    return [event for event in world.story(file) if turn in event.owners]


def is_shared(world, turn, file):
    return any(len(event.owners) > 1 for event in own_events(world, turn, file))


def stands_alone(world, file):
    """Whether the file has had just one path, so that naming that path cannot bring another along."""
    moves = {when for when, _old in world.folder_moves}
    return len(file.paths) == 1 and not (file.kind == "empty" and moves & {e.interval for e in world.story(file)})


def judge(world, turn, file):
    """The verdict on one file, if all that the turn may have written to it is taken out."""
    now, own = world.now[file], own_events(world, turn, file)
    if not own or file.forgotten:
        return exactly("untouched", now)
    if _can_be_mistaken(world, turn, file):
        return undecided("swapped with its like")
    moves = [(event.old.path, event.new.path) for event in own if event.old.path != event.new.path]
    slots, paths = slot_changes(own), net(moves) if moves else (own[0].old.path, own[0].old.path)
    if paths is None or None in slots.values():
        return undecided("changed by both in turns")
    source, target = paths
    if target is None and own[-1].new.path:
        return undecided("deleted, and put back for the turn to edit")
    # A slot that somebody else put back before the turn's last write is no part of its net change.
    slots = {n: (old, new) for n, (old, new) in slots.items() if old not in (new, own[-1].new.slots[n])}
    others = [event for event in world.story(file, own[0].interval) if turn not in event.owners]
    meanwhile = [event for event in others if event.interval < own[-1].interval]
    if source == target and (source is None or not slots):
        return (either if source is None and meanwhile else exactly)("passed through", now)
    if source is None:
        return _judge_created(now, own, target, meanwhile)
    if source != target and _place_has_moved(world, turn, source):
        return undecided("its old folder has moved")
    if target is None:
        return _judge_deleted(now, own, source, slots, others)
    verdict = _judge_changed(now, source, target, slots, others)
    if any(own[-1].new.slots[n] != new for n, (_old, new) in slots.items()):
        # Somebody else had replaced the turn's lines when it last wrote the file. That they came back later is luck.
        return verdict._replace(may_conflict=True)
    return verdict


def _taken_out(version, slots):
    """`version` without these changes, or None if one of the slots has been given other lines since."""
    for n, (old, new) in slots.items():
        if version.slots[n] not in (old, new):
            return None
        version = version.with_slot(n, old)
    return version


def _judge_created(now, own, target, meanwhile):
    left = own[-1].new
    if meanwhile and any(event.old.path != event.new.path for event in meanwhile):
        return undecided("created, and moved meanwhile")
    if now.path != target:
        if meanwhile:
            return either("created, edited meanwhile, gone", now)
        return exactly("created, moved later" if now.path else "created, deleted later", now)
    if not meanwhile:
        return exactly("created", now.at(None)) if now == left else conflict("created, edited later")
    theirs = set().union(*(event.new.lines() - event.old.lines() for event in meanwhile))
    ours = set().union(*(event.new.lines() - event.old.lines() for event in own))
    if (theirs - ours) & now.lines():
        return conflict("created, edited meanwhile")
    return either("created, edited meanwhile and back", now.at(None))


def _judge_deleted(now, own, source, slots, others):
    wanted = _taken_out(own[-1].new.at(source), slots)
    if wanted is None:
        return undecided("edited by both, then deleted")
    if now.path is None:
        if any(event.interval > own[-1].interval for event in others):
            return either("deleted, back, deleted", wanted, now)
        return exactly("deleted", wanted)
    if now == wanted:
        return exactly("deleted, put back", now)
    if now.path != source:
        return undecided("deleted, back elsewhere")
    merged = _taken_out(now, slots)
    return either("deleted, back with edits", *([merged] if merged else []))


def _judge_changed(now, source, target, slots, others):
    wanted = _taken_out(now, slots)
    if now.path is None:
        if wanted == now:
            return either("moved or undone, deleted later", now) if slots else undecided("moved, deleted later")
        return conflict("edited, deleted later")
    if any(event.old.path is None and event.new.path not in (source, target) for event in others):
        return undecided("deleted later, back elsewhere")
    if wanted is None:
        return conflict("same lines")
    if source == target:
        moved = any(event.old.path != event.new.path for event in others)
        return exactly("edited, moved later" if moved else "edited, also by others" if others else "edited", wanted)
    if now.path == target:
        return exactly("moved", wanted.at(source))
    if now.path == source:
        return (either if slots else exactly)("moved, moved back later", wanted)
    return either("moved, moved on later", wanted, wanted.at(source))


def _place_has_moved(world, turn, path):
    """Whether a file that comes back to `path` might as well follow the folder that it was in."""
    own = {event.interval for event in world.events if turn in event.owners}
    return any(when >= turn.began and when not in own and within(path, [old]) for when, old in world.folder_moves)


def _can_be_mistaken(world, turn, file):
    """Whether the file went while one like it came, or the reverse, with no name to tell which became which."""
    if file.kind == "unique":
        return False
    events = [e for e in world.events if e.file.kind == file.kind and e.interval >= turn.began]
    events = [event for event in events if event.old.path != event.new.path]
    if file.kind == "empty":
        # An empty file that the turn moved with its folder may count as moved, or as deleted and made anew. The two
        # differ once somebody else deletes or moves it.
        own = [event for event in events if turn in event.owners]
        moves = {when for when, _old in world.folder_moves} & {event.interval for event in own if event.file is file}
        made = {event.file for event in own if event.interval in moves and event.new.path} - {file}
        return any(event.file in made and turn not in event.owners for event in events)
    loose = [event for event in events if basename(event.old.path or "") != basename(event.new.path or "")]
    return any(
        gone.file is not come.file
        and file in (gone.file, come.file)
        and (gone.interval == come.interval or turn in gone.owners & come.owners or world.has_gaps)
        for gone in loose
        if gone.old.path
        for come in loose
        if come.new.path
    )


def conflicting_turns(world, turn, file):
    """For a conflict over lines: the turns that must be named, and those that may be."""
    own = own_events(world, turn, file)
    required, allowed = set(), set()
    for n in range(SLOTS):
        change = slot_changes(own).get(n)
        if change is None or change[0] == change[1]:
            continue
        story = [e for e in world.story(file, own[0].interval) if turn not in e.owners]
        touches = [e for e in story if e.old.slots[n] != e.new.slots[n] or None in (e.old.path, e.new.path)]
        allowed.update(*(event.owners for event in touches))
        is_plain = len(touches) == 1 and len(touches[0].owners) == 1 and touches[0].interval > own[-1].interval
        if is_plain and world.now[file].slots[n] not in change and not world.has_gaps:
            required |= touches[0].owners
    return required, allowed


def authors(world, file):
    """The turn behind each line that was written just once, by one turn; None for a line that the user wrote."""
    writers = {}
    for event in world.story(file):
        for line in () if event.by_product else event.new.lines() - event.old.lines():
            writers.setdefault(line, []).append(event.owners)
    once = {line: each[0] for line, each in writers.items() if len(each) == 1 and len(each[0]) < 2}
    return {line: next(iter(owners), None) for line, owners in once.items()}

"""Reverts a turn of a played history, and holds the plan and the result to the oracle's verdicts."""

from tests.safety.model import oracle
from tests.safety.model.world import describe, folders_above
from tests.support import refused


class Reverts:
    """A revert that meets conflicts must refuse; the rest of it is then applied, so that no file goes unchecked."""

    def __init__(self, player, operations):
        self.player, self.world, self.random = player, player.world, player.random
        self.operations = operations

    def revert_after_a_move(self):
        """Chance alone too seldom edits one of many alike files, moves their folder, and reverts that very turn."""
        self.player.one_turn(["edit_alike"])
        self.player.by_hand(kind="move_folder")
        self.revert(self.player.turns[-1])

    def revert_after_a_detour(self):
        """Likewise for a turn that takes its own step back, where the user then makes that change or another."""
        kind = self.random.choice(["create", "edit", "stash", "move", "delete"])
        self.player.one_turn([kind, "take_back"])
        self.player.by_hand(kind="edit" if kind == "stash" else "redo")
        self.revert(self.player.turns[-1])

    def revert(self, turn=None):
        world, turns = self.world, self.player.kept_turns()
        if not turns:
            return
        turn = turn or self.random.choice(turns)
        world.settle()
        touched = dict.fromkeys(event.file for event in world.events if turn in event.owners)
        verdicts = {file: oracle.judge(world, turn, file) for file in touched}
        shared = [file for file in touched if oracle.is_shared(world, turn, file) and not file.forgotten]
        pickable = [file for file in shared or touched if oracle.stands_alone(world, file) and world.now[file].path]
        pickable = [file for file in pickable if verdicts[file].kind != "open" and not file.forgotten]
        paths = None
        if pickable and self.player.chance(0.4 if shared else 0.1):
            picked = self.random.choice(pickable)
            verdicts, shared, paths = {picked: verdicts[picked]}, [], list(picked.paths)
        self.player.note("revert of one path" if paths else "revert", f"of {turn} {paths or ''}")
        plan = self.player.either().plan_revert(turn.row.id, paths)
        for file in shared:
            verdicts[file] = self._check_overlap(plan, turn, file, verdicts[file])
        conflicts = self._check_conflicts(plan, turn, verdicts)
        if conflicts:
            with refused("conflict"):
                self.player.either().revert(turn.row.id, paths)
            self.world.check_disk()
            planner = self.player.either()
            restored, before, after = self.operations.write(
                lambda _either: planner.apply(planner.plan_revert(turn.row.id, paths).without_conflicts())
            )
        else:
            restored, before, after = self.operations.write(lambda checkpoints: checkpoints.revert(turn.row.id, paths))
        versions = self._check_files(turn, verdicts, conflicts, after[0])
        if versions is None:
            self.operations.write(lambda checkpoints: checkpoints.undo())
            assert world.read() == before
            self.operations.done.append(None)
        else:
            self._check_folders(turn, touched, before[1], after, is_whole=not (paths or conflicts or shared))
            self.operations.accept(restored, versions)

    def _check_overlap(self, plan, turn, file, verdict):
        """A file that either of two turns may have written stays, and is listed if the revert would change it."""
        now = self.world.now[file]
        if verdict.kind == "open":
            return verdict
        if verdict.kind == "exact" and verdict.versions != (now,):
            reasons = [c.reason for c in plan.changes if c.status == "skipped" and {c.path, c.old_path} & file.paths]
            self.world.expect("overlap" in reasons, f"revert of {turn}: the overlap is not listed", file)
        return oracle.Verdict("overlap", (now,), verdict.may_conflict)

    def _check_conflicts(self, plan, turn, verdicts):
        found = {self.world.file_at.get(c.path): c for c in plan.changes if c.status == "conflict"}
        for file in verdicts | found:
            verdict = verdicts.get(file) or oracle.exactly("untouched", None)
            about = f"revert of {turn} ({verdict.case})"
            self.player.tally[f"verdict: {verdict.kind}"] += 1
            self.player.tally[f"case: {verdict.case}"] += 1
            self.world.expect(file not in found or verdict.may_conflict, f"{about}: a needless conflict", file)
            self.world.expect(file in found or verdict.kind != "conflict", f"{about}: no conflict", file)
            if verdict.case == "same lines":
                named = set(found[file].turns)
                required, allowed = (
                    {t.row.turn for t in each} for each in oracle.conflicting_turns(self.world, turn, file)
                )
                self.world.expect(required <= named <= allowed, f"{about}: names turns {sorted(named)}", file)
                self.player.tally["conflict that names a turn"] += bool(required)
        return found

    def _check_files(self, turn, verdicts, conflicts, found):
        """The version that each file has now; or None if one with an open verdict is left in no known version."""
        versions = {}
        for file, now in self.world.now.items():
            verdict = verdicts.get(file) or oracle.exactly("untouched", now)
            allowed = (now,) if file in conflicts or verdict.kind == "open" else verdict.versions
            seen = {path: found[path] for path in file.paths if path in found}
            versions[file] = next((version for version in allowed if file.on_disk(version) == seen), None)
            about = f"revert of {turn} ({verdict.case})"
            if verdict.kind == "open":
                ours = set().union(*(event.new.lines() for event in oracle.own_events(self.world, turn, file)))
                lost = {line for line in now.lines() - ours if f"\n{line}\n".encode() not in b"".join(found.values())}
                self.world.expect(not lost, f"{about}: later lines {sorted(lost)} are lost", file)
            elif versions[file] is None:
                left = {
                    path: [w for w in data.decode().split() if w[:4] in ("line", "stoc")] for path, data in seen.items()
                }
                wanted = " or ".join(describe(now, version) for version in allowed)
                self.world.expect(False, f"{about}: left {left}, not {wanted}", file)
        strange = found.keys() - self.world.file_at.keys()
        return (
            None
            if None in versions.values() or (strange and any(v.kind == "open" for v in verdicts.values()))
            else versions
        )

    def _check_folders(self, turn, touched, before, after, is_whole):
        files, folders = after
        near = {folder for file in touched for path in file.paths for folder in folders_above(path)}
        near |= {up for up, makers in self.world.folder_makers.items() if any(turn in who for who, _calls in makers)}
        strange = sorted((before ^ folders) - near)
        assert not strange, f"revert of {turn}: changed {strange}, which the turn had nothing to do with"
        if is_whole and not any(file.forgotten for file in touched):
            emptied = {up for file in touched for up in folders_above(self.world.now[file].path or "")}
            emptied -= {up for path in (*files, *folders) for up in folders_above(path)}
            made = {folder for folder, makers in self.world.folder_makers.items() if makers == [({turn}, 1)]}
            assert not emptied & made & folders, f"revert of {turn}: an empty folder that the turn made is left"

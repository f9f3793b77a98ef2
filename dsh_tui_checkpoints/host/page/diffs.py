"""One file's change as numbered lines. The page adds the syntax colours, with the host's own highlighter."""

from dsh_tui_checkpoints.base import lines
from dsh_tui_checkpoints.base.language import _
from dsh_tui_checkpoints.base.text import size, source_line
from dsh_tui_checkpoints.checkpoints import Change, ChangeList, Plan
from dsh_tui_checkpoints.host.page.forms import DiffHunk, DiffLine, FileDiff


def of_change(changes: ChangeList, change: Change, limit: int) -> FileDiff:
    old, new = changes.sides(change)
    sizes = {"old": size(len(old)), "new": size(len(new))}
    if lines.is_binary(old) or lines.is_binary(new):
        return FileDiff([_("A binary file: {old} → {new}.").format(**sizes)], [])
    if lines.is_too_long(old, new):
        return FileDiff([_("Too large to show, though it restores: {old} → {new}.").format(**sizes)], [])
    hunks = []
    for hunk in lines.patch(old, new, 3).hunks:
        shown = []
        for line in hunk.lines:
            before, after = (each if each > 0 else None for each in (line.old_lineno, line.new_lineno))
            if line.origin in " +-" and (limit := limit - len(line.raw_content)) > 0:
                parts = [source_line(line.raw_content)]
                shown.append(DiffLine("added" if not before else "same" if after else "removed", before, after, parts))
        hunks.append(DiffHunk("", shown))
    return FileDiff([] if hunks else [_("No lines differ.")], hunks, truncated=limit <= 0)


def of_conflict(plan: Plan, change: Change, limit: int) -> FileDiff:
    return FileDiff([], [])

"""Reads a review as a user does: by its files, and the lines of each hunk."""

from dsh_tui_checkpoints.base import lines


def hunks_in(changes, change):
    """Each edit of a file, with its removed and its added text."""
    old, new = changes.sides(change)
    before, after = lines.split(old), lines.split(new)
    return {
        edit: (
            b"".join(before[edit.start : edit.end]).decode(),
            b"".join(after[edit.new_start : edit.new_end]).decode(),
        )
        for edit in lines.edits(old, new)
    }


def unreviewed(checkpoints, **options):
    """For each file, the text that each of its hunks adds."""
    review = checkpoints.review(**options)
    return {change.path: [added for _old, added in hunks_in(review, change).values()] for change in review.files}


def hunk(changes, text, path="f"):
    """A pick of the hunk that adds or removes `text`."""
    (change,) = (each for each in changes.files if each.path == path)
    (edit,) = (edit for edit, sides in hunks_in(changes, change).items() if text in "".join(sides))
    return changes.pick(change, [edit])


def keep_hunk(checkpoints, text, path="f", **options):
    reviewer = checkpoints.reviewer(**options)
    return reviewer.keep([hunk(reviewer.changes(), text, path)])


def reject_hunk(checkpoints, text, path="f", **options):
    reviewer = checkpoints.reviewer(**options)
    return checkpoints.apply(reviewer.plan_reject([hunk(reviewer.changes(), text, path)]))


def change_line(project, old, new, path="f"):
    """The files for `write` or `turn` in which one text of a file is replaced."""
    text = (project / path).read_bytes().decode()
    assert old in text
    return {path: text.replace(old, new)}

"""What the model is told after the user has put files back."""

from dsh_tui_checkpoints.base.text import names
from dsh_tui_checkpoints.checkpoints import Operation, files_written


def note_for_model(operations: list[Operation]) -> str | None:
    changes = files_written(operations)
    parts = [
        f"{verb}: {names(paths, 40)}."
        for verb, paths in (
            ("Put back to another version", [change.path for change in changes if change.status != "deleted"]),
            ("Deleted", [change.path for change in changes if change.status == "deleted"]),
        )
        if paths
    ]
    advice = "Earlier edits to these files may be gone. Read them again before you build on them."
    if all(operation.kind == "reject" for operation in operations):
        event = "The user reviewed your changes and rejected some, which have been taken out."
    else:
        event = "The user restored workspace files from a checkpoint."
    return " ".join([event, *parts, advice]) if parts else None

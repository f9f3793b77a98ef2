"""What the guard would cover if a command ran now, found without copying anything."""

import os
from typing import NamedTuple

from dsh_tui_checkpoints.base.settings import Settings
from dsh_tui_checkpoints.rescue.guard import wants_copy, within_budget
from dsh_tui_checkpoints.rescue.inventory import Inventory
from dsh_tui_checkpoints.rescue.scope import Roots


class Coverage(NamedTuple):
    """The topmost left-out paths, by how well they are guarded. `files` and `size` count the protective copies."""

    whole: list[str]
    in_part: list[str]
    """These hold files that get no copy. Such a file is at most held open, which does not save it from an overwrite."""
    not_at_all: list[str]
    files: int
    size: int


def coverage(root: bytes, roots: Roots, settings: Settings) -> Coverage:
    inventory = Inventory(root, watch=False)
    inventory.survey(roots if settings.rescue_bytes else {})
    items = inventory.items
    store_folder = next(each for each in (settings.store_root, *settings.store_root.parents) if each.exists())
    can_link = os.path.isdir(root) and os.stat(root).st_dev == store_folder.stat().st_dev
    files = [(path, item) for path, item in items.items() if wants_copy(item) and not (item.is_git_object and can_link)]
    copied, beyond = within_budget(files, settings.rescue_bytes)
    gaps = {
        *beyond,
        *(
            path
            for path, item in items.items()
            if item.is_folder and item.children is None and item.scope.policy == "guarded"
        ),
    }
    found = Coverage([], [], [], len(copied), sum(items[path].size for path in copied))
    for top in sorted(roots):
        if top not in items or items[top].scope.policy != "guarded" or (items[top].is_folder and top in gaps):
            group = found.not_at_all
        else:
            group = found.in_part if any(path in gaps for path, _item in inventory.below(top)) else found.whole
        group.append(os.fsdecode(top))
    return found

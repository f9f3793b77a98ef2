"""What the tests of dsh Web share."""

import re

from tests.support import state
from tests.testbed.browser import dialog_of, press, row

FULL_ACCESS = {"DSH_PERMISSION_MODE": "danger-full-access"}
UNDO, UNDO_ONLY = "Undo this turn’s changes…", "Undo only this turn…"


def texts(folder):
    return {path: data.decode() for path, (_mode, data) in state(folder).items() if data is not None}


def told_to_model(log, key):
    """The last value that a tool's result gave the model for `key`."""
    return re.findall(rf'{key}\\": \\"([^\\]+)', log.read_text())[-1]


def open_dialog(page, turn, label=UNDO):
    press(row(page, turn), label)
    return dialog_of(page)


def main_button(dialog):
    return dialog.get_by_role("button", name="Restore", exact=True)


def operations(page, turn):
    return row(page, turn).get_by_role("listitem")

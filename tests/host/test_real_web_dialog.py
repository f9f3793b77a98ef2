"""The dialog of a plan, in the real dsh Web: what it promises, what it asks, and what it reports."""

import re

import pytest
from playwright.sync_api import expect

from tests.host.web import UNDO, UNDO_ONLY, main_button, open_dialog, operations, texts
from tests.support import eventually, write
from tests.testbed.browser import dialog_of, logged_in, overflowing, press, row, send, tab_to
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


def test_a_conflict_waits_for_a_decision(web):
    folder = web.workspace
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo one > a; echo one > b", turn=1)
        send(page, "run: echo agent > a; echo agent > b", turn=2)
        write(folder, {"a": "by hand\n"})

        dialog = open_dialog(page, 2)
        expect(dialog).to_contain_text("conflicts with an edit outside any turn")
        expect(dialog.locator(".cp-line code")).to_have_text(["by hand", "one"])
        expect(main_button(dialog)).to_be_disabled()
        dialog.get_by_role("radio", name="Leave the conflicting files out").check()
        main_button(dialog).click()
        expect(row(page, 2).get_by_role("status")).to_have_text(
            "⚠ Restored in part. Put back: b. Left alone: a (conflicts with an edit outside any turn)."
        )
        assert texts(folder) == {"a": "by hand\n", "b": "one\n"}

        keys, leave = page.keyboard, dialog.get_by_role("radio", name="Leave the conflicting files out")
        tab_to(page, row(page, 2).get_by_role("button", name=UNDO), "Shift+Tab")
        keys.press("Enter")
        tab_to(page, leave)
        keys.press("Space")
        expect(leave).to_be_checked()
        expect(main_button(dialog)).to_be_disabled()
        keys.press("ArrowDown")
        expect(dialog).to_contain_text("gets conflict markers")
        tab_to(page, main_button(dialog))
        keys.press("Enter")
        expect(row(page, 2).get_by_role("status")).to_contain_text("Conflict markers are in a")
        assert re.fullmatch(r"<{7}.*\nby hand\n={7}\none\n>{7}.*\n", texts(folder)["a"])


def test_a_file_that_another_session_may_have_written_starts_unticked(web, tmp_path, opened):
    folder = web.workspace
    with web.started() as url, logged_in(url) as page:
        send(page, "run: touch began; until [ -e mine ]; do sleep 0.1; done; echo 1 > theirs; rm began")
        eventually((folder / "began").exists)
        page.get_by_role("button", name=re.compile("New session", re.IGNORECASE)).first.click()
        expect(page.get_by_text("run: touch began")).to_have_count(0)
        overlapping = "run: touch mine; while [ -e began ]; do sleep 0.1; done"
        send(page, steps(tmp_path / "steps", overlapping, f"after {tmp_path}/go run: echo 1 > ours"))
        checkpoints = opened(folder)
        eventually(lambda: (folder / "theirs").exists() and len(checkpoints.status().running) == 1)
        (tmp_path / "go").touch()

        dialog = open_dialog(page, 1)
        theirs = dialog.get_by_role("checkbox", name="Restore theirs")
        expect(theirs).not_to_be_checked()
        expect(dialog.get_by_role("status")).to_contain_text("1 of ")
        expect(dialog.get_by_role("listitem").filter(has_text="theirs")).to_contain_text(
            "left unless you pick it: another session's tool may have written it"
        )
        main_button(dialog).click()
        expect(row(page, 1)).to_contain_text(re.compile("Left alone: .*theirs .another session's tool"))
        assert set(texts(folder)) == {"mine", "theirs"}

        open_dialog(page, 1)
        expect(theirs).not_to_be_checked()
        expect(main_button(dialog)).to_be_disabled()
        theirs.check()
        expect(dialog).to_contain_text("Changes that may be another session's or your own go too, in theirs.")
        main_button(dialog).click()
        eventually(lambda: set(texts(folder)) == {"mine"})


def test_what_is_said_about_your_edits_comes_from_the_plan(web):
    folder, promise = web.workspace, "your own edits stay"
    with web.started() as url, logged_in(url) as page:
        send(page, tool("write", file_path="by-tool", content="1"), turn=1)
        dialog = open_dialog(page, 1)
        expect(dialog).to_contain_text(promise)
        press(dialog, "Cancel")

        send(page, "run: touch began; until [ -e mine ]; do sleep 0.1; done; rm began")
        eventually((folder / "began").exists)
        write(folder, {"mine": "saved while the command ran"})
        open_dialog(page, 2)
        expect(dialog).to_contain_text("If you edited these files while the turn's command ran, those edits go too.")
        expect(dialog).not_to_contain_text(promise)
        press(dialog, "Cancel")

        write(folder, {"later": "by hand"})
        open_dialog(page, 1, "Restore to this turn…")
        expect(dialog).to_contain_text("This deletes later, which you")
        dialog.get_by_role("checkbox", name="Restore later").uncheck()
        expect(dialog).not_to_contain_text("This deletes")


def test_a_write_happens_once_and_cannot_be_cancelled_halfway(web, opened):
    folder = web.workspace
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo 1 > a; echo 1 > b", turn=1)
        row(page, 1).get_by_role("button", name=UNDO).dblclick()
        dialog = dialog_of(page)
        expect(main_button(dialog)).to_be_enabled()
        with opened(folder)._store.exclusive():
            main_button(dialog).dblclick()
            expect(dialog.get_by_role("button", name="Restoring…")).to_be_visible()
            expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
            page.keyboard.press("Enter")
            page.keyboard.press("Escape")
            press(dialog, "Close")
            expect(dialog).to_be_visible()
        expect(row(page, 1).get_by_role("status")).to_have_text("Restored. Deleted: a, b.")

        write(folder, {"b": "made again by hand"})
        row(page, 1).get_by_role("button", name="Undo restore").dblclick()
        expect(dialog.get_by_role("listitem").first).to_contain_text("skipped: changed since")
        assert set(texts(folder)) == {"b"}
        main_button(dialog).click()
        expect(row(page, 1).get_by_role("status")).to_contain_text(
            "⚠ The restore was undone only in part. Put back: a. Left alone: b (changed since)."
        )
        expect(row(page, 1).get_by_role("alert")).to_have_count(0)
        assert [each.kind for each in opened(folder).operations()] == ["revert", "undo"]
        page.reload()
        expect(operations(page, 1)).to_contain_text("undone except for b")
        (folder / "b").unlink()
        press(row(page, 1), "Undo restore")
        expect(operations(page, 1)).to_have_text(re.compile("undone$"))
        assert texts(folder) == {"a": "1\n", "b": "1\n"}


def test_five_hundred_files_by_keyboard_alone(web):
    with web.started() as url, logged_in(url) as page:
        keys, dialog = page.keyboard, dialog_of(page)
        send(page, "run: mkdir empty many; for n in $(seq -w 500); do echo $n > many/$n; done", turn=1)
        tab_to(page, opener := row(page, 1).get_by_role("button", name=UNDO), "Shift+Tab")
        keys.press("Enter")
        status = dialog.get_by_role("status")
        expect(status).to_have_text("500 of 500 files selected · 1 of 1 folder selected")

        tab_to(page, dialog.get_by_role("searchbox"))
        keys.type("MANY 49")
        expect(dialog.get_by_role("listitem")).to_have_count(15)
        tab_to(page, dialog.get_by_role("button", name="Unselect matches"))
        keys.press("Enter")
        expect(status).to_contain_text("485 of 500 files")
        tab_to(page, dialog.get_by_role("searchbox"), "Shift+Tab")
        keys.press("Backspace")
        expect(dialog).to_contain_text("1–50 of 501")

        keys.press("ArrowDown")
        keys.press("End")
        expect(dialog.get_by_role("checkbox", name="Restore many/500")).to_be_focused()
        keys.press("Space")
        keys.press("Enter")
        expect(dialog.locator(".cp-removed")).to_contain_text("500")
        keys.press("ArrowUp")
        expect(dialog.get_by_role("checkbox", name="Restore many/499")).to_be_focused()
        keys.press("Space")
        keys.press("ArrowUp")
        keys.press("Space")
        expect(status).to_contain_text("486 of 500 files")
        assert tab_to(page, main_button(dialog)) <= 4
        keys.press("Enter")
        expect(row(page, 1)).to_contain_text("Restored. Deleted: ")
        expect(opener).to_be_focused()
        assert set(texts(web.workspace)) == {f"many/{n}49" for n in range(5)} | {
            f"many/{n}" for n in (*range(490, 498), 500)
        }


def test_a_narrow_window_and_a_binary_file(web):
    name = "a-very-long-name-" * 8
    with web.started() as url, logged_in(url, viewport={"width": 480, "height": 640}) as page:
        send(page, rf"run: printf 'a\0b' > picture; seq -s- 200 > {name}; touch $(seq -f z%g 60)", turn=1)
        send(page, "run: true", turn=2)
        dialog = open_dialog(page, 1, UNDO_ONLY)
        press(dialog, name)
        expect(dialog.locator(".cp-removed")).to_contain_text("199-200")
        press(dialog, "picture")
        expect(dialog).to_contain_text("A binary file: 3 B → 0 B.")
        expect(dialog).not_to_contain_text(re.compile("diff --git|index 0|/dev/null"))
        assert overflowing(page) == []
        expect(main_button(dialog)).to_be_in_viewport(ratio=1)
        expect(dialog.get_by_role("button", name="Next")).to_be_in_viewport(ratio=1)

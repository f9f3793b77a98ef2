"""Reviewing in the real dsh Web."""

import re

import pytest
from playwright.sync_api import expect

from tests.host.web import open_dialog, operations, texts
from tests.support import eventually, write
from tests.testbed import browser
from tests.testbed.browser import composer, dialog_of, logged_in, overflowing, row, send, tab_to

pytestmark = pytest.mark.host
REVIEW = "Review…"


def code(*changed):
    """Thirty lines of Python, of which the `changed` ones are as the agent leaves them."""
    return "".join(f'value_{n} = compute("{"new" if n in changed else "old"}", {n})\n' for n in range(1, 31))


def edit(*numbers):
    return "run: sed -i '" + "; ".join(f"{n}s/old/new/" for n in numbers) + "' app.py"


def press(where, name):
    """The dialog takes no second keep or reject while it is busy with the first."""
    expect(where.page.locator(".cp-review [aria-busy=true]")).to_have_count(0)
    browser.press(where, name)


def hunk(dialog, line):
    return dialog.get_by_role("region", name=f"Line {line}", exact=True)


def test_keeping_and_rejecting_hunks_files_and_all(web, opened):
    folder = web.workspace
    write(folder, {"app.py": code()})
    with web.started() as url, logged_in(url) as page:
        send(page, edit(1, 10, 20) + "; echo 1 > extra; echo 1 > more", turn=1)
        send(page, edit(30), turn=2)
        dialog = open_dialog(page, 1, REVIEW)
        added = hunk(dialog, 10).locator(".cp-added")
        expect(added.locator(".cp-number")).to_have_text(["", "10"])
        expect(added.locator("code")).to_have_text('value_10 = compute("new", 10)')
        expect(hunk(dialog, 10).locator("mark")).to_have_text(["old", "new"])
        colours = "line => new Set([...line.querySelectorAll('code span')].map(e => getComputedStyle(e).color)).size"
        eventually(lambda: added.evaluate(colours) > 2)
        expect(hunk(dialog, 30)).to_have_count(0)

        press(hunk(dialog, 1), "Keep")
        expect(hunk(dialog, 1)).to_contain_text("kept")
        press(hunk(dialog, 10), "Reject")
        expect(hunk(dialog, 10)).to_contain_text("taken out")
        assert texts(folder)["app.py"] == code(1, 20, 30)
        press(dialog, "Undo restore")
        expect(hunk(dialog, 10).get_by_role("button", name="Keep")).to_be_visible()
        press(dialog, "Reject file")
        expect(dialog.get_by_role("region", name="extra")).to_be_visible()
        assert texts(folder)["app.py"] == code(1, 30)
        press(dialog, "Keep file")
        expect(dialog.get_by_role("region", name="more")).to_be_visible()

        dialog.get_by_role("tab", name="All unreviewed").click()
        expect(dialog).to_contain_text("To review: 2 files +2 −1")
        assert [change.path for change in opened(folder).review().files] == ["app.py", "more"]
        press(dialog, "Keep all")
        expect(dialog).to_contain_text("Nothing to review")
        press(dialog, "Take back")
        expect(dialog).to_contain_text("To review: 2 files")
        press(dialog, "Reject all…")
        browser.press(page.get_by_role("dialog", name="Reject changes"), "Reject")
        expect(dialog).to_contain_text("Nothing to review")
        assert texts(folder) == {"app.py": code(1), "extra": "1\n"}
        press(dialog, "Done")
        expect(operations(page, 2)).to_contain_text("rejected changes in 2 files · app.py, more")
        expect(operations(page, 1).filter(has_text="rejected changes")).to_have_count(0)


def test_by_keyboard_alone_with_comments_that_become_one_draft(web, tmp_path, opened):
    folder = web.workspace
    write(folder, {"app.py": code()})
    with web.started() as url, logged_in(url, viewport={"width": 480, "height": 800}) as page:
        keys, dialog = page.keyboard, dialog_of(page)
        send(page, edit(1, 10, 20) + "; echo '<b>hello</b>' > notes", turn=1)
        composer(page).fill("Also this:")
        tab_to(page, row(page, 1).get_by_role("button", name=REVIEW), "Shift+Tab")
        keys.press("Enter")
        for line, pressed in (1, "o"), (10, "xx"), (20, "c"):
            expect(hunk(dialog, line)).to_be_focused()
            keys.type(pressed)
        keys.type("why not old?\n")
        expect(hunk(dialog, 20).locator(".cp-comment")).to_have_text(re.compile(r"^why not old\?"))
        assert texts(folder)["app.py"] == code(1, 20)

        # The comment can show before its box has closed and given the focus back.
        expect(dialog.locator(".cp-hunk:focus, .cp-line:focus")).to_have_count(1)
        keys.press("]")
        expect(dialog.get_by_role("region", name="New file")).to_be_focused()
        keys.type("cabandoned")
        keys.press("Escape")
        keys.press("ArrowDown")
        keys.type("\nno markup")
        keys.press("Shift+Enter")
        keys.type("please\n")
        expect(dialog).to_contain_text("Comments (2)")
        expect(dialog.locator(".cp-hunk:focus, .cp-line:focus")).to_have_count(1)
        assert overflowing(page) == []
        tab_to(page, dialog.get_by_role("button", name="Add comments to the prompt"))
        keys.press("Enter")

        expect(dialog).to_have_count(0)
        expect(composer(page)).to_be_focused()
        assert opened(folder).reviewer().comments.waiting() == []
        expect(row(page, 2)).to_have_count(0)
        page.get_by_role("button", name="Send message").click()
        expect(row(page, 2)).to_be_attached()
        assert opened(folder).history()[0].label.strip().splitlines() == [
            "Also this:",
            "",
            "Review comments on your changes:",
            "",
            "1. app.py:20",
            '> value_20 = compute("new", 20)',
            "why not old?",
            "",
            "2. notes:1",
            "> <b>hello</b>",
            "no markup",
            "please",
        ]


def test_a_filter_a_stale_hunk_and_legible_colours_in_a_narrow_window(web, opened):
    folder = web.workspace
    write(folder, {"app.py": code()})
    with web.started() as url, logged_in(url, viewport={"width": 480, "height": 850}, color_scheme="light") as page:
        send(page, edit(1, 20) + "; for n in $(seq 60); do echo $n > z$n; done", turn=1)
        dialog = open_dialog(page, 1, REVIEW)
        expect(dialog.get_by_role("listitem").nth(4)).to_be_in_viewport(ratio=0.9)
        expect(dialog.get_by_role("button", name="Next")).to_be_in_viewport(ratio=1)
        for selector in (".cp-good", ".cp-bad", ".cp-removed mark span", ".cp-added mark span"):
            assert browser.contrast(dialog.locator(selector).first) >= 4.5, selector

        dialog.get_by_role("tab", name="All unreviewed").click()
        dialog.get_by_role("searchbox").fill("z6")
        press(dialog, "Keep matches (2)")
        expect(dialog).to_contain_text("Kept the changes to z6, z60.")
        assert len(opened(folder).review().files) == 59
        dialog.get_by_role("searchbox").fill("app")
        expect(hunk(dialog, 20)).to_be_visible()

        # The edit is made as the request leaves, so that no reload of the view can come between the two.
        edited = "first\n" + code(1, 20)
        page.route("**/*.review.reject*", lambda route: (write(folder, {"app.py": edited}), route.continue_()))
        press(hunk(dialog, 20), "Reject")
        expect(dialog.get_by_role("alert")).to_contain_text("The diff has been reloaded")
        expect(hunk(dialog, 21)).to_be_visible()
        expect(dialog).not_to_contain_text("Kept the changes")
        assert texts(folder)["app.py"] == edited


def test_a_review_follows_hand_edits_and_other_programs(web, opened):
    folder = web.workspace
    write(folder, {"app.py": code()})
    with web.started() as url, logged_in(url) as page:
        send(page, edit(1, 20), turn=1)
        write(folder, {"app.py": (by_hand := code(1, 20).replace('"new", 20', '"mine", 20'))})
        dialog = open_dialog(page, 1, REVIEW)
        dialog.get_by_role("tab", name="All unreviewed").click()
        expect(hunk(dialog, 20)).to_contain_text("also edited by hand")
        press(hunk(dialog, 20), "Reject")
        expect(dialog).to_contain_text("This also takes out what you, or another session, edited")
        page.keyboard.press("Escape")
        assert texts(folder)["app.py"] == by_hand

        hunk(dialog, 1).locator(".cp-added").click()
        page.keyboard.type("first thought\n")
        press(hunk(dialog, 1), "Edit")
        dialog.get_by_role("textbox", name="Comment").fill("second thought")
        press(dialog, "Save")
        expect(dialog.get_by_role("textbox", name="Comment")).to_have_count(0)
        page.reload()
        open_dialog(page, 1, REVIEW)
        expect(hunk(dialog, 1)).to_contain_text("second thought")
        press(hunk(dialog, 1), "Delete")
        expect(dialog).not_to_contain_text("Comments (")

        expect(dialog.get_by_role("button", name="Keep all")).to_be_enabled()
        opened(folder).keep()
        expect(dialog.get_by_role("button", name="Keep all")).to_be_disabled()

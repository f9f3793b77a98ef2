"""Retrying from a turn, in the real dsh Web."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.host.web import main_button, open_dialog, operations, texts
from tests.support import eventually, write
from tests.testbed.browser import composer, dialog_of, logged_in, press, row, send, tab_to

pytestmark = pytest.mark.host
RETRY = "Retry from here…"


def conversations(log):
    """What the model was sent for each step, without the requests for a title."""
    requests = map(json.loads, log.read_text().splitlines())
    return [json.dumps(request["messages"]) for request in requests if request.get("tools")]


def test_the_files_and_a_fork_go_back_and_the_prompt_waits(web, tmp_path):
    folder, log = web.workspace, tmp_path / "requests.jsonl"
    prompt = "run: echo second > a; echo second > b # " + "long " * 1000 + "end"
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo first > a", turn=1)
        send(page, prompt, turn=2)
        send(page, "run: echo third > c", turn=3)
        write(folder, {"mine": "by hand"})
        asked = len(conversations(log))

        dialog = open_dialog(page, 2, RETRY)
        expect(dialog).to_contain_text("This deletes mine, which you")
        dialog.get_by_role("checkbox", name="Restore mine").uncheck()
        main_button(dialog).click()
        expect(composer(page)).to_have_text(prompt)
        expect(page.locator(".cp-retried")).to_contain_text("Put back: a. Deleted: b, c. Left alone: mine")
        expect(row(page, 1)).to_contain_text("1 file changed")
        expect(row(page, 2)).to_have_count(0)
        assert texts(folder) == {"a": "first\n", "mine": "by hand"}
        assert len(conversations(log)) == asked

        send(page, "run: echo better > b", turn=2)
        expect(row(page, 2)).to_contain_text("1 file changed")
        expect(page.locator(".cp-retried")).to_have_count(0)
        assert texts(folder) == {"a": "first\n", "b": "better\n", "mine": "by hand"}
        heard = conversations(log)[-1]
        assert "echo first" in heard and not re.search("echo second|echo third|user restored", heard)

        page.get_by_role("treeitem", name=re.compile("^ok")).last.click()
        expect(row(page, 3)).to_be_attached()
        expect(operations(page, 2)).to_contain_text("restored 3 files to before this turn")


def test_from_the_first_turn_by_keyboard_and_taking_the_restore_back(web):
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo first > a", turn=1)
        tab_to(page, row(page, 1).get_by_role("button", name=RETRY), "Shift+Tab")
        page.keyboard.press("Enter")
        tab_to(page, main_button(dialog_of(page)))
        page.keyboard.press("Enter")
        expect(composer(page)).to_be_focused()
        expect(composer(page)).to_have_text("run: echo first > a")
        expect(row(page, 1)).to_have_count(0)
        assert texts(web.workspace) == {}
        press(page.locator(".cp-retried"), "Undo restore")
        eventually(lambda: texts(web.workspace) == {"a": "first\n"})


def test_a_turn_that_changed_nothing_and_a_prompt_that_was_queued(web, tmp_path):
    with web.started() as url, logged_in(url) as page:
        send(page, f"after {tmp_path}/go ok")
        expect(page.get_by_role("button", name=re.compile("^Stop"))).to_be_visible()
        for prompt in ("second question", "third question"):
            composer(page).fill(prompt)
            composer(page).press("Enter")
            expect(composer(page)).to_have_text("")
        (tmp_path / "go").touch()
        expect(row(page, 3)).to_be_attached()

        dialog = open_dialog(page, 2, RETRY)
        expect(dialog).to_contain_text("nothing to restore")
        press(dialog, "Open the fork")
        expect(composer(page)).to_have_text("second question")
        send(page, "another question", turn=2)
        assert not re.search("second question|third question", conversations(tmp_path / "requests.jsonl")[-1])

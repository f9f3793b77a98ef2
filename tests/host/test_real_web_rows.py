"""The rows of the real dsh Web follow the store, and the model's restore is put to the user in their words."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.host.web import FULL_ACCESS, UNDO_ONLY, main_button, open_dialog, operations, texts, told_to_model
from tests.support import cli, eventually, write
from tests.testbed.browser import logged_in, press, row, send
from tests.testbed.hosts import tool

pytestmark = pytest.mark.host


def test_each_restore_from_a_row_can_be_undone(web):
    folder = web.workspace
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo 1 > a; echo 1 > b", turn=1)
        dialog = open_dialog(page, 1)
        dialog.get_by_role("checkbox", name="Restore b").uncheck()
        main_button(dialog).click()
        expect(operations(page, 1)).to_have_count(1)
        main_button(open_dialog(page, 1)).click()
        expect(operations(page, 1)).to_have_text([re.compile("took changes out of 1 file")] * 2)
        assert texts(folder) == {}

        page.reload()
        for index, back in enumerate([{"a"}, {"a", "b"}]):
            press(operations(page, 1).nth(index), "Undo restore")
            expect(operations(page, 1).nth(index)).to_have_text(re.compile(f"1 file · {'ab'[index]} · undone$"))
            assert set(texts(folder)) == back


def test_old_operations_are_folded_and_the_focus_stays_in_its_row(web):
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo 1 > a", turn=1)
        send(page, "run: echo 1 > b", turn=2)
        main_button(open_dialog(page, 1, UNDO_ONLY)).click()
        expect(row(page, 1).get_by_role("status")).to_have_text("Restored. Deleted: a.")
        for _round in range(4):
            main_button(open_dialog(page, 2)).click()
            press(row(page, 2), "Undo restore")
            expect(row(page, 2).get_by_role("status")).to_contain_text("The restore was undone.")
            expect(row(page, 2).get_by_role("button", name="Undo restore")).to_have_count(0)
            expect(row(page, 2).get_by_role("status")).to_be_focused()
        expect(operations(page, 2)).to_have_count(1)
        row(page, 2).get_by_text("3 more").click()
        expect(operations(page, 2)).to_have_count(4)


def test_rows_follow_the_model_another_tab_and_a_lost_reply(web, tmp_path):
    folder, log = web.workspace, tmp_path / "requests.jsonl"
    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo 1 > a", turn=1)
        send(page, tool("workspace_checkpoint", action="preview", turn=1), turn=2)
        send(page, tool("workspace_checkpoint", action="restore", planId=told_to_model(log, "planId")))
        press(page, "Allow once")
        expect(operations(page, 1)).to_contain_text("took changes out of 1 file")

        other = page.context.new_page()
        other.goto(page.url)
        press(operations(other, 1), "Undo restore")
        expect(row(other, 1)).to_contain_text("The restore was undone.")
        expect(operations(page, 1)).to_have_text(re.compile("undone$"))
        assert texts(folder) == {"a": "1\n"}

        page.route("**/checkpoints.page.apply*", lambda route: (route.fetch(), route.abort()))
        dialog = open_dialog(page, 1, UNDO_ONLY)
        main_button(dialog).click()
        expect(dialog.get_by_role("alert")).to_contain_text("may have been written all the same")
        expect(operations(page, 1)).to_have_count(2)
        press(dialog, "Preview again")
        expect(dialog).to_contain_text("nothing to restore")
        expect(operations(other, 1)).to_have_count(2)
        expect(row(other, 1)).not_to_contain_text("The restore was undone.")

        cli(folder, "undo", "--yes")
        expect(operations(page, 1).last).to_have_text(re.compile("undone$"))


def test_a_row_follows_a_subagents_late_write(web, tmp_path):
    with web.started() as url, logged_in(url) as page:
        task = {"description": "Write a file", "prompt": f"after {tmp_path}/go run: echo x > late"}
        send(page, f"tool: subagent {json.dumps(task)}", turn=1)
        expect(row(page, 1)).to_contain_text("0 files changed")
        (tmp_path / "go").touch()
        expect(row(page, 1)).to_contain_text("1 file changed")

        press(page, "1 subagent")
        page.get_by_role("treeitem", name="Write a file").click()
        expect(page.get_by_text("tool: subagent")).to_have_count(0)
        expect(page.locator("[data-turn-tail]")).to_have_count(1)
        for _round in range(2):  # The second request shows that the page has taken in the answer to the first.
            page.wait_for_event("response", lambda response: "page.rows" in response.url)
        expect(page.locator(".cp-row")).to_have_count(0)


def test_a_turn_that_was_not_recorded_keeps_its_warning(web):
    warning = "This turn has no checkpoints"
    write(web.workspace, {"large": "over the limit from the start"})
    with web.configure(maxWorkspaceBytes=10).started() as url, logged_in(url) as page:
        send(page, "run: rm large", turn=1)
        expect(row(page, 1)).to_contain_text(warning)
        expect(row(page, 1).get_by_role("alert")).to_contain_text("maxWorkspaceBytes")
        send(page, "run: echo 1 > a", turn=2)
        page.reload()
        expect(row(page, 2)).to_contain_text("1 file changed")
        expect(row(page, 1)).to_contain_text(warning)

    with web.started() as url, logged_in(url) as page:
        page.get_by_role("treeitem", name=re.compile("^ok")).click()
        expect(row(page, 1)).to_contain_text(warning)
        expect(row(page, 2)).not_to_contain_text(warning)


def test_the_approval_speaks_the_pages_language_and_names_the_turn(web, tmp_path):
    def use(wait_for=None, /, **arguments):
        send(page, tool("workspace_checkpoint", **arguments), wait_for)

    log = tmp_path / "requests.jsonl"
    with web.started() as url, logged_in(url, locale="zh-CN") as page:
        send(page, "run: echo 1 > a", turn=1)
        send(page, "run: echo 2 > precious", turn=2)
        use(3, action="preview", turn=1, side="end")
        for turn, action, key, heading in (
            (4, "restore", "planId", "将文件恢复到第 1 轮结束时"),
            (5, "undo", "undoId", "撤销针对第 1 轮的恢复"),
        ):
            use(action=action, **{key: told_to_model(log, key)})
            question = page.get_by_text(re.compile(f"^{heading}.*echo 1 > a.*precious"))
            expect(question).not_to_contain_text(re.compile(r"cp\d"))
            press(page, "允许一次")
            expect(row(page, turn)).to_be_attached()
        assert set(texts(web.workspace)) == {"a", "precious"}


def test_in_full_access_mode_both_are_sent_to_the_button(web, tmp_path):
    log = tmp_path / "requests.jsonl"
    with web.started(**FULL_ACCESS) as url, logged_in(url) as page:
        send(page, "run: echo 1 > a", turn=1)
        send(page, tool("workspace_checkpoint", action="preview", turn=1), turn=2)
        send(page, tool("workspace_checkpoint", action="restore", planId=told_to_model(log, "planId")), turn=3)
        expect(row(page, 3)).to_contain_text(re.compile("full-access mode.*Use the button under turn 1"))
        assert re.search("Tell the user to press the button .*Undo only this turn.* under turn 1", log.read_text())
        assert texts(web.workspace) == {"a": "1\n"}

        main_button(open_dialog(page, 1, UNDO_ONLY)).click()
        eventually(lambda: texts(web.workspace) == {})
        expect(row(page, 3)).not_to_contain_text("full-access")

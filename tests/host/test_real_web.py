"""The real dsh Web in a real browser. Only the model is scripted."""

import json
import os
import re
import time
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.host.disk import refusing_writes
from tests.host.web import texts, told_to_model
from tests.support import eventually, write
from tests.testbed.browser import logged_in, press, row, send
from tests.testbed.hosts import server_below, steps, tool

pytestmark = pytest.mark.host


def test_rows_dialogs_and_a_restart(web):
    folder, hostile = web.workspace, "<img src=x onerror=alert(1)>"
    with web.started() as url, logged_in(url) as page:
        dialog = page.locator(".cp-dialog")
        send(page, "run: echo one > a; echo one > b", turn=1)
        send(page, f"run: echo two >> a; echo '{hostile}' > '{hostile}'", turn=2)
        send(page, "run: echo three >> b; echo c > c", turn=3)
        expect(row(page, 3)).to_contain_text("⟲ 2 files changed in this turn")
        write(folder, {"mine": "by hand"})
        third = texts(folder)

        press(row(page, 3), "Undo this turn’s changes…")
        expect(dialog).to_contain_text("will be deleted")
        press(dialog, "b")
        expect(dialog).to_contain_text("-three")
        press(dialog, "Select none")
        expect(dialog.get_by_role("button", name="Restore", exact=True)).to_be_disabled()
        dialog.get_by_role("checkbox", name="Restore b").press("Space")
        dialog.get_by_role("button", name="Restore", exact=True).press("Enter")
        expect(row(page, 3)).to_contain_text("Restored. Put back: b. Left alone: c (not selected).")
        assert texts(folder) == third | {"b": "one\n"}
        press(row(page, 3), "Undo restore")
        expect(row(page, 3)).to_contain_text("The restore was undone.")
        assert texts(folder) == third

        press(row(page, 2), "Undo only this turn…")
        press(dialog, hostile)
        expect(dialog).to_contain_text(f"-{hostile}")
        expect(dialog.locator("img")).to_have_count(0)
        press(dialog, "Restore")
        expect(row(page, 2)).to_contain_text("Restored.")
        assert texts(folder) == {"a": "one\n", "b": "one\nthree\n", "c": "c\n", "mine": "by hand"}

        press(row(page, 1), "Restore to this turn…")
        expect(dialog).to_contain_text("edited outside a turn")
        write(folder, {"c": "changed after the preview"})
        press(dialog, "Restore")
        expect(dialog.get_by_role("alert")).to_contain_text("c changed after the preview")
        before_revert = texts(folder)
        press(dialog, "Preview again")
        press(dialog, "Restore")
        expect(row(page, 1)).to_contain_text("Restored.")
        assert texts(folder) == {"a": "one\n", "b": "one\n"}

    with web.started() as url, logged_in(url) as page:
        page.get_by_role("treeitem", name=re.compile("^ok")).click()
        expect(row(page, 2)).to_contain_text("2 files changed")
        press(row(page, 1), "Undo restore")
        eventually(lambda: texts(folder) == before_revert)

        page.get_by_role("button", name=re.compile("Branch")).last.click()
        expect(page.get_by_role("treeitem", name=re.compile("^ok"))).to_have_count(2)
        page.wait_for_timeout(2000)  # the page swaps its prompt box on its way to the branch
        send(page, "run: echo four > d", turn=4)
        expect(row(page, 1)).to_contain_text("2 files changed")


def test_a_turn_of_five_thousand_files(web):
    with web.started() as url, logged_in(url) as page:
        send(page, "run: mkdir many; for n in $(seq 5000); do echo $n > many/$n; done", turn=1)
        press(row(page, 1), "Undo this turn’s changes…")
        expect(page.locator(".cp-dialog")).to_contain_text("5000 of 5000 files selected")
        page.get_by_role("checkbox", name="Restore many/1", exact=True).press("Space")
        press(page.locator(".cp-dialog"), "Restore")
        expect(row(page, 1)).to_contain_text("Left alone: many/1 (not selected)")
        assert texts(web.workspace) == {"many/1": "1\n"}


def test_the_tool_and_the_routes(web, tmp_path, opened):
    def latest(key):
        return told_to_model(tmp_path / "requests.jsonl", key)

    def use(wait_for=None, /, **arguments):
        send(page, tool("workspace_checkpoint", **arguments), wait_for)

    with web.started() as url, logged_in(url) as page:
        send(page, "run: echo one > precious.txt", turn=1)
        use(2, action="preview", turn=1)
        use(action="restore", planId=latest("planId"))
        expect(page.get_by_text(re.compile("Take out turn 1.*precious.txt"))).to_be_visible()
        press(page, "Reject")
        expect(row(page, 3)).to_be_attached()
        assert texts(web.workspace) == {"precious.txt": "one\n"}

        use(action="restore", planId=latest("planId"))
        press(page, "Allow once")
        expect(row(page, 4)).to_be_attached()
        assert texts(web.workspace) == {}
        use(action="undo", undoId=latest("undoId"))
        press(page, "Allow once")
        expect(row(page, 5)).to_be_attached()
        assert texts(web.workspace) == {"precious.txt": "one\n"}

        session = opened(web.workspace).history()[0].session
        address = f"{url.split('/?')[0].rstrip('/')}/api/checkpoints"
        reply = page.request.get(f"{address}.turns?sessionId={session}")
        assert reply.headers["cache-control"] == "no-store"
        assert [file["path"] for file in reply.json()["turns"][0]["files"]] == ["precious.txt"]
        for body, status in (("{", 400), ("x" * 3_000_000, 413)):
            refusal = page.request.post(f"{address}.plan", data=body.encode())
            assert (refusal.status, set(refusal.json())) == (status, {"code", "message"})
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{address}.turns?sessionId={session}")


def test_a_subagents_edits_belong_to_the_turn(web, opened):
    with web.started() as url, logged_in(url) as page:
        task = {"description": "Write a file", "prompt": "run: sleep 1; echo x > by-subagent"}
        send(page, f"tool: subagent {json.dumps(task)}", turn=1)
        checkpoints = opened(web.workspace)
        first = next(each for each in checkpoints.history() if each.kind == "pre-turn" and each.turn == 1)
        eventually(lambda: [change.path for change in checkpoints.turn_changes(first.id)] == ["by-subagent"])
        eventually(lambda: not checkpoints.status().running)
        assert len({each.session for each in checkpoints.history() if each.turn}) == 1


def test_edits_made_while_the_user_is_asked_are_not_the_turns(web, tmp_path):
    folder, wider = web.workspace, {"sandbox_permissions": "danger-full-access", "justification": "It needs more"}
    prompt = steps(
        tmp_path / "steps",
        "run: echo agent > first # ask first",
        tool("bash", command="echo agent > second", description="Escalate", **wider),
        tool("interview", before=str(folder / "third"), after=str(folder / "fourth")),
    )
    with web.add_plugin("asker").install().started() as url, logged_in(url) as page:
        send(page, prompt)
        for number, reason in enumerate(["A rule wants approval", "It needs more"]):
            expect(page.get_by_text(reason).first).to_be_visible()
            write(folder, {f"mine{number}": "by hand"})
            press(page, "Allow once")
        expect(page.get_by_text("Shall the tool go on?").first).to_be_visible()
        write(folder, {"mine2": "by hand"})
        page.get_by_text("Proceed", exact=True).click()
        page.get_by_role("button", name=re.compile("Submit")).click()
        expect(row(page, 1)).to_contain_text("4 files changed")
        press(row(page, 1), "Undo this turn’s changes…")
        press(page.locator(".cp-dialog"), "Restore")
        expect(row(page, 1)).to_contain_text("Restored.")
    assert set(texts(folder)) == {"mine0", "mine1", "mine2"}


def test_every_tool_waits_for_the_checkpoint_before_it(web, tmp_path, opened):
    folder = web.workspace
    with web.started() as url, logged_in(url) as page:
        send(page, steps(tmp_path / "steps", "run: touch first", f"after {tmp_path}/go run: touch second"))
        eventually((folder / "first").exists)
        with opened(folder)._store.exclusive():
            (tmp_path / "go").touch()
            time.sleep(2)
            assert not (folder / "second").exists()
        expect(row(page, 1)).to_contain_text("2 files changed")


def test_a_file_tool_follows_the_working_directory(web, tmp_path):
    prompts = "run: mkdir sub", tool("working_directory", cd="sub"), tool("write", file_path="f", content="new")
    with web.started() as url, logged_in(url) as page:
        send(page, steps(tmp_path / "steps", *prompts), turn=1)
        assert texts(web.workspace) == {"sub/f": "new"}
        expect(row(page, 1)).to_contain_text("1 file changed")


def test_a_turn_that_was_not_closed_and_a_file_too_long_to_compare(web, tmp_path):
    with web.started() as url, logged_in(url) as page:
        dialog = page.locator(".cp-dialog")
        send(page, steps(tmp_path / "steps", "run: yes | head -n 1000001 > long", f"after {tmp_path}/go ok"))
        eventually((web.workspace / "long").exists)
        with refusing_writes(server_below(os.getpid())):
            (tmp_path / "go").touch()
            expect(page.locator(".cp-row").get_by_role("alert")).to_contain_text("Cannot use the checkpoint store")
        send(page, "run: true", turn=2)
        expect(row(page, 1)).to_contain_text("⚠ not closed")
        press(row(page, 1), "Undo only this turn…")
        expect(dialog).to_contain_text("Turn 1 was not closed when it ended")
        press(dialog, "long")
        expect(dialog).to_contain_text("Too large to show")

"""The real dsh Web in a real browser. Only the model is scripted."""

import json
import os
import re
import shutil
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.support import eventually, state, write
from tests.testbed.browser import chromium_path, logged_in, row, send
from tests.testbed.hosts import Web

pytestmark = pytest.mark.host


@pytest.fixture
def host(home, model):
    if not (chromium_path() and shutil.which("bwrap")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and bubblewrap on PATH")
    return Web(home, model).install()


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def texts(folder):
    return {path: data.decode() for path, (_mode, data) in state(folder).items() if data is not None}


def test_rows_dialogs_and_a_restart(host):
    folder, hostile = host.workspace, "<img src=x onerror=alert(1)>"
    with host.started() as url, logged_in(url) as page:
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
        expect(row(page, 3)).to_contain_text("Restored.")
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

        press(row(page, 1), "Revert to this turn…")
        expect(dialog).to_contain_text("edited outside a turn")
        write(folder, {"c": "changed after the preview"})
        press(dialog, "Restore")
        expect(dialog.get_by_role("alert")).to_contain_text("c changed after the preview")
        before_revert = texts(folder)
        press(dialog, "Preview again")
        press(dialog, "Restore")
        expect(row(page, 1)).to_contain_text("Restored.")
        assert texts(folder) == {"a": "one\n", "b": "one\n"}

    with host.started() as url, logged_in(url) as page:
        page.get_by_role("treeitem", name=re.compile("^ok")).click()
        expect(row(page, 2)).to_contain_text("2 files changed")
        press(row(page, 1), "Undo restore")
        eventually(lambda: texts(folder) == before_revert)

        page.get_by_role("button", name=re.compile("Branch")).last.click()
        expect(page.get_by_role("treeitem", name=re.compile("^ok"))).to_have_count(2)
        page.wait_for_timeout(2000)  # the page swaps its prompt box on its way to the branch
        send(page, "run: echo four > d", turn=4)
        expect(row(page, 1)).to_contain_text("2 files changed")


def test_a_turn_of_five_thousand_files(host):
    with host.started() as url, logged_in(url) as page:
        send(page, "run: mkdir many; for n in $(seq 5000); do echo $n > many/$n; done", turn=1)
        press(row(page, 1), "Undo this turn’s changes…")
        expect(page.locator(".cp-dialog")).to_contain_text("5000 of 5000 selected")
        page.get_by_role("checkbox", name="Restore many/1", exact=True).press("Space")
        press(page.locator(".cp-dialog"), "Restore")
        expect(row(page, 1)).to_contain_text("Restored.")
        assert texts(host.workspace) == {"many/1": "1\n"}


def test_the_tool_and_the_routes(host, tmp_path, opened):
    def latest(key):
        return re.findall(rf'{key}\\": \\"([^\\]+)', (tmp_path / "requests.jsonl").read_text())[-1]

    def tool(wait_for=None, /, **arguments):
        send(page, f"tool: workspace_checkpoint {json.dumps(arguments)}", wait_for)

    with host.started() as url, logged_in(url) as page:
        send(page, "run: echo one > precious.txt", turn=1)
        tool(2, action="preview", turn=1)
        tool(action="restore", planId=latest("planId"))
        expect(page.get_by_text(re.compile("Take out turn 1.*precious.txt"))).to_be_visible()
        press(page, "Reject")
        expect(row(page, 3)).to_be_attached()
        assert texts(host.workspace) == {"precious.txt": "one\n"}

        tool(action="restore", planId=latest("planId"))
        press(page, "Allow once")
        expect(row(page, 4)).to_be_attached()
        assert texts(host.workspace) == {}
        tool(action="undo", undoId=latest("undoId"))
        press(page, "Allow once")
        expect(row(page, 5)).to_be_attached()
        assert texts(host.workspace) == {"precious.txt": "one\n"}

        session = opened(host.workspace).history()[0].session
        address = f"{url.split('/?')[0].rstrip('/')}/api/checkpoints"
        reply = page.request.get(f"{address}.turns?sessionId={session}")
        assert reply.headers["cache-control"] == "no-store"
        assert [file["path"] for file in reply.json()["turns"][0]["files"]] == ["precious.txt"]
        for body, status in (("{", 400), ("x" * 3_000_000, 413)):
            refusal = page.request.post(f"{address}.plan", data=body.encode())
            assert (refusal.status, set(refusal.json())) == (status, {"code", "message"})
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{address}.turns?sessionId={session}")


def test_a_subagents_edits_belong_to_the_turn(host, opened):
    with host.started() as url, logged_in(url) as page:
        task = {"description": "Write a file", "prompt": "run: sleep 1; echo x > by-subagent"}
        send(page, f"tool: subagent {json.dumps(task)}", turn=1)
        checkpoints = opened(host.workspace)
        first = next(each for each in checkpoints.history() if each.kind == "pre-turn" and each.turn == 1)
        eventually(lambda: [change.path for change in checkpoints.turn_changes(first.id)] == ["by-subagent"])
        eventually(lambda: not checkpoints.status().running)
        assert len({each.session for each in checkpoints.history() if each.turn}) == 1

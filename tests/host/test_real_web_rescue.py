"""Guarded files in the real dsh Web."""

import json
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.host.guarded import GIT, ROUTINE, SECRET, fill, secret_is_back, whole_history
from tests.host.web import FULL_ACCESS, UNDO, told_to_model
from tests.support import eventually, git, state
from tests.testbed.browser import logged_in, press, row, send
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


@pytest.fixture
def folder(web):
    fill(web.workspace)
    return web.workspace


def take_out(page, turn):
    press(row(page, turn), UNDO)
    expect(page.locator(".cp-files")).to_contain_text("rescued")
    press(page.locator(".cp-dialog"), "Restore")
    expect(row(page, turn)).to_contain_text("Restored.")


def test_a_secret_and_a_repository_come_back(web, folder, tmp_path):
    with web.started(**FULL_ACCESS) as url, logged_in(url) as page:
        dialog, notices = page.locator(".cp-dialog"), page.locator(".cp-notice")
        send(page, steps(tmp_path / "steps", *(f"run: {each}" for each in ROUTINE), f"after {tmp_path}/go1 ok"))
        eventually(lambda: (log := tmp_path / "requests.jsonl").exists() and "rm -r dist" in log.read_text())
        with page.expect_response(re.compile("checkpoints.notice")) as asked:
            pass
        assert asked.value.json()["notice"] is None
        (tmp_path / "go1").touch()
        expect(row(page, 1)).to_contain_text("main")
        expect(notices).to_have_count(0)
        history = whole_history(folder)
        assert history.count(b"\n") == 2

        send(page, "run: echo KEY=todo > .env; echo new > b.txt", turn=2)
        expect(row(page, 2)).to_contain_text(re.compile("rescued.*env"))
        press(row(page, 2), UNDO)
        expect(dialog.get_by_role("listitem").filter(has_text="rescued")).to_contain_text("no diff")
        expect(dialog.get_by_role("button", name=".env")).to_have_count(0)
        dialog.get_by_role("checkbox", name="Restore .env").press("Space")
        press(dialog, "Restore")
        expect(row(page, 2)).to_contain_text("Left alone: .env (not selected)")
        assert (folder / ".env").read_text() == "KEY=todo\n" and not (folder / "b.txt").exists()
        take_out(page, 2)
        eventually(lambda: secret_is_back(folder))

        for turn, path in (3, ".env"), (4, ".git"):
            send(page, steps(tmp_path / "steps", f"run: rm -rf {path}", f"after {tmp_path}/go{turn} ok"))
            expect(notices).to_contain_text(path)
            expect(row(page, turn)).to_have_count(0)
            (tmp_path / f"go{turn}").touch()
            expect(row(page, turn).locator(".cp-notice")).to_contain_text(path)
            expect(notices).to_have_count(1)
            page.reload()
            expect(row(page, turn).locator(".cp-notice")).to_contain_text(path)
            assert not (folder / path).exists()
            take_out(page, turn)
            expect(notices).to_have_count(0)
            assert secret_is_back(folder) and whole_history(folder) == history


def test_refs_and_a_removed_workspace(web, folder):
    with web.started(**FULL_ACCESS) as url, logged_in(url) as page:
        dialog = page.locator(".cp-dialog")
        send(page, f"run: git checkout -qb side; {GIT} commit -q --allow-empty -m side", turn=1)
        expect(row(page, 1)).to_contain_text("side")
        expect(row(page, 1)).not_to_contain_text("0 files")
        expect(row(page, 1).get_by_role("button", name=UNDO)).to_be_disabled()

        send(page, "run: git checkout -q main; git branch -D side", turn=2)
        expect(row(page, 2).locator(".cp-notice")).to_contain_text("git branch side")
        press(row(page, 2), UNDO)
        expect(dialog).to_contain_text("git branch side")
        expect(dialog.get_by_role("checkbox")).to_have_count(0)
        expect(dialog.get_by_role("button", name="Restore", exact=True)).to_be_disabled()
        press(dialog, "Cancel")
        command = re.search("`git (.*?)`", row(page, 2).locator(".cp-notice").inner_text())[1]
        git(folder, *command.split())
        expect(row(page, 2)).not_to_contain_text("lost")
        expect(row(page, 2).locator(".cp-notice")).to_have_count(0)

        files, history = state(folder, skip=[".git"]), whole_history(folder)
        send(page, f"run: cd ..; rm -rf {folder.name}", turn=3)
        assert not folder.exists()
        take_out(page, 3)
        assert state(folder, skip=[".git"]) == files and whole_history(folder) == history
        send(page, "run: echo new > b.txt", turn=4)
        expect(row(page, 4)).to_contain_text("1 file changed")


def tap_the_server(web, log):
    """Have the plugin start Python through a script that copies all that the server sends into `log`."""
    script = log.with_name("python")
    script.write_text(f'#!/bin/sh\n"{sys.executable}" "$@" | tee -a "{log}"\n')
    script.chmod(0o755)
    location = next(web.home.glob(".dsh/checkpoints/**/location.json"))
    location.write_text(json.dumps(json.loads(location.read_text()) | {"python": str(script)}))


def test_the_secret_is_nowhere(web, folder, tmp_path):
    requests, served, replies = tmp_path / "requests.jsonl", tmp_path / "served.jsonl", []

    def latest(key):
        return told_to_model(requests, key)

    def use(turn, /, approve=False, **arguments):
        send(page, tool("workspace_checkpoint", **arguments))
        if approve:
            press(page, "Allow once")
        expect(row(page, turn)).to_be_attached()

    tap_the_server(web, served)
    with web.started() as url, logged_in(url) as page:
        page.on("requestfinished", lambda request: "/api/checkpoints." in request.url and replies.append(request))
        send(page, "run: echo KEY=todo > .env; echo two >> a.txt", turn=1)
        with page.expect_response(re.compile("checkpoints.page.open")) as opened:
            press(row(page, 1), UNDO)
        address, session = opened.value.url.split(".page")[0], opened.value.request.post_data_json["sessionId"]
        plan = page.request.post(f"{address}.plan", data={"sessionId": session, "turn": 1}).json()
        diff = page.request.get(f"{address}.diff?planId={plan['planId']}&path=.env")
        assert (diff.json()["diff"], diff.json()["rescued"]) == ("", True)
        asked = {"dialogId": opened.value.json()["dialogId"], "path": ".env"}
        assert page.request.post(f"{address}.page.diff", data=asked).json()["hunks"] == []
        press(page.locator(".cp-dialog"), "Cancel")
        press(row(page, 1), "Review…")
        page.locator(".cp-pick", has_text=".env").click()
        expect(page.locator(".cp-shown")).to_contain_text("Undoing the turn brings it back")
        press(page, "Done")
        press(row(page, 1), UNDO)
        press(page.locator(".cp-dialog"), "Restore")
        expect(row(page, 1)).to_contain_text("Restored.")
        assert secret_is_back(folder)
        press(row(page, 1), "Undo restore")
        expect(row(page, 1)).to_contain_text("The restore was undone.")
        assert not secret_is_back(folder)

        use(2, action="list")
        use(3, action="preview", turn=1)
        use(4, action="diff", planId=latest("planId"), path=".env")
        use(5, approve=True, action="restore", planId=latest("planId"))
        assert secret_is_back(folder)
        use(6, approve=True, action="undo", undoId=latest("undoId"))
        assert not secret_is_back(folder)
        seen = {"routes": "".join(each.response().text() for each in replies[:]), "page": page.content()}
    seen |= {"server": served.read_text(), "model": requests.read_text()}
    assert all(".env" in text for text in seen.values())
    seen["log"] = "".join(log.read_text() for log in web.home.glob(".dsh/**/*.log"))
    assert [place for place, text in seen.items() if SECRET in text] == []

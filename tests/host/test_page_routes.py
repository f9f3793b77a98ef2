"""The routes behind dsh Web's page, spoken to without a browser."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.host import guarded
from tests.support import cli, state, write


class Page:
    """Asks as the page does, for the client's session."""

    def __init__(self, client):
        self.client = client

    def post(self, route, status=200, **body):
        got, reply = self.client.http(route, body)
        assert got == status, reply
        return reply

    def rows(self, *turns):
        return self.post("page.rows", sessionId="s1", turns=turns)["rows"]

    def where(self):
        return {"sessionId": "s1", "place": self.rows(1)[0]["place"]}

    def open(self, turn, action="revert"):
        return self.post("page.open", **self.where(), turn=turn, action=action)

    def review(self, turn=None, **more):
        return self.post("review.view", **self.where(), turn=turn, **more)

    def reject(self, view, **part):
        plan = self.post("review.reject", reviewId=view["reviewId"], **part)
        return self.apply(plan)

    def apply(self, plan, **choices):
        return self.post("page.apply", dialogId=plan["dialogId"], **choices)

    def undo(self, done):
        return self.apply(self.post("page.openUndo", undoId=done["undoId"]))

    def shell_turn(self, command):
        self.client.begin()
        self.client.run(command)
        self.client.event("turn.end")


@pytest.fixture
def page(client):
    return Page(client)


def numbered(*changed):
    return "".join(f"line {n}{'!' * (n in changed)}\n" for n in range(1, 21))


def test_bad_requests_write_nothing(page, project):
    before, where = state(project), page.where()
    dialog, review = {"dialogId": page.open(2)["dialogId"]}, {"reviewId": page.review(2)["reviewId"]}
    for route, body, status in [
        ("page.rows", {"sessionId": "s1", "turns": ["1"]}, 400),
        ("page.open", where | {"turn": 9, "action": "revert"}, 404),
        ("page.open", where | {"turn": 1, "action": "wipe"}, 400),
        ("page.open", where | {"turn": 1, "action": "revert", "place": "elsewhere"}, 404),
        ("page.view", dialog | {"page": -1}, 400),
        ("page.diff", dialog | {"path": "../outside"}, 400),
        ("page.apply", {"dialogId": "guess"}, 404),
        ("page.apply", dialog | {"conflicts": "markers"}, 404),
        ("page.openUndo", {"undoId": "cp1@s1"}, 404),
        ("review.keep", {"reviewId": "guess"}, 404),
        ("review.reject", review | {"path": "a", "item": 5}, 400),
        ("review.reject", review | {"item": 0}, 400),
        ("review.reject", review | {"path": "unlisted"}, 400),
        ("review.comment", review | {"path": "a", "new": 99, "text": "x"}, 400),
        ("review.comment", review | {"path": "a", "new": 1, "text": " "}, 400),
        ("review.takeBack", where | {"keep": 7}, 404),
        ("review.draft", where, 404),
    ]:
        assert set(page.post(route, status, **body)) == {"code", "message"}
    assert state(project) == before


def test_an_undecided_conflict_is_refused_and_one_without_lines_is_explained(page, project):
    write(project, {"a": b"\0binary by hand"})
    dialog = {"dialogId": page.open(2)["dialogId"]}
    assert page.post("page.apply", 409, **dialog)["code"] == "conflict"
    assert "whole file conflicts" in page.post("page.diff", **dialog, path="a")["notes"][0]
    assert "cannot go into a" in page.post("page.view", **dialog, conflicts="markers")["warnings"][0]
    assert "Left alone: a (conflicts" in page.post("page.apply", **dialog, conflicts="markers")["text"]
    assert set(state(project)) == {"a"}


def test_the_count_follows_renames_and_databases(page, project):
    page.client.turn({"old-name": numbered()})
    page.client.begin()
    page.client.start_step()
    (project / "old-name").rename(project / "new-name")
    with closing(sqlite3.connect(project / "data.db")) as database:
        database.execute("create table t (x)")
    write(project, {"data.db-wal": "log"})
    page.client.end_step()
    page.client.event("turn.end")
    view = page.open(4)
    assert view["selected"] == "3 of 3 files selected"
    choices = {"dialogId": view["dialogId"], "choices": [{"path": "data.db", "ticked": False}]}
    assert page.post("page.view", **choices)["selected"] == "1 of 3 files selected"
    assert "Moved back: new-name → old-name." in page.post("page.apply", **choices)["text"]
    assert {"data.db", "data.db-wal", "old-name"} <= state(project).keys() - {"new-name"}


def test_a_restore_that_was_undone_and_redone_can_be_undone_again(page, project):
    before = state(project)
    done = page.post("page.apply", dialogId=page.open(2)["dialogId"])
    page.undo(done)
    cli(project, "undo", "--yes")
    [operation] = page.rows(2)[0]["operations"]
    assert page.undo(operation)["complete"]
    assert state(project) == before


def test_a_hunk_whose_file_has_changed_is_not_rejected(page, project):
    page.client.turn({"a": numbered()})
    page.post("review.keep", reviewId=page.review()["reviewId"])
    page.client.turn({"a": numbered(1, 20)})
    view = page.review()
    write(project, {"a": "new first line\n" + numbered(1, 20)})
    assert page.post("review.reject", 409, reviewId=view["reviewId"], path="a", item=1)["code"] == "stale-plan"


@pytest.mark.parametrize("turn", [None, 4])
def test_a_new_name_is_rejected_apart_from_the_hunks(page, project, turn):
    page.client.turn({"x": numbered()})
    page.post("review.keep", reviewId=page.review()["reviewId"])
    page.client.turn({"x": None, "y": numbered(1)})
    view = page.review(turn)
    assert [item["title"] for item in view["shown"]["items"]] == ["New name", "Line 1"]
    assert page.reject(view, path="y", item=0)["complete"]
    assert (project / "x").read_text() == numbered(1) and not (project / "y").exists()


def test_comments_on_a_removed_line_and_on_a_file_with_an_odd_name(page):
    review, odd = {"reviewId": page.review(2)["reviewId"]}, r'"d/caf\351"'
    page.post("review.comment", **review, path="a", old=1, text="Why?")
    page.post("review.comment", **review, path=odd, text="Rename it.")
    assert [(each["old"], each["new"]) for each in page.review(2)["comments"]] == [(1, None), (None, None)]
    draft = page.post("review.draft", **page.where())["text"]
    assert f"a:1 (removed lines)\n> 1\nWhy?\n\n2. {odd}\nRename it." in draft


def test_replies_do_not_grow_with_the_turn(connect):
    page = Page(connect({"outputMaxBytes": 30_000, "maxDiffBytes": 500}))
    page.client.turn({f"file{number:03}": "line\n" * 500 for number in range(300)})
    plan = page.open(1)
    diff = page.post("page.diff", dialogId=plan["dialogId"], path="file299")
    assert diff["truncated"] and len(diff["hunks"][0]["lines"]) == 100
    view = page.review(1, path="file299")
    assert (view["paging"]["page"], view["shown"]["next"], view["truncated"]) == (5, None, True)
    assert len(json.dumps(view)) <= 30_000
    assert page.post("page.apply", dialogId=plan["dialogId"])["complete"]


def test_a_turn_in_two_workspaces_has_a_row_and_an_undo_in_each(page, project, tmp_path):
    client, other = page.client, tmp_path / "other"
    other.mkdir()
    client.begin()
    client.step({"at-home": "1"})
    client.session["directory"], client.folder = str(other), other
    client.step({"away": "1"})
    client.event("turn.end")
    assert [turn["fileCount"] for turn in client.listed_turns()] == [1, 2, 1]
    assert [file["path"] for file in client.plan(1)["files"]] == ["a"]

    for row, file in zip(page.rows(3), [project / "at-home", other / "away"], strict=True):
        assert row["folder"] == str(file.parent)
        plan = page.post("page.open", sessionId="s1", place=row["place"], turn=3, action="revert")
        done = page.post("page.apply", dialogId=plan["dialogId"])
        assert not file.exists()
        assert page.post("undo", undoId=done["undoId"])["written"] == [file.name]


def test_a_workspace_that_only_gained_an_ignored_folder_has_no_row_beside_real_work(page, project, tmp_path):
    client, other = page.client, tmp_path / "other"
    other.mkdir()
    write(project, {".gitignore": "node_modules\n"})
    client.begin()
    client.step({"node_modules/x": "1"})
    client.session["directory"], client.folder = str(other), other
    client.step({"away": "1"})
    client.event("turn.end")
    assert [(row["turn"], row["folder"]) for row in page.rows(1, 3)] == [(1, str(project)), (3, str(other))]


@pytest.mark.parametrize("how", ["undo", "reject in the turn", "reject of all"])
def test_the_result_and_the_row_say_what_happened_to_each_file(page, how):
    page.client.turn({"old": numbered(), "gone": "soon\n"})
    page.post("review.keep", reviewId=page.review()["reviewId"])
    page.client.turn({"old": None, "new": numbered(1), "gone": None, "made": "1\n", "a": "3\n"})
    if how == "undo":
        plan = page.open(4)
    else:
        plan = page.post("review.reject", reviewId=page.review(4 if "turn" in how else None)["reviewId"])
    assert plan["selected"] == "4 of 4 files selected"
    assert page.apply(plan)["text"].endswith("ed. Put back: a, gone. Deleted: made. Moved back: new → old.")
    assert page.rows(4)[0]["operations"][0]["text"].endswith(" 4 files · a, gone, made, … (+1)")


def test_a_shell_turns_caveat_names_no_file_and_unticking_is_no_warning(page):
    plan = page.open(2)
    assert plan["about"][1:] == [
        "Later turns stay. If you edited these files while the turn's command ran, those edits go too."
    ]
    done = page.apply(plan, choices=[{"path": "a", "ticked": False}])
    assert done["complete"] and re.fullmatch(r"Restored\. Deleted: .*\. Left alone: a \(not selected\)\.", done["text"])


def test_what_an_undo_has_left_can_be_undone_later(page, project):
    before = state(project)
    done = page.apply(page.open(2))
    write(project, {"a": "by hand\n"})
    plan = page.post("page.openUndo", undoId=done["undoId"])
    assert not plan["isPlain"] and plan["files"][0]["notes"] == ["skipped: changed since"]
    partial = page.apply(plan)
    [operation] = page.rows(2)[0]["operations"]
    assert operation["text"].endswith("undone except for a") and "press Undo restore again" in partial["text"]
    assert operation["undoId"] == partial["undoId"] == done["undoId"]

    write(project, {"a": "1\n"})
    rest = page.undo(operation)
    [row] = page.rows(2)
    assert (rest["undoId"], row["operations"][0]["undoId"], row["lastOperation"]) == (None, None, rest["operation"])
    assert state(project) == before
    assert page.post("page.openUndo", 404, undoId=done["undoId"])["code"] == "nothing-to-undo"


def test_hand_edits_come_first_in_a_long_list_and_a_deletion_is_warned_of(page, project):
    page.client.turn({"y": "0\n"})
    page.client.turn({f"file{number}": "1\n" for number in range(60)} | {"y": "1\n", "x": "1\n"})
    write(project, {"y": "by hand\n", "x": "by hand\n", "z": "by hand\n"})
    for plan in page.open(3, "restore"), page.open(4, "retry"):
        assert [file["path"] for file in plan["files"][:3]] == ["x", "y", "z"]
        assert plan["warnings"][0].startswith("This deletes x, z,") and plan["warnings"][1].endswith("too, in y.")
    plan = page.post("review.reject", reviewId=page.review()["reviewId"])
    assert [file["path"] for file in plan["files"][:2]] == ["x", "y"]
    assert plan["warnings"][-1].startswith("This deletes x, y,")


@pytest.mark.parametrize("turn", [None, 3])
def test_keeping_and_rejecting_all_follow_the_filter(page, project, turn):
    page.client.turn({"kept1": "1", "kept2": "2", "rejected": "3", "other": "4"})
    kept = page.post("review.keep", reviewId=page.review(turn)["reviewId"], filter="KEPT")
    assert kept["text"] == "Kept the changes to kept1, kept2."
    assert not page.review(turn, filter="kept")["hasOpen"]
    assert page.reject(page.review(turn), filter="rej")["text"] == "Rejected. Deleted: rejected."
    assert page.review(turn, filter="other")["hasOpen"]


def test_a_rescued_file_has_a_next_step_in_the_review_and_in_a_conflict(connect, project, tmp_path):
    guarded.fill(project)
    page = Page(connect())
    page.shell_turn("echo lost > .env")
    page.client.turn({"later": "1"})
    assert "Undoing the turn brings it back" in page.review(1)["shown"]["notes"][0]
    write(project, {".env": "by hand"})
    for action in ("revert", "retry"):
        [file] = [file for file in page.open(1, action)["files"] if file["path"] == ".env"]
        [row] = re.findall(r"rescue (cp\d+) --to DIR", " ".join(file["notes"]))
        cli(project, "rescue", row, "--to", str(tmp_path / action))
        assert guarded.secret_is_back(tmp_path / action)


def test_one_hunk_of_several_is_reported_as_that(page):
    page.client.turn({"x": numbered()})
    page.post("review.keep", reviewId=page.review()["reviewId"])
    page.client.turn({"x": numbered(1, 20)})
    view = page.review(4)
    kept = page.post("review.keep", reviewId=view["reviewId"], path="x", item=0)
    assert kept["text"] == "Kept one change to x (Line 1)."
    assert page.reject(view, path="x", item=1)["text"] == "Rejected one change to x (Line 20)."


def test_a_conflict_in_an_added_file_speaks_of_no_earlier_text(page, project):
    page.client.turn({"x": numbered()})
    write(project, {"x": numbered(5)})
    [hunk] = page.post("page.diff", dialogId=page.open(3)["dialogId"], path="x")["hunks"]
    assert hunk["title"] == "Line 5: a later edit, inside what the turn added"


def test_a_reject_of_several_turns_is_listed_once_and_old_operations_are_folded(page):
    page.apply(page.open(2), choices=[{"path": "a", "ticked": False}])
    for _round in range(4):
        page.undo(page.reject(page.review()))
    first, second = (row["operations"] for row in page.rows(1, 2))
    assert first == [] and [each["folded"] for each in second] == [False, True, True, True, False]

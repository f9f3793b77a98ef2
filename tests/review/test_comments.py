import pytest

from dsh_tui_checkpoints.presenting import review_words
from tests.support import edited, refused, turn, write


@pytest.fixture
def comments(checkpoints):
    return checkpoints.reviewer().comments


def test_the_message_has_each_path_line_quote_and_comment(comments, project):
    comments.add("f", 21, [b"this is edit 20\r\n", b"this is line 21\n"], "Why this?")
    comments.add("f", 3, [b"this is line 2\n"], "Put it back.\nIt was \x1b[31mright.", removed=True)
    comments.add("logo.png", 0, [], "Too big")
    write(project, {"f": "a new first line\n" + edited(2, 20)})

    assert review_words.message(comments.to_send()).split("\n\n") == [
        "Review comments on your changes:",
        "1. f:3 (removed lines)\n> this is line 2\nPut it back.\nIt was \\x1b[31mright.",
        "2. f:22-23\n> this is edit 20\n> this is line 21\nWhy this?",
        "3. logo.png\nToo big",
    ]


def test_they_wait_until_they_are_sent_or_deleted(comments):
    first, second, _third = (comments.add("f", 1, [], text) for text in "abc")
    comments.edit(first.number, " ")
    comments.edit(second.number, "better")
    assert [comment.text for comment in comments.waiting()] == ["better", "c"]
    comments.remove([first.number, second.number])
    assert [comment.text for comment in comments.waiting()] == ["c"]
    with refused("unknown-id", "sent or deleted"):
        comments.edit(second.number, "late")


def test_another_session_does_not_get_them(comments, checkpoints):
    comments.add("f", 1, [], "for the first")
    turn(checkpoints, {"g": "1"}, session="s2")
    assert checkpoints.reviewer().comments.waiting() == []


def test_an_empty_or_endless_one_is_refused(comments):
    with refused("bad-request", "empty"):
        comments.add("f", 1, [], "  ")
    with refused("too-large", "4,000"):
        comments.add("f", 1, [], "x" * 4001)

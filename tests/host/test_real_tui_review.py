"""A review in the real dsh-TUI: the line above the prompt, the panel, and comments on their way."""

import pytest

from tests.host.tui import ENTER, choose, last_request, rewind
from tests.support import TEXT, commit_all, edited, write
from tests.testbed.hosts import steps, tool

pytestmark = pytest.mark.host


def test_the_line_stays_true(tui, project, recorded):
    write(project, {"f": "0\n"})
    commit_all(project)
    with tui.install().started(project, size=(80, 24)) as screen:
        screen.turn(1, "run: echo 1 >> f")
        screen.turn(2, "run: seq 2 > second")
        screen.turn(3, "run: seq 3 > third")
        screen.wait_for("⟲ turn 3: 1 file +3 −0   To review: 3 files +6 −0 · alt+k")

        rewind(screen)
        choose(screen, "Restore files")
        screen.wait_for("alt+k → u u takes this back")
        screen.wait_for("To review: 2 files +3 −0 · alt+k")
        screen.press("\x1bk")
        screen.wait_for(screen.IN_PANEL)
        screen.press("u")
        screen.wait_for("Press u again")
        screen.press("u")
        screen.wait_for("Put back 1 file")
        screen.press("q")
        screen.wait_for("To review: 3 files +6 −0")
        screen.turn(3, "run: true")
        session = recorded.history()[0].session
        screen.submit("/new")
        screen.wait_until_gone("To review")

    with tui.started(project, "--resume", session, DSH_TUI_LANG="zh") as screen:
        screen.wait_for("3 个文件 +6 −0 · alt+k")
        recorded.keep(["third"], session=session)
        screen.wait_for("2 个文件 +3 −0 · alt+k")
        commit_all(project)
        screen.wait_until_gone("· alt+k")


WORDS = {
    "en": ("⟲ turn {}:", "To review: {}", ("3 files +4 −2", "3 files +3 −1", "1 file +1 −1"), "Nothing to review"),
    "zh": ("⟲ 第 {} 轮", "待审阅：{}", ("3 个文件 +4 −2", "3 个文件 +3 −1", "1 个文件 +1 −1"), "没有待审阅的改动"),
}


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_three_turns_are_reviewed_and_the_next_shows_only_what_is_new(tui, project, tmp_path, size, language):
    turn_ended, to_review, amounts, nothing = WORDS[language]
    write(project, {"f": TEXT})

    def edit(number):
        return tool("edit", file_path="f", old_string=f"line {number}\n", new_string=f"edit {number}\n")

    with tui.install().started(project, size=size, DSH_TUI_LANG=language) as screen:
        prompts = [steps(tmp_path / "steps", tool("read", file_path="f"), edit(2), edit(20))]
        for number, prompt in enumerate([*prompts, "run: echo first > g", "run: echo second > h"], 1):
            screen.submit(prompt)
            screen.wait_for(turn_ended.format(number))
        screen.wait_for(to_review.format(amounts[0]))

        screen.open_panel()
        screen.wait_for(to_review.format(amounts[0]))
        screen.wait_for("this is edit 2")
        screen.press("]", "c")
        screen.wait_for("f:3")
        screen.press(*"为什么 this?", ENTER)
        screen.wait_for("✎ 为什么 this?")
        screen.press("]", "x", "x")
        screen.wait_for(to_review.format(amounts[1]))
        assert (project / "f").read_text() == edited(2)
        screen.wait_for("+ first")
        screen.press("j", "c")
        screen.wait_for("g:1")
        screen.press(*"Rename it", ENTER)
        screen.wait_for("✎ Rename it")
        screen.press("o", "o", "o")
        screen.wait_for(nothing)
        screen.press("S")
        screen.wait_for("2. g:1")
        screen.press(ENTER)
        screen.wait_for(turn_ended.format(4))
        request = last_request(tmp_path)
        assert r"1. f:3\n> this is edit 2\n为什么 this?\n\n2. g:1\n> first\nRename it" in request
        assert "rejected some" in request

        screen.submit("run: sed -i 's/line 10$/edit 10/' f")
        screen.wait_for(turn_ended.format(5))
        screen.open_panel()
        screen.wait_for(to_review.format(amounts[2]))
        screen.wait_for("this is edit 10")
        assert "this is edit 2" not in screen.text and "✎" not in screen.text

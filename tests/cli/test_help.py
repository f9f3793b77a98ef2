"""Help pages, usage errors and the question, in both languages."""

import os
import re

import click
from click.testing import CliRunner

from dsh_tui_checkpoints.base.language import speaking
from dsh_tui_checkpoints.base.text import cells
from dsh_tui_checkpoints.cli.commands import cli as root
from tests.support import COMMAND, cli, turn
from tests.testbed.terminal import Terminal


def said(language, *arguments):
    with speaking(language):
        return CliRunner().invoke(root, arguments, terminal_width=78).output


def has_english(text):
    return re.search(r"\b(the|is|not|for|no|Usage|Options|Commands|Error|Missing|Got|mean|requires|default)\b", text)


def test_every_page_is_in_chinese_and_fits_the_terminal():
    for name, command in {"": root, **root.commands}.items():
        page = said("zh", *name.split(), "--help")
        assert not has_english(page) and "\0" not in page and max(map(cells, page.splitlines())) <= 80, page
        english = [command.help, *(each.help for each in command.params if isinstance(each, click.Option))]
        assert not any(text[:20] in page for text in english), page


def test_usage_errors_are_in_chinese():
    for line in ("restore", "revert", "rescue t1", "export t1", "lst", "gc a b", "list --jsn", "list -n", "list -n -1"):
        text = said("zh", *line.split())
        assert "错误：" in text and not has_english(text), text


def test_no_summary_is_cut_off_and_help_is_a_command_too(project):
    page = cli(project, "help").stdout
    assert page == cli(project, "--help").stdout and "..." not in page.partition("Commands:")[2]
    assert cli(project, "help", "restore").stdout == cli(project, "restore", "-h").stdout
    assert "No such command" in cli(project, "help", "nosuch", status=2).stderr


def test_the_question_takes_a_chinese_yes_and_asks_again_after_anything_unclear(opened, project):
    turn(opened(), {"a": ""})
    terminal = Terminal([*COMMAND, "revert", "last"], project, os.environ | {"DSH_TUI_LANG": "zh"})
    terminal.wait_for("[是 y/否 N]")
    terminal.press("what\r", "是\r")
    assert terminal.exit_status() == 0 and not (project / "a").exists()

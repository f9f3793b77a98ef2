"""We speak the language that dsh-TUI shows, and name a command that the user can run."""

import json
import os
import shlex
import subprocess

import pytest

from dsh_tui_checkpoints.base import language
from dsh_tui_checkpoints.base.language import _, preferred_language
from dsh_tui_checkpoints.host.install import SOURCE, command_path
from tests.support import cli, write

ZH, EN = '{"lang": "zh"}', '{"lang": "en"}'
CASES = [
    ({}, None, "zh"),
    ({"LANG": "C.UTF-8"}, None, "en"),
    ({"LANG": "POSIX"}, None, "en"),
    ({"LANG": "de_DE.UTF-8"}, None, "en"),
    ({"LANG": "ZH_tw"}, None, "zh"),
    ({"LANG": ".UTF-8"}, None, "zh"),
    ({"LC_ALL": "", "LC_MESSAGES": "zh_CN.UTF-8", "LANG": "en_US"}, None, "zh"),
    ({"LC_ALL": "C", "LC_MESSAGES": "zh_CN"}, None, "en"),
    ({"LANG": "C"}, ZH, "zh"),
    ({}, EN, "en"),
    ({"LANG": "C"}, f"\ufeff{ZH}", "en"),
    ({"LANG": "C"}, '{"lang": "constructor"}', "en"),
    ({"LANG": "C"}, "null", "en"),
    ({"DSH_TUI_LANG": "en"}, ZH, "en"),
    ({"DSH_TUI_LANG": "fr", "LANG": "C"}, ZH, "zh"),
]


@pytest.mark.host
def test_python_and_the_plugin_choose_as_the_hosts_own_code_does(tui, home, monkeypatch):
    hosts = tui.profile_folder / "node_modules/@deepseek-harness-tui/dsh-tui/lib/types/i18n.js"
    program = f"""
        const [host, plugin] = [await import("{hosts}"), await import("{SOURCE}/words.js")]
        console.log(host.resolveStartupLang(), plugin.language())
    """
    monkeypatch.delenv("LANG")
    for variables, saved, expected in CASES:
        write(home, {".dsh-tui/lang.json": saved or ""})
        env = {"PATH": tui.env["PATH"], "HOME": str(home), **variables}
        chosen = subprocess.check_output(["node", "--input-type=module", "-e", program], env=env, text=True).split()
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            assert [*chosen, preferred_language(in_host=True)] == [expected] * 3, (variables, saved)


@pytest.mark.host
def test_the_screen_has_one_language(tui, project):
    with tui.install().started(project, DSH_TUI_LANG=None, LANG="C.UTF-8") as screen:
        screen.turn(1, "run: echo 1 > a")
        assert not any("\u4e00" <= letter <= "\u9fff" for letter in screen.text), screen.text

    patch = tui.profile_folder / "cordis.patch.yml"
    patch.write_text(json.dumps([*tui.repairs, {"id": "dsh-tui", "config": {"lang": "zh"}}]))
    with tui.started(project, DSH_TUI_LANG=None, LANG="en_US.UTF-8") as screen:
        screen.submit("run: echo 2 > a")
        screen.wait_for("⟲ 第 1 轮")
        assert "Explore the uncharted" not in screen.text
        screen.submit("/lang en")
        screen.wait_for("Explore the uncharted")
        screen.turn(2, "run: echo 3 > a")


def test_the_command_line_speaks_english_where_nothing_names_a_language(monkeypatch):
    monkeypatch.delenv("LANG")
    assert preferred_language(in_host=False) == "en"


def test_advice_names_a_command_that_can_be_run(project):
    def advised(path):
        said = cli(project, "restore", "cp9", status=1, env=os.environ | {"PATH": path}).stderr
        return shlex.split(said.split("`")[1])

    cli(project, "save")
    assert advised(str(command_path().parent)) == ["dsh-checkpoints", "list"]
    assert "cp1" in subprocess.check_output(advised(str(project)), cwd=project, text=True)


def test_a_brace_in_the_commands_path_is_no_field(monkeypatch):
    monkeypatch.setattr(language, "typed_command", lambda: "/{id}/run")
    assert _("`dsh-checkpoints revert {id}`").format(id="cp1") == "`/{id}/run revert cp1`"
    assert _("`dsh-checkpoints undo`") == "`/{id}/run undo`"

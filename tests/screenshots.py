"""Takes `screenshots/` from the running programs: `python -m tests.screenshots [FOLDER]`."""

import html
import os
import sys
import tempfile
from pathlib import Path

from dsh_tui_checkpoints.base.language import speaking
from dsh_tui_checkpoints.cli.demo import FILES, turns
from tests.screenshots_web import in_web
from tests.support import COMMAND, ROOT, write
from tests.testbed.browser import new_page
from tests.testbed.hosts import Tui, scripted_model
from tests.testbed.terminal import Terminal

COLOURS = ["default", "background", "red", "green", "brown", "blue", "magenta", "cyan", "brightblack"]
SHADES = {
    "dark": ["d8dce4", "16181d", "e0808a", "82c29d", "dcb870", "7da1de", "c39ae0", "6cc0cc", "5e6673"],
    "light": ["24292f", "ffffff", "c4303c", "1a7f37", "9a6700", "2f5fc0", "8250df", "12787f", "a0a8b2"],
}


def photograph(terminal, file, shade="dark"):
    terminal.settle()
    colours = dict(zip(COLOURS, SHADES[shade], strict=True))

    def cell(char):
        front, back = colours.get(char.fg, char.fg), colours.get(char.bg.replace("default", "background"), char.bg)
        front, back = (back, front) if char.reverse else (front, back)
        style = f"color:#{front}{'99' * char.blink};background:#{back};font-weight:{700 if char.bold else 400}"
        return f'<i style="{style}">{html.escape(char.data)}</i>'

    screen = terminal.screen
    rows = ("".join(cell(screen.buffer[y][x]) for x in range(screen.columns)) for y in range(screen.lines))
    css = (
        f"main {{ display: inline-block; padding: 10px; background: #{colours['background']} }} div {{ display: flex }}"
        "i { width: 9px; height: 18px; white-space: pre; font: 15px/18px 'DejaVu Sans Mono', 'Noto Sans CJK SC' }"
        "i:empty { display: none } i:has(+ i:empty) { width: 18px }"
    )
    with new_page(viewport={"width": 1800, "height": 900}) as page:
        page.set_content(f"<style>{css}</style><main><div>{'</div><div>'.join(rows)}</div></main>")
        page.locator("main").screenshot(path=file)


def script_turns(scratch, language):
    """The demo's prompts, and a file that tells the scripted model the command for each."""
    with speaking(language):
        work = turns()
    for number, edits in enumerate(work.values()):
        code = f"from dsh_tui_checkpoints.cli.demo import *\nfor edit in {edits!r}: make(Path(), edit)"
        write(scratch, {f"bin/edit-{number + 1}": f"#!{sys.executable}\n{code}\n"})
        (scratch / f"bin/edit-{number + 1}").chmod(0o755)
    write(scratch, {"script.tsv": "".join(f"{prompt}\trun: edit-{n}\n" for n, prompt in enumerate(work, 1))})
    return list(work)


def in_tui(scratch, folder, model, prompts, language):
    write(scratch / "todo", FILES)
    host = Tui(scratch / "tui", model).install()
    with host.started(
        scratch / "todo", size=(132, 30), DSH_TUI_LANG=language, PATH=f"{scratch}/bin:{host.env['PATH']}"
    ) as screen:
        for number, prompt in enumerate(prompts, 1):
            screen.submit(prompt)
            screen.wait_for(f"⟲ turn {number}" if language == "en" else f"⟲ 第 {number} 轮")
        write(scratch / "todo", {"README.md": "# todo\n"})
        screen.open_panel()
        screen.press("]", "o", "]", "]", "]", "]", "c")
        screen.press(*("Keep this check" if language == "en" else "请保留这个检查"), "\r")
        screen.wait_for("✎")
        photograph(screen, folder / f"diff-{language}.png")
        screen.press("\x1b", "\x1b")
        screen.resize(166, 26)
        screen.settle()
        photograph(screen, folder / f"panel-{language}.png")


def on_its_own(scratch, folder, language):
    env = os.environ | {"DSH_TUI_LANG": language, "COLORTERM": ""}
    terminal = Terminal([*COMMAND, "demo"], scratch, env, size=(80, 24))
    terminal.wait_for("▶")
    terminal.press("j", "l", "j", "j", "j")
    photograph(terminal, folder / f"steps-light-{language}.png", "light")
    terminal.press("]", "x")
    photograph(terminal, folder / f"diff-light-{language}.png", "light")
    terminal.press("\x1b", "q")
    terminal.exit_status()


def main(folder=ROOT / "screenshots"):
    for language in ("en", "zh"):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            prompts = script_turns(scratch, language)
            on_its_own(scratch, Path(folder), language)
            with scripted_model(scratch / "requests.jsonl", scratch / "script.tsv") as model:
                in_tui(scratch, Path(folder), model, prompts, language)
                in_web(scratch, Path(folder), model, prompts, language)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The screenshots of dsh Web. `python -m tests.screenshots` takes them with the others."""

import re

from playwright.sync_api import expect

from dsh_tui_checkpoints.cli.demo import FILES
from tests.support import write
from tests.testbed.browser import logged_in, row, send
from tests.testbed.hosts import Web


def in_web(scratch, folder, model, prompts, language):
    host = Web(scratch / "web", model)
    host.env["PATH"] = f"{scratch}/bin:{host.env['PATH']}"
    host.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    write(host.workspace, FILES)
    options = {"viewport": {"width": 1200, "height": 820}, "locale": {"en": "en-US", "zh": "zh-CN"}[language]}
    with host.install().started() as url, logged_in(url, **options) as page:
        for number, prompt in enumerate(prompts, 1):
            send(page, prompt, turn=number)
        page.screenshot(path=folder / f"web-rows-{language}.png", animations="disabled")
        last = row(page, len(prompts))
        last.get_by_role("button", name=re.compile("Review|审阅")).click()
        page.locator(".cp-pick", has_text="todo/storage.py").click()
        page.locator(".cp-removed", has_text="draft.replace").click()
        page.keyboard.insert_text({"en": "Keep the atomic write.", "zh": "请保留原子写入。"}[language])
        page.keyboard.press("Enter")
        expect(page.locator(".cp-comments")).to_be_visible()
        page.screenshot(path=folder / f"web-review-{language}.png", animations="disabled")
        page.keyboard.press("Escape")
        last.get_by_role("button", name=re.compile("Undo|撤除")).click()
        page.get_by_role("button", name="todo/storage.py").last.click()
        expect(page.locator(".cp-diff")).to_contain_text("draft")
        page.screenshot(path=folder / f"web-dialog-{language}.png", animations="disabled")

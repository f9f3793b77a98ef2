"""dsh Web in the system's Chromium."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=30_000)


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def new_page(**options):
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS)
        yield chromium.new_context(**{"locale": "en-US", **options}).new_page()
        chromium.close()


def log_in(page, url):
    # With only a loopback interface Chromium reports "offline", and dsh would not connect.
    page.context.add_init_script("Object.defineProperty(navigator, 'onLine', { get: () => true })")
    notice = page.get_by_role("dialog", name=re.compile("Preview Notice|预览|声明|须知"))
    page.add_locator_handler(
        notice, lambda found: found.get_by_role("button", name=re.compile("Continue|继续")).click()
    )
    page.goto(url)
    return page


@contextmanager
def logged_in(url, **options):
    with new_page(**options) as page:
        yield log_in(page, url)


def send(page, prompt, turn=None):
    """Send a prompt; given the turn's number, wait for our row under it."""
    composer(page).fill(prompt)
    page.get_by_role("button", name=re.compile("Send message|发送消息")).click()
    if turn:
        expect(row(page, turn)).to_be_attached()


def row(page, turn):
    return page.locator(f'[data-checkpoints-turn="{turn}"]')


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def composer(page):
    return page.locator("[role=textbox][contenteditable=true]")


def dialog_of(page):
    """The topmost of our dialogs."""
    return page.locator(".cp-dialog").last


def tab_to(page, target, key="Tab"):
    """Press `key` until `target` has the focus. Returns how many presses that took."""
    expect(target).to_be_enabled()
    for presses in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return presses
        page.keyboard.press(key)
    raise AssertionError(f"the keyboard does not reach {target}")


def overflowing(page):
    """The parts of our rows and dialogs that reach past the window's sides, or that scroll sideways."""
    script = """() => [...document.querySelectorAll('.cp-row, .cp-row *, .cp-dialog, .cp-dialog *')].filter(each => {
      const { left, right, top, bottom } = each.getBoundingClientRect()
      const scrolls = getComputedStyle(each).overflowX === 'auto' && each.scrollWidth > each.clientWidth + 1
      const isTooTall = each.matches('.cp-dialog, .cp-footer') && (top < 0 || bottom > innerHeight)
      return left < 0 || right > innerWidth || scrolls || isTooTall
    }).map(each => each.outerHTML.slice(0, 120))"""
    return page.evaluate(script)


def contrast(text):
    """The WCAG contrast ratio between an element's text and the backgrounds behind it."""
    script = """element => {
      const canvas = document.createElement('canvas').getContext('2d')
      function paint(colour) {
        canvas.fillStyle = colour
        canvas.fillRect(0, 0, 1, 1)
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(value => value / 255)
          .map(value => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
      }
      const layers = []
      for (let each = element; each; each = each.parentElement) layers.unshift(getComputedStyle(each).backgroundColor)
      const [back, front] = [['white', ...layers].map(paint).at(-1), paint(getComputedStyle(element).color)]
      return Math.max(back, front) / Math.min(back, front)
    }"""
    return text.evaluate(script)

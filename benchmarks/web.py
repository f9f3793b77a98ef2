"""dsh Web's dialogs, in the real host and a real browser."""

from contextlib import ExitStack

from playwright.sync_api import expect

from benchmarks.timing import Times, report
from tests.testbed.browser import log_in, new_page, row, send
from tests.testbed.hosts import Web, scripted_model

SIZES = 5000, 50
ROUNDS = 9

# This runs in the page, so the test driver's own delays are not counted.
STOPWATCH = """async (button, selectors) => {
  const frame = () => new Promise(requestAnimationFrame)
  const began = performance.now(), times = []
  button.click()
  for (const selector of selectors) {
    do await frame(); while (!document.querySelector(selector))
    await frame()
    times.push(performance.now() - began)
  }
  return times
}"""

UNDO, READY = "Undo this turn’s changes…", ".cp-footer button:last-child:enabled"
DIALOGS = {
    (1, UNDO): {"undo dialog shows files": ".cp-files li", "undo dialog can restore": READY},
    (1, "Review…"): {"review shows a diff": ".cp-review .cp-line"},
    (3, UNDO): {"undo dialog shows rescued": ".cp-files li", "undo dialog can put back rescued": READY},
}


def _time_dialogs(page, times, size):
    for (turn, label), stages in DIALOGS.items():
        taken = row(page, turn).get_by_role("button", name=label).evaluate(STOPWATCH, [*stages.values()])
        for stage, milliseconds in zip(stages, taken, strict=True):
            times.add((stage, size), milliseconds / 1000)
        page.keyboard.press("Escape")
        expect(page.locator(".cp-dialog")).to_have_count(0)


def dialogs(scratch):
    """From the click to the frame that shows each stage. Each size has its own host, and the two take turns."""
    times, pages = Times(), {}
    with ExitStack() as stack:
        model = stack.enter_context(scripted_model(scratch / "requests.jsonl"))
        browser = stack.enter_context(new_page()).context.browser
        for size in SIZES:
            url = stack.enter_context(Web(scratch / str(size), model).install().started())
            pages[size] = page = log_in(browser.new_page(locale="en-US"), url)
            send(page, f"run: mkdir many; for n in $(seq {size}); do echo $n > many/$n; done", turn=1)
            expect(row(page, 1)).to_contain_text(f"{size} files changed")
            send(page, "run: echo data > .gitignore; cp -r many data", turn=2)
            send(page, "run: rm data/*", turn=3)
            expect(row(page, 3)).to_contain_text("data")
        for _round in range(ROUNDS):
            for size, page in pages.items():
                _time_dialogs(page, times, size)
    for stages in DIALOGS.values():
        for stage in stages:
            report(f"Web: {stage}, 5,000 files to 50", *(times[stage, size] for size in SIZES), 2, faster=False)

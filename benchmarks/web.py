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
TURNS = {
    1: "mkdir many; for n in $(seq {size}); do echo $n > many/$n; done",
    2: "echo data > .gitignore; cp -r many data",
    3: "rm data/*",
}
DIALOGS = {
    1: {
        UNDO: {"undo dialog shows files": ".cp-files li", "undo dialog can restore": READY},
        "Review…": {"review shows a diff": ".cp-review .cp-line"},
    },
    2: {},
    3: {UNDO: {"undo dialog shows rescued": ".cp-files li", "undo dialog can put back rescued": READY}},
}


def _time_dialogs(page, times, size, turn):
    for label, stages in DIALOGS[turn].items():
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
            pages[size] = log_in(browser.new_page(locale="en-US"), url)
        for turn, command in TURNS.items():
            for size, page in pages.items():
                send(page, "run: " + command.format(size=size), turn=turn)
                expect(row(page, turn)).to_contain_text({1: f"{size} files changed", 3: "rescued"}.get(turn, "changed"))
            for size in SIZES * ROUNDS:
                _time_dialogs(pages[size], times, size, turn)
            for stage in (stage for stages in DIALOGS[turn].values() for stage in stages):
                report(f"Web: {stage}, 5,000 files to 50", *(times[stage, size] for size in SIZES), 2, faster=False)

"""dsh Web's dialogs, in the real host and a real browser."""

from playwright.sync_api import expect

from benchmarks.timing import Times, report
from tests.testbed.browser import logged_in, row, send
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

DIALOGS = {
    "Undo this turn’s changes…": {
        "undo dialog shows files": ".cp-files li",
        "undo dialog can restore": ".cp-footer button:last-child:enabled",
    },
    "Review…": {"review shows a diff": ".cp-review .cp-line"},
}


def dialogs(scratch):
    """From the click to the frame that shows each stage. Each size has a host and a workspace of its own."""
    times = Times()
    with scripted_model(scratch / "requests.jsonl") as model:
        for size in SIZES:
            with Web(scratch / str(size), model).install().started() as url, logged_in(url) as page:
                send(page, f"run: mkdir many; for n in $(seq {size}); do echo $n > many/$n; done", turn=1)
                expect(row(page, 1)).to_contain_text(f"{size} files changed")
                for _round in range(ROUNDS):
                    for label, stages in DIALOGS.items():
                        taken = row(page, 1).get_by_role("button", name=label).evaluate(STOPWATCH, [*stages.values()])
                        for stage, milliseconds in zip(stages, taken, strict=True):
                            times.add((stage, size), milliseconds / 1000)
                        page.keyboard.press("Escape")
                        expect(page.locator(".cp-dialog")).to_have_count(0)
    for stages in DIALOGS.values():
        for stage in stages:
            report(f"Web: {stage}, 5,000 files to 50", *(times[stage, size] for size in SIZES), 2, faster=False)

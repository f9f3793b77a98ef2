import statistics
import time
from collections import defaultdict


class Times:
    def __init__(self):
        self._samples = defaultdict(list)

    def run(self, key, action, *arguments):
        began = time.perf_counter()
        result = action(*arguments)
        self.add(key, time.perf_counter() - began)
        return result

    def add(self, key, seconds):
        self._samples[key].append(seconds * 1000)

    def __getitem__(self, key):
        """The median, in milliseconds."""
        return statistics.median(self._samples[key])


def report(name, ours, theirs, target, *, faster=True):
    """With `faster`, the ratio is theirs to ours and should reach the target; else ours to theirs, and stay under."""
    ratio = theirs / ours if faster else ours / theirs
    verdict = "" if target is None else "met" if (ratio >= target if faster else ratio <= target) else "MISSED"
    goal = "" if target is None else f"{'≥' if faster else '≤'} {target}"
    print(f"{name:<58} {ours:>10.2f} {theirs:>10.2f} {ratio:>8.2f}  {goal:<7} {verdict}", flush=True)

"""Many turns under a small budget, with only the store's own upkeep. Usage: python -m benchmarks.soak [TURNS]"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.trees import make_tree
from dsh_tui_checkpoints import Checkpoints, Settings
from dsh_tui_checkpoints.base.files import tree_size
from tests.support import Agent, fsck, store_of

BUDGET = 8 << 20
PAUSE = 0.02  # between turns; upkeep goes by the clock


def soak(scratch, turns):
    generator, root, process = random.Random(1), scratch / "tree", psutil.Process()
    names = [path.relative_to(root) for path in make_tree(root, 600, longest=4096)]
    settings = Settings(store_dir=str(scratch / "store"), max_store_bytes=BUDGET)
    print(f"{'turns':>6} {'mean MiB':>9} {'peak MiB':>9} {'memory MiB':>11} {'descriptors':>12} {'ms a turn':>10}")
    with Checkpoints(root, watch=True, settings=settings) as checkpoints:
        agent, times, sizes = Agent(checkpoints), [], []
        for number in range(1, turns + 1):
            files = {name: generator.randbytes(1000).hex("\n", 30) for name in generator.sample(names, 3)}
            began = time.perf_counter()
            agent.turn(files)
            times.append(time.perf_counter() - began)
            time.sleep(PAUSE)
            if number % 20 == 0:
                sizes.append(tree_size(store_of(checkpoints)) / 2**20)
            if number % (turns // 10) == 0:
                print(
                    f"{number:>6} {statistics.mean(sizes):>9.1f} {max(sizes):>9.1f} "
                    f"{process.memory_info().rss / 2**20:>11.1f} {process.num_fds():>12} "
                    f"{statistics.median(times) * 1000:>10.2f}",
                    flush=True,
                )
                times, sizes = [], []
        checkpoints.gc()
        assert checkpoints.doctor().damaged == []
        fsck(checkpoints)


with tempfile.TemporaryDirectory(prefix="checkpoints-soak-") as folder:
    soak(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000)

"""What guarding costs, beside the same work with `rescue_bytes=0`."""

import multiprocessing
import os
import random
import secrets
import subprocess
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.timing import Times, report
from benchmarks.trees import edit, make_tree
from dsh_tui_checkpoints import Checkpoints, Settings
from tests.support import COMMAND, Agent, git

GUARDED_FILES, LOOSE_OBJECTS = 5000, 10_000
BUDGETS = {"on": Settings().rescue_bytes, "off": 0}


def make_workspace(root, mebibytes):
    """Gives a captured file to edit."""
    files = make_tree(root, 600)
    with open(root / ".gitignore", "a") as rules:
        rules.write("/data/\n")
    for number in range(GUARDED_FILES):
        path = root / "data" / str(number % 50) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom((mebibytes << 20) // GUARDED_FILES))
    git(root, "init")
    blobs = b"".join(b"blob\ndata 8\n%08d\n" % number for number in range(LOOSE_OBJECTS))
    git(root, "-c", f"fastimport.unpackLimit={2 * LOOSE_OBJECTS}", "fast-import", input=blobs)
    assert len(list(root.glob(".git/objects/??/*"))) == LOOSE_OBJECTS
    os.sync()
    return min(files, key=os.path.getsize)


def opened(root, side, watch=True):
    settings = Settings(store_dir=f"{root}-store-{side}", rescue_bytes=BUDGETS[side])
    return Checkpoints(root, watch=watch, settings=settings)


def new_session(checkpoints):
    """Under a name that the store knows, a first turn would count as one that the host has sent again."""
    return Agent(checkpoints, secrets.token_hex(4))


def one_call(agent, tool, file, clock=time.perf_counter):
    """The time for which the tool is held, before and after it edits a captured file."""
    with agent.tool("write", file_path=str(file)):  # This takes in the other side's edits.
        pass
    began = clock()
    with agent.tool("write", file_path=str(file)) if tool == "file tool" else agent.tool():
        paused = clock()
        edit([file], random)
        began += clock() - paused
    return clock() - began


def steady_calls(root, file):
    for watch, tools, rounds in ((True, ("file tool", "command"), 200), (False, ("command",), 15)):
        times, agents = Times(), {side: new_session(opened(root, side, watch)) for side in BUDGETS}
        for agent in agents.values():
            agent.begin()
            one_call(agent, "command", file)
        for _round in range(rounds):
            for tool in tools:
                for side, agent in agents.items():
                    times.add((tool, side), one_call(agent, tool, file, time.thread_time))
        for tool in tools:
            name = f"rescue: CPU for a {tool}, {'watcher' if watch else 'no watcher'}"
            report(name, times[tool, "on"], times[tool, "off"], 1.2 if watch else None, faster=False)
        for agent in agents.values():
            agent.end()
            agent.checkpoints.close()


def during_set_up(root, file):
    """The file tools are spread over the set-up. The other side then makes as many calls, as far apart."""
    times = Times()
    for _round in range(5):
        with opened(root, "on") as checkpoints:
            (agent := new_session(checkpoints)).begin()
            calls = 0
            while not calls or any(thread.name == "checkpoints-guard" for thread in threading.enumerate()):
                times.add(("file tool", "on"), one_call(agent, "file tool", file))
                calls += 1
                time.sleep(0.03)
            agent.end()
        with opened(root, "off") as checkpoints:
            (agent := new_session(checkpoints)).begin()
            for _call in range(calls):
                times.add(("file tool", "off"), one_call(agent, "file tool", file))
                time.sleep(0.03)
            agent.end()
        for side in BUDGETS:
            with opened(root, side) as checkpoints:
                (agent := new_session(checkpoints)).begin()
                call = agent.tool()
                times.run(("first command, with no time to set up", side), call.__enter__)
                call.__exit__(None, None, None)
                agent.end()
            times.run(("cold `run`", side), cold_run, root, side)
    report("rescue: file tool during set-up", times["file tool", "on"], times["file tool", "off"], 1.2, faster=False)
    for name in ("first command, with no time to set up", "cold `run`"):
        report(f"rescue: {name}", times[name, "on"], times[name, "off"], None, faster=False)


def cold_run(root, side):
    home = Path(f"{root}-home-{side}")
    settings = home / "checkpoints" / "config.toml"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(f"rescueBytes = {BUDGETS[side]}")
    command = [*COMMAND, "-C", root, "run", "--", "true"]
    subprocess.run(command, env=os.environ | {"DSH_HOME": str(home)}, check=True, capture_output=True)


def peak_memory(root, large_bytes):
    """In MiB, of a process that guards the workspace and, given a size, rescues and restores a file of that size."""
    large = root / "data" / "take.wav"
    if large_bytes:
        with open(large, "wb") as file:
            file.writelines(os.urandom(1_000_000) for _part in range(large_bytes // 1_000_000))
    with opened(root, "on") as checkpoints:
        last = new_session(checkpoints).turn({"data/take.wav": "spoiled"} if large_bytes else {})
        if large_bytes:
            checkpoints.revert(last.id)
            assert large.stat().st_size == large_bytes
            large.unlink()
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def memory(heavy, light):
    def measure(root, large_bytes=0):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(peak_memory, root, large_bytes).result()

    measure(light)  # The first checkpoint has a peak of its own.
    report("rescue: peak MiB, 200 MiB guarded to 20", measure(heavy), measure(light), 1.1, faster=False)
    large, small = measure(light, 110_000_000), measure(light, 11_000_000)
    report("rescue: peak MiB, 110 MB rescued and restored to 11", large, small, 1.1, faster=False)


def rescue(scratch):
    root = scratch / "heavy"
    file = make_workspace(root, 200)
    steady_calls(root, file)
    during_set_up(root, file)
    make_workspace(scratch / "light", 20)
    memory(root, scratch / "light")

"""Several processes on one workspace."""

import json
import subprocess
import sys
import threading
from contextlib import suppress

from tests.support import ROOT, Agent, cli, fsck, refused, shown, write

WORKER = """
import json, os, sys
from dsh_tui_checkpoints import Checkpoints
from tests.support import Agent, write
name, root = sys.argv[1:]
with Checkpoints(root, watch=True) as checkpoints:
    agent = Agent(checkpoints, name)
    print(json.dumps([agent.turn({name: str(number)}).id for number in range(60)]))
"""


def test_two_hosts_the_command_line_and_gc_while_files_churn(project, opened):
    stop = threading.Event()

    def churn():
        while not stop.wait(0.001):
            with suppress(OSError):
                write(project, {"churn/a/b": "x" * 5000, "churn/c": "y"})
                (project / "churn/a").rename(project / "churn/z")
                write(project, {"churn/z/b": None, "churn/c": None})
                (project / "churn/z").rmdir()

    (thread := threading.Thread(target=churn)).start()
    try:
        commands = {name: [sys.executable, "-c", WORKER, name, project] for name in ("one", "two")}
        hosts = {name: subprocess.Popen(each, cwd=ROOT, stdout=subprocess.PIPE) for name, each in commands.items()}
        ids = {"cli": []}
        for number in range(4):
            write(project, {"cli": str(number)})
            ids["cli"].append(json.loads(cli(project, "save", "--json").stdout)["id"])
            opened().gc()
        ids |= {name: json.loads(host.communicate(timeout=120)[0]) for name, host in hosts.items()}
    finally:
        stop.set()
        thread.join()
    checkpoints = opened()
    for name, own in ids.items():
        assert [shown(checkpoints, checkpoints.get(id), name) for id in own] == [b"%d" % n for n in range(len(own))]
    assert checkpoints.doctor().damaged == []
    fsck(checkpoints)


def test_a_running_turn_blocks_a_restore_until_its_host_dies(project, opened):
    with subprocess.Popen(["sleep", "60"]) as host:
        agent = Agent(opened(), "busy", pid=host.pid)
        agent.begin("Refactor everything")
        write(project, {"a": "half done"})
        with refused("turn-running", "busy", "Refactor everything"):
            opened().restore("cp1")
        host.kill()
    assert opened().restore("cp1").written == ["a"]
    assert [row.recovered for row in opened().history() if row.kind == "post-turn"] == [True]

"""Setting the clock changes nothing: not who is alive, and not what a checkpoint holds."""

import os
import subprocess
import sys
import time

import msgspec
import psutil
import pytest

from dsh_tui_checkpoints import Checkpoints
from dsh_tui_checkpoints.base.system import Process
from tests.support import eventually, refused, shown, write

linux = pytest.mark.skipif(sys.platform != "linux", reason="simulates what Linux reports")
steps = pytest.mark.parametrize("seconds", [-3600, 3600])


def step_clock(monkeypatch, seconds):
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)


class TestProcesses:
    @linux
    @steps
    def test_a_running_turn_survives_a_step(self, opened, monkeypatch, seconds):
        ours, theirs = opened(), opened()
        with ours.turn("prompt") as first:
            boot = psutil.boot_time()
            monkeypatch.setattr("psutil._pslinux.boot_time", lambda: boot + seconds)
            theirs.save()
            with refused("turn-running"):
                theirs.restore(first.id)
        assert not any(row.recovered for row in ours.history())

    @linux
    def test_the_same_id_and_start_in_another_boot_is_another_process(self):
        own = Process.of(os.getpid())
        with open("/proc/sys/kernel/random/boot_id") as file:
            earlier = own._replace(started=own.started.replace(file.read().strip(), "another-boot"))
        assert own.is_alive() and not earlier.is_alive()

    @pytest.mark.needs("symlinks")
    def test_a_process_is_alive_until_it_ends(self, tmp_path):
        (tmp_path / "odd) name (").symlink_to("/bin/cat")
        with subprocess.Popen(["cat"], executable=tmp_path / "odd) name (", stdin=subprocess.PIPE) as child:
            process = msgspec.json.decode(msgspec.json.encode(Process.of(child.pid)), type=Process)
            assert process.is_alive()
            assert not process._replace(started=Process.of(os.getppid()).started).is_alive()
            child.stdin.close()
            eventually(lambda: not process.is_alive())
        assert not process.is_alive()

    def test_an_owner_in_a_store_of_the_first_format(self):
        started = psutil.Process().create_time()
        owners = msgspec.json.encode([[os.getpid(), started], [os.getpid(), started - 60]])
        assert [each.is_alive() for each in msgspec.json.decode(owners, type=list[Process])] == [True, False]


class TestStamps:
    @steps
    def test_edits_are_seen_and_nothing_waits(self, checkpoints, project, monkeypatch, seconds):
        write(project, {"small": "0", "large": b"0" * (2 << 20)})
        checkpoints.save()
        step_clock(monkeypatch, seconds)
        naps = []
        monkeypatch.setattr(time, "sleep", naps.append)
        for digit in (b"1", b"2"):
            write(project, {"small": digit, "large": digit * (2 << 20)})
            row = checkpoints.save()
            assert (shown(checkpoints, row, "small"), shown(checkpoints, row, "large")[:1]) == (digit, digit)
        assert max(naps, default=0) < 0.1

    def test_a_step_back_does_not_have_unchanged_files_read_again(self, project, monkeypatch):
        write(project, {f"f{number}": "" for number in range(5)})
        time.sleep(0.05)
        read = []
        with Checkpoints(project, progress=lambda _done, total: read.append(total)) as checkpoints:
            checkpoints.save()
            step_clock(monkeypatch, -3600)
            write(project, {"new": ""})
            checkpoints.save()
        assert read[-1] == 1

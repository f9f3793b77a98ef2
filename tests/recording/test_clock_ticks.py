"""File times come in ticks, so a turn's last write and the note of its end can have the very same time."""

import os

from dsh_tui_checkpoints.recording import activity
from tests.support import Agent, store_of, write


def test_a_file_written_in_the_tick_of_the_turns_end_is_the_turns(opened, project):
    agent = Agent(checkpoints := opened())
    for number in range(40):  # About one time in eight rounds differently in the two ways of reading it.
        agent.begin()
        agent.recorder.begin_step("call", "bash", "make", None)
        write(project, {"file": str(number)})
        store = checkpoints._store
        activity.mark_ended(store, activity.running_turns(store)[0], steps_lost=False)
        (marker,) = store_of(checkpoints).glob("ended-*")
        os.utime(marker, ns=(0, (project / "file").stat().st_ctime_ns))

        (change,) = checkpoints.turns("s1")[-1].changes().files

        assert not change.origins[0].is_contested

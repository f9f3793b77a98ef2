"""Where a fork comes from and what it has cut off, however little its host says."""

from dsh_tui_checkpoints.checkpoints import Conversation
from tests.support import write


class Log:
    """A session whose turn N begins with the event 10 * N, and whose calls follow 2 events apart."""

    def __init__(self, checkpoints, name, **fields):
        self.checkpoints, self.name = checkpoints, name
        self.recorder = checkpoints.recorder(Conversation(name, **fields))
        self.cut = self.recorder.open()

    def turn(self, number, *files):
        """Gives the `seq` and the time of the turn's first event."""
        event = 10 * number, int.from_bytes(self.name.encode()) + number
        self.recorder.begin_turn(number, *event)
        for index, name in enumerate(files, 1):
            self.recorder.begin_step(name, "bash", name, None, seq=10 * number + 2 * index)
            write(self.checkpoints.path, {name: ""})
            self.recorder.end_step(name)
        self.recorder.end_turn()
        return event

    def turns(self):
        return [(turn.first.session, turn.first.turn) for turn in self.checkpoints.turns(self.name)]

    def restoring(self):
        return {change.path: change.status for change in self.checkpoints.plan(self.cut.state.id).changes}


def test_a_fork_with_no_parent_is_traced_by_the_last_turn_that_it_copied(opened):
    checkpoints = opened()
    source, stranger = Log(checkpoints, "a"), Log(checkpoints, "b")
    shared = source.turn(1, "1")
    stranger.turn(1)
    source.turn(2, "2")
    fork = Log(checkpoints, "fork", inherited=20, last_shared=shared, follows="b")
    assert fork.turns() == [("a", 1)] and fork.restoring() == {"2": "deleted"}

    # The log of this copy is longer than 20 events, but its event 20 does not begin the source's second turn.
    assert Log(checkpoints, "copy", inherited=23, last_shared=shared).turns() == [("a", 1)]
    assert Log(checkpoints, "on screen", inherited=23, last_shared=shared, follows="fork").cut is None


def test_a_cut_inside_a_turn_loses_only_its_later_calls(opened):
    checkpoints = opened()
    source = Log(checkpoints, "a")
    source.turn(1, "first", "second")
    source.turn(2, "later")
    losses = {11: {"first", "second", "later"}, 13: {"second", "later"}, 15: {"later"}}
    for inherited, lost in losses.items():
        assert set(Log(checkpoints, f"at {inherited}", parent="a", inherited=inherited).restoring()) == lost


def test_going_over_to_another_branch_leads_to_that_branchs_files(opened):
    checkpoints = opened()
    trunk = Log(checkpoints, "a")
    trunk.turn(1, "shared")
    trunk.turn(2, "trunk")
    branch = Log(checkpoints, "b", parent="a", inherited=20)
    checkpoints.restore(branch.cut.state.id)
    branch.turn(2, "branch")

    back = Log(checkpoints, "back", parent="a", inherited=29, follows="b")
    assert back.restoring() == {"branch": "deleted", "trunk": "added"} and back.cut.lost == []
    Log(checkpoints, "c").turn(1, "unrelated")
    assert Log(checkpoints, "another model", parent="a", inherited=29, follows="c").cut is None


def test_the_rest_of_a_turn_is_taken_out_with_what_only_it_destroyed(agent, project):
    write(project, {".gitignore": "*.env\n", "early.env": "1", "late.env": "2"})
    agent.begin()
    for name in ("early", "late"):
        with agent.tool(command=name):
            write(project, {f"{name}.env": None, name: ""})
    turn = agent.checkpoints.turn_of(agent.end().id)
    (first_step, _call), _second = turn.steps()
    agent.checkpoints.apply(agent.checkpoints.plan_take_out(turn.since(first_step)))
    assert {path.name for path in project.iterdir()} == {".gitignore", "f", "early", "late.env"}
    assert agent.checkpoints.operations()[-1].is_partial

"""Whose change a path is."""

from tests.support import Agent, refused, state, write


def doubts(agent, row):
    return {change.path: [each.doubt for each in change.origins] for change in agent.checkpoints.turn_changes(row.id)}


class TestAttribution:
    def test_only_what_a_file_tool_names_is_certain(self, agent, project):
        agent.begin()
        with agent.tool("write", file_path=str(project / "named")):
            write(project, {"named": "", "other": ""})
        write(project, {"between": ""})
        with agent.tool("ask_user_question", question="?"):
            write(project, {"while asking": ""})
        with agent.tool():
            write(project, {"built": ""})
        row = agent.end()
        assert doubts(agent, row) == {"named": [""], "built": ["command"]}
        kept = [change.path for change in agent.checkpoints.plan_revert(row.id).changes if change.status == "kept"]
        agent.checkpoints.revert(row.id)
        assert set(kept) == set(state(project)) - {"f"} == {"other", "between", "while asking"}

    def test_a_session_that_only_chats_owns_nothing(self, agent, project, opened):
        chatter = Agent(opened(), "s2")
        chatter.begin()
        agent.turn({"f": "by the other session"})
        assert chatter.checkpoints.revert(chatter.end().id).written == []

    def test_overlapping_tools(self, agent, project, opened):
        other = Agent(opened(), "s2")
        agent.begin()
        other.begin()
        with agent.tool():
            with other.tool("edit", file_path="theirs"):
                write(project, {"theirs": ""})
            with other.tool():
                write(project, {"either": ""})
        assert doubts(other, other.end()) == {"theirs": [""], "either": ["overlap"]}
        assert doubts(agent, agent.end()) == {"either": ["overlap"]}

    def test_a_subagent_that_outlives_its_turn(self, agent, project):
        agent.begin()
        helper = Agent(agent.checkpoints, "sub", parent="s1", subagent=True)
        helper.begin("not the user's prompt")
        first = agent.end()
        with helper.tool():
            write(project, {"late": ""})
        with refused("turn-running", "sub"):
            agent.checkpoints.revert(first.id)
        assert helper.end() is None
        agent.turn({"second": ""})
        assert agent.checkpoints.revert(first.id).written == ["late"]
        assert {row.session for row in agent.checkpoints.history()} == {"s1"}

    def test_going_back_to_a_step(self, agent, project):
        agent.begin()
        for number in range(5):
            with agent.tool(command=f"step {number}"):
                write(project, {"f": str(number)})
            with agent.tool(command="changes nothing"):
                pass
        agent.end()
        steps = [row for row in agent.checkpoints.history(steps=True) if row.kind == "step"]
        assert [row.label for row in steps] == [f"step {number}" for number in range(4, -1, -1)]
        agent.checkpoints.restore(steps[1].id)
        assert (project / "f").read_text() == "3"

    def test_a_rewind_is_told_from_other_forks(self, agent):
        checkpoints, rows = agent.checkpoints, [agent.turn({"f": text}) for text in "123"]
        assert Agent(checkpoints, "switched", parent="s1", inherited=99).cut is None
        assert Agent(checkpoints, "child", parent="s1", inherited=30).cut.state.number == rows[2].turn_start
        assert Agent(checkpoints, "child", parent="s1", inherited=30).cut is None
        assert Agent(checkpoints, "grandchild", parent="child", inherited=10).cut.state.number == rows[0].turn_start
        Agent(checkpoints, "stranger").turn({})
        assert {row.session for row in checkpoints.history("grandchild")} == {"s1"}


def test_a_turn_names_the_oversized_file_that_it_changed(opened):
    agent = Agent(opened(max_file_bytes=3))
    row = agent.turn({"big": "1234", "node_modules/x": ""})
    assert [(change.path, change.reason) for change in agent.checkpoints.turn_changes(row.id)] == [("big", "too-large")]
    assert agent.checkpoints.changes("cp1") == []

"""The names of checkpoints."""

from tests.support import Agent, refused, texts, turn, write


def test_turns_are_named_by_number_in_every_method(opened, project):
    checkpoints = opened()
    ends = [turn(checkpoints, {"f": f"{number}\n"}) for number in (1, 2, 3)]
    checkpoints.save()
    assert [checkpoints.get(name) for name in ("t1", "t2", "t3", "last")] == [*ends, ends[2]]
    assert {checkpoints.get(name).number for name in ("t3^", "last^", f"{ends[2].id}^")} == {ends[2].turn_start}
    assert b"-1\n+2\n" in checkpoints.diff("t2^", "t2")
    assert [change.status for change in checkpoints.turn_changes("t1")] == ["added"]
    checkpoints.revert("last")
    assert texts(project) == {"f": "2\n"}
    checkpoints.restore("t1^")
    assert texts(project) == {}
    assert checkpoints.bisect(lambda row: "bad" if row.number > ends[0].number else "good", "t1").good == ends[0]


def test_numbers_count_in_the_newest_turns_session_or_the_given_one(opened):
    checkpoints = opened()
    one, two = (turn(checkpoints, {"f": text}, session="old") for text in "12")
    newest = turn(checkpoints, {"f": "3"}, session="new")
    assert [checkpoints.get(*name) for name in (["t1"], ["t1", "old"], ["last", "old"])] == [newest, one, two]
    with refused("unknown-id", "session new has no t2", "--session"):
        checkpoints.get("t2")
    with refused("unknown-id", "no session typo", "new, old"):
        checkpoints.get("last", "typo")


def test_a_rewound_session_counts_what_it_inherited_and_not_what_was_cut_off(agent):
    kept, _cut, _also_cut = (agent.turn({"f": text}) for text in "123")
    fork = Agent(agent.checkpoints, "fork", parent="s1", inherited=20)
    assert agent.checkpoints.get("last", "fork") == kept
    fork.turns = 1
    again = fork.turn({"f": "4"})
    assert [agent.checkpoints.get(name) for name in ("t1", "t2")] == [kept, again]
    with refused("unknown-id"):
        agent.checkpoints.get("t3")


def test_a_running_turn_has_a_start_and_no_end(agent):
    agent.turn({"f": "1"})
    agent.begin()
    with refused("turn-running", "Turn 2", "last^"):
        agent.checkpoints.get("last")
    assert agent.checkpoints.get("last^").turn == agent.checkpoints.turn_of("last").first.turn == 2


def test_a_label_names_its_row_unless_it_is_built_in_or_something_else_fits_too(opened, project):
    checkpoints = opened()
    end = turn(checkpoints, {"f": "1"})
    labels = ["before: the 重构^", "twice", "twice", "t1", "t9", end.id, end.hash[:6], "last", end.short_hash]
    write(project, {"f": "2"})
    rows = [checkpoints.save(label) for label in labels]
    assert [checkpoints.get(name) for name in (labels[0], "t1", "last", end.id, end.short_hash)] == [
        rows[0],
        end,
        end,
        end,
        end,
    ]
    for name, candidates in (("twice", rows[1:3]), (labels[6], [end, rows[6]])):
        with refused("ambiguous-id", ", ".join(row.id for row in candidates)):
            checkpoints.get(name)
    checkpoints.save()
    for name in ("", "^", "prompt", "last^^", "t9", "t9^", "t", "t" + "9" * 30):
        with refused("unknown-id"):
            checkpoints.get(name)


def test_with_no_turn_there_is_no_last(opened):
    with refused("unknown-id", "No turn is recorded"):
        opened().get("last")


def test_a_shared_hash_stands_for_the_one_turn_that_made_that_state(opened):
    checkpoints = opened()
    first, _idle, _other = (turn(checkpoints, files) for files in ({"f": "1"}, {}, {"f": "2"}))
    assert checkpoints.show(first.short_hash).row == first
    again = turn(checkpoints, {"f": "1"})
    with refused("ambiguous-id", f"{first.id}, {again.id}"):
        checkpoints.plan_revert(first.short_hash)


def test_a_session_goes_by_its_id_or_by_a_beginning_that_only_it_has(opened):
    checkpoints = opened()
    with refused("unknown-id", "recorded none"):
        checkpoints.review(session="abc")
    ends = [turn(checkpoints, {name: ""}, session=name) for name in ("ab", "abc1", "abd2")]
    assert [checkpoints.get("last", name) for name in ("ab", "abc", "abd")] == ends
    for method in (checkpoints.review, checkpoints.keep, checkpoints.reject):
        with refused("ambiguous-id", "abd2, abc1, ab"):
            method(session="a")
        for name in ("nosuch", ""):
            with refused("unknown-id", "abd2, abc1, ab"):
                method(session=name)
    assert checkpoints.keep(session="abc").paths == ["abc1"]

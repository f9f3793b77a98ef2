"""What pushes a workspace past its limits is left out and named, and recording and restoring go on."""

import os
import random
import shutil
import sys
import time

import pytest

from dsh_tui_checkpoints.workspace import contents
from tests.support import cli, fsck, shown, state, store_of, stored, write

SOURCE = {f"src/m{number}.py": "code" for number in range(5)} | {"README": "words"}


def flood(pattern, count=60, content=""):
    return {pattern.format(number): content for number in range(count)}


def over_limit(checkpoints, row=None):
    return {path for path, reason in checkpoints.left_out(row and row.id).items() if reason == "over-limit"}


@pytest.fixture
def limited(opened, watch, project):
    """A workspace with one checkpoint of `SOURCE`, and room for 30 files and 10,000 bytes."""
    write(project, SOURCE)
    checkpoints = opened(watch=watch, max_workspace_files=30, max_workspace_bytes=10_000)
    checkpoints.save()
    return checkpoints


FLOODS = {
    "a new folder": (flood("out/deep/{}"), {"out"}),
    "a new folder in an old one": (flood("src/gen/{}"), {"src/gen"}),
    "many new folders": (flood("run{}/log"), set(flood("run{}"))),
    "loose files": (flood("src/gen{}.py"), set(flood("src/gen{}.py"))),
    "a heavy folder": (flood("out/{}", 3, "x" * 4000), {"out"}),
    "a heavy file": ({"src/dump": "x" * 20_000}, {"src/dump"}),
    "the heavier of two": ({"one": "x" * 6000, "two": "x" * 7000}, {"two"}),
    "the bulkier of two": (flood("one/{}", 15) | flood("two/{}", 18), {"two"}),
    "a file that grew": ({"README": "x" * 20_000}, {"README"}),
}


@pytest.mark.parametrize(("files", "names"), FLOODS.values(), ids=FLOODS)
def test_only_the_flood_is_left_out_and_a_restore_spares_it(limited, project, monkeypatch, files, names):
    work = {"src/m0.py": "a longer edit", "src/new.py": "new", "docs/page.md": "new"}
    write(project, files | work)
    read, real = [], contents._store
    monkeypatch.setattr(contents, "_store", lambda sink, path, *rest: read.append(path) or real(sink, path, *rest))
    row = limited.save()
    spared = {path for path in files if any(f"{path}/".startswith(f"{name}/") for name in names)}
    assert over_limit(limited, row) == names
    assert stored(limited, row) == {*SOURCE, *work, *files} - spared
    assert not spared & {os.path.relpath(os.fsdecode(path), project) for path in read}
    assert limited.save().hash == row.hash
    before = state(project)
    assert limited.restore("cp1").skipped == dict.fromkeys(names, "over-limit")
    assert (project / "src/m0.py").read_text() == "code" and not (project / "docs").exists()
    assert all((project / path).read_text() == files[path] for path in spared)
    limited.undo()
    assert state(project) == before
    fsck(limited)


def test_the_command_line(project, home):
    write(home, {".dsh/checkpoints/config.toml": "maxWorkspaceFiles = 20"})
    write(project, SOURCE)
    script = "import os; os.mkdir('out'); [open(f'out/{n}', 'w') for n in range(50)]; os.remove('README')"
    cli(project, "run", "--", sys.executable, "-c", script)
    assert "out" in cli(project, "restore", "cp1", "--yes", status=3).stderr
    assert (project / "README").exists() and len(os.listdir(project / "out")) == 50


def test_later_work_is_captured_while_the_flood_stays(limited, project):
    write(project, flood("gen{}.txt") | flood("out/{}"))
    limited.save()
    for number in range(3):
        write(project, {f"note{number}.txt": "new"})
        assert shown(limited, limited.save(), f"note{number}.txt") == b"new"


def test_a_folder_that_was_recorded_empty_is_one_name(limited, project):
    (project / "out").mkdir()
    limited.save()
    write(project, flood("out/{}"))
    assert over_limit(limited) == {"out"}


def test_ignored_files_are_no_flood(limited, project):
    write(project, flood("app/node_modules/{}") | flood("app/{}.o") | {"app/.gitignore": "*.o"})
    write(project, flood("env/{}") | {"env/pyvenv.cfg": ""})
    assert stored(limited, limited.save()) == {*SOURCE, "app/.gitignore"}


class TestMoves:
    @pytest.mark.parametrize("target", ["lib", "packages/core"])
    @pytest.mark.parametrize("files", [{}, flood("out/{}", 12)], ids=["alone", "beside a smaller flood"])
    def test_a_moved_folder_is_no_flood(self, limited, project, target, files):
        write(project, flood("src/more{}.py", 18))
        limited.save()
        os.renames(project / "src", project / target)
        write(project, files | {f"{target}/added.py": ""})
        row = limited.save()
        assert over_limit(limited, row) == ({"out"} if files else set())
        assert len(stored(limited, row)) == 25


class TestComingBack:
    @pytest.mark.parametrize("pattern", ["out/deep/{}", "src/gen{}"])
    def test_when_the_flood_shrinks(self, limited, project, pattern):
        write(project, flood(pattern))
        time.sleep(0.05)
        assert over_limit(limited, limited.save())
        write(project, flood(pattern, 50, None))
        assert len(stored(limited, limited.save())) == len(SOURCE) + 10

    @pytest.mark.parametrize("path", ["out/deep/dump", "dump", "README"])
    def test_when_a_file_is_cut_in_place(self, limited, project, path):
        write(project, {path: "x" * 20_000})
        time.sleep(0.05)
        assert over_limit(limited, limited.save())
        os.truncate(project / path, 3)
        assert shown(limited, limited.save(), path) == b"xxx"

    @pytest.mark.parametrize("rules", [".gitignore", "out/.gitignore"])
    def test_when_most_of_it_is_ignored(self, limited, project, rules):
        write(project, flood("out/{}.o") | {"out/main.c": "", rules: ""})
        time.sleep(0.05)
        assert over_limit(limited, limited.save()) == {"out"}
        write(project, {rules: "*.o"})
        assert "out/main.c" in stored(limited, limited.save())

    def test_while_another_flood_stays(self, limited, project):
        write(project, flood("src/gen{}") | {"README": "x" * 20_000})
        assert "README" in over_limit(limited, limited.save())
        write(project, {"README": "short"})
        assert over_limit(limited, limited.save()) == set(flood("src/gen{}"))

    def test_when_the_limit_is_raised(self, limited, opened, project):
        write(project, files := flood("out/{}") | flood("gen{}"))
        limited.save()
        limited.close()
        raised = opened()
        assert stored(raised, raised.save()) == {*SOURCE, *files}

    def test_when_a_process_with_higher_limits_records_it(self, limited, opened, project):
        write(project, flood("out/{}") | flood("gen{}"))
        limited.save()
        assert opened().save().snapshot == limited.save().snapshot


@pytest.mark.parametrize("limit", [{"max_workspace_files": 10}, {"max_workspace_bytes": 100}], ids=["files", "bytes"])
def test_a_lowered_limit_keeps_what_was_held_and_ordinary_work(opened, watch, project, limit):
    write(project, held := flood("src/m{}.py", 40, "some code"))
    first = opened().save()
    lowered = opened(watch=watch, **limit)
    assert lowered.save().snapshot == first.snapshot
    (project / "src").rename(project / "lib")
    write(project, {"lib/m0.py": "some more code", "new.py": "new"} | flood("out/{}", 100, "generated"))
    row = lowered.save()
    assert (over_limit(lowered, row), len(stored(lowered, row))) == ({"out"}, 41)
    assert lowered.restore(first.id).skipped == {"out": "over-limit"}
    assert stored(lowered, lowered.save()) == set(held)


def test_a_flood_that_has_not_changed_is_not_listed_again(limited, opened, project, monkeypatch):
    write(project, flood("out/deep/{}") | {f"run{one}/{two}": "" for one in range(9) for two in range(9)})
    time.sleep(0.05)
    limited.save()
    listed = []
    for name in ("listdir", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(os.fsdecode(path)) or real(path))
    write(project, {"README": "edited"})
    limited.save()
    limited.close()
    opened(max_workspace_files=30).save()
    assert not [path for path in listed if path.startswith((f"{project}/out", f"{project}/run"))]


def test_a_damaged_newest_row_does_not_stop_the_next(limited, opened, project):
    limited.close()
    for pack in store_of(limited).glob("objects/pack/*"):
        pack.unlink()
    write(project, flood("out/{}"))
    again = opened(max_workspace_files=30)
    assert over_limit(again, again.save()) == {"out"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FLOOD_SEQUENCES", "12"))))
def test_every_process_makes_the_same_choice_and_keeps_to_it(opened, project, seed):
    """One process watches, one scans with its cache, and one starts with no cache each time."""
    dice = random.Random(seed)
    limits = {"max_workspace_files": 25, "max_workspace_bytes": 3000}
    write(project, SOURCE)
    watching, scanning, generous = opened(watch=True, **limits), opened(**limits), opened()
    watching.save()
    for _step in range(14):
        for _change in range(dice.randint(1, 3)):
            folder = "/".join(dice.choices(["a", "b", "src"], k=dice.randint(0, 2))) or "."
            action = dice.random()
            if action < 0.6:
                pattern = f"{folder}/{dice.choice(['x{}', 'y{}.txt'])}"
                write(project, flood(pattern, dice.choice([1, 1, 2, 6, 14, 30]), "x" * dice.choice([0, 9, 200, 1400])))
            elif folder != "." and (project / folder).exists():
                target = project / f"moved{dice.random()}"
                shutil.rmtree(project / folder) if action < 0.85 else (project / folder).rename(target)
        time.sleep(dice.choice([0, 0.025]))
        cold = opened(**limits)
        expected = cold.fingerprint()
        cold._tracker.drop_scanner()
        for each in dice.sample([watching, scanning], dice.randint(1, 2)):
            assert each.fingerprint() == expected
        if (action := dice.random()) < 0.7:
            assert dice.choice([watching, scanning]).save().snapshot == expected[0]
            assert dice.choice([watching, scanning]).save().snapshot == expected[0]
        elif action < 0.75:
            generous.save()

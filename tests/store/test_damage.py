"""A store that is hurt, or out of reach, and input that is too much: each gets a message, and never a crash."""

import os
import subprocess
import sys

import pytest

from tests.support import COMMAND, cli, refused, store_of, turn, write

CUT_WHILE_OPEN = """
import os, pathlib, sys
from dsh_tui_checkpoints import CheckpointError, Checkpoints
with Checkpoints(sys.argv[1]) as checkpoints:
    checkpoints.diff("cp1", "cp2", ["0"])
    for pack in pathlib.Path(sys.argv[2]).glob("objects/pack/*.pack"):
        os.chmod(pack, 0o600)
        os.truncate(pack, int(sys.argv[3]))
    try:
        checkpoints.diff("cp1", "cp2")
    except CheckpointError as error:
        print(error.code)
"""


@pytest.mark.parametrize("size", [0, 30, 5000])
@pytest.mark.parametrize("collected", [False, True])
def test_a_pack_that_is_cut_short_while_it_is_open(opened, project, size, collected):
    checkpoints = opened()
    for _version in range(2):
        write(project, {str(number): os.urandom(20_000) for number in range(20)})
        checkpoints.save()
    if collected:
        checkpoints.gc()
    command = [sys.executable, "-c", CUT_WHILE_OPEN, project, store_of(checkpoints), str(size)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "damaged\n"), done.stderr


def test_any_byte_of_a_pack_of_deltas_may_be_wrong(opened, project):
    checkpoints = opened()
    for version in range(4):
        write(project, {"f": "".join(f"line {n * (n != version)}\n" for n in range(60))})
        checkpoints.save()
    checkpoints.gc()
    (pack,) = store_of(checkpoints).glob("objects/pack/*.pack")
    os.chmod(pack, 0o600)
    whole, outcomes = pack.read_bytes(), set()
    reader, packs = checkpoints._store.objects._reader, checkpoints._store.objects.packs
    objects = {oid: reader.read(oid, packs) for oid, _crc, _offset in packs[0].entries()}
    for position in range(len(whole)):
        pack.write_bytes(whole[:position] + bytes([whole[position] ^ 0xC1]) + whole[position + 1 :])
        fresh = type(reader)(pack.parent.parent)
        for oid, right in objects.items():
            found = fresh.read(oid, packs)
            assert found in (right, None)
            outcomes.add(found is None)
    assert outcomes == {True, False}


@pytest.mark.needs("posix")
def test_a_file_of_fifteen_million_lines_under_a_memory_cap(project):
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (700 << 20, 700 << 20))

    write(project, {"long": b"a\n" * 15_000_000, "short": "1\n"})
    cli(project, "run", "--", "sh", "-c", "echo b >> long; echo 2 >> short")
    write(project, {"long": b"c\n" + b"a\n" * 15_000_000 + b"b\n"})
    assert "long has over 1,000,000 lines" in cli(project, "blame", "long", status=1, preexec_fn=cap).stderr
    assert "GIT binary patch" in cli(project, "diff", "cp1", preexec_fn=cap).stdout
    assert "+2" in cli(project, "diff", "cp1", "--", "short", preexec_fn=cap).stdout
    assert "long" in cli(project, "diff", "cp1", "--stat", preexec_fn=cap).stdout
    assert "conflict in long" in cli(project, "revert", "cp2", "--yes", status=1, preexec_fn=cap).stderr
    cli(project, "restore", "cp1", "--yes", preexec_fn=cap)
    assert (project / "long").stat().st_size == 30_000_000


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a folder to another user")
@pytest.mark.parametrize("levels_up", [0, 1, 2])
def test_a_store_that_belongs_to_another_user(opened, unprivileged, levels_up):
    row = turn(checkpoints := opened(), {"a": ""})
    checkpoints.close()
    folder = [store_of(checkpoints), *store_of(checkpoints).parents][levels_up]
    subprocess.run(["chown", "-R", "nobody", folder], check=True)
    for use in (lambda at: at.save(), lambda at: at.history(), lambda at: at.revert(row.id), lambda at: at.gc()):
        with refused("io", str(folder), "nobody"):
            use(opened())


@pytest.mark.needs("removing open files")
def test_a_record_in_the_catalog_that_is_not_one(opened, project):
    turn(checkpoints := opened(), {"a": ""})
    checkpoints._store.catalog.query("UPDATE checkpoints SET data = '{' WHERE number = 2")
    assert "doctor" in cli(project, "list", status=1).stderr
    assert "Rebuilt" in cli(project, "doctor").stdout
    assert "turn 1" in cli(project, "list").stdout


@pytest.mark.needs("removing open files")
def test_a_current_folder_that_has_been_removed(project):
    script = f'cd "{project}" && rmdir "{project}" && exec "$@"'
    for command in ("list", "save", "status"):
        done = subprocess.run(["sh", "-c", script, "sh", *COMMAND, command], capture_output=True, text=True)
        assert done.returncode == 1 and done.stderr.startswith(f"{project} is not a folder.")
        project.mkdir()

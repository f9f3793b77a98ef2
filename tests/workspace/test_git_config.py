"""A config file reads as git reads it."""

import random

import pytest

from dsh_tui_checkpoints.workspace.git_config import parse
from tests.support import git

HEADERS = ["[a]", "[A.B]", '[a "B.c"]', '[a  "q\\"\\\\\\x]"]', '[a ""]', "  [a-1] ", "# [no]", "; x = \\"]
NAMES = ["k", "Key-2 ", "\tk\t"]
VALUE_PIECES = ["v", "é", " ", "  ", '""', '" #; "', '"', "#", ";", "=", "[a]", "\\\n", "\\n", "\\t", "\\\\", '\\"']


def spelled(variable):
    """As `git config --list -z` prints it."""
    section, _dot, name = variable.key.rpartition(b".")
    key = b".".join(part for part in (section, variable.subsection, name) if part is not None)
    return key + (b"" if variable.value is None else b"\n" + variable.value) + b"\0"


@pytest.mark.needs("many gits")
def test_parsing_agrees_with_git(tmp_path):
    generator, compared = random.Random(0), 0
    for _case in range(400):
        text = generator.choice(["", "\ufeff"]) + "[first]"
        for _line in range(3):
            text += "\n" + generator.choice(HEADERS) + generator.choice(["", "\n"]) + generator.choice(NAMES)
            if generator.random() < 0.9:
                text += "=" + "".join(generator.choices(VALUE_PIECES, k=generator.randint(0, 5)))
        data = text.replace("\n", generator.choice(["\n", "\r\n"])).encode()
        (tmp_path / "config").write_bytes(data)
        # Git prints what it has read before it rejects a line, so a last variable tells whether it got through.
        (tmp_path / "whole").write_text("[include]\npath = config\n[the]\nend")
        by_git = git(tmp_path, "config", "--file", "whole", "--includes", "--list", "-z", check=False)
        if by_git.endswith(b"the.end\0"):
            compared += 1
            assert b"include.path\nconfig\0%bthe.end\0" % b"".join(map(spelled, parse(data))) == by_git, data
    assert compared > 200


@pytest.mark.needs("many gits")
def test_truth_agrees_with_git(tmp_path):
    values = ["", "true", "Yes", "ON", "1", "-2", "0x10", "1k", "False", "no", "off", "0", "00", "0x0", "0k", '""']
    data = ("[a]\nk\n" + "".join(f"k = {value}\n" for value in values)).encode()
    (tmp_path / "config").write_bytes(data)
    by_git = git(tmp_path, "config", "--file", "config", "--type=bool", "--get-all", "a.k").split()
    assert [variable.is_true for variable in parse(data)] == [answer == b"true" for answer in by_git]


def test_a_line_that_git_rejects_is_skipped():
    data = b'[a]\nx = "open\n!\ny = 1\n[b\nz = 2\n[c]\nw = cut\0off'
    assert [(key, value) for key, _subsection, value in parse(data)] == [
        (b"a.y", b"1"),
        (b".z", b"2"),
        (b"c.w", b"cut"),
    ]

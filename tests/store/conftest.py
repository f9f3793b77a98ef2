from contextlib import closing

import pytest

from tests.store.programs import Program, unpack_format_1_program
from tests.support import ROOT


@pytest.fixture(scope="session")
def old(tmp_path_factory):
    """The last version that wrote store format 1."""
    with closing(Program(unpack_format_1_program(tmp_path_factory.mktemp("program-1")))) as program:
        yield program


@pytest.fixture(scope="session")
def new():
    """This version, driven in the same way."""
    with closing(Program(ROOT)) as program:
        yield program

import pytest

pytest.register_assert_rewrite("tests.safety.model", "tests.safety.faults", "tests.safety.stores")

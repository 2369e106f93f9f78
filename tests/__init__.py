import pytest

# Or a failed assert in a helper would not show its values.
pytest.register_assert_rewrite("tests.cli_support", "tests.critical_paths", "tests.snapshots")

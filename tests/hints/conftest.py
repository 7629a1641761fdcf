import pytest

pytest.register_assert_rewrite("tests.hints.harness")


@pytest.fixture
def case(request, tmp_path, no_children):
    from tests.hints.harness import Case

    return Case(*request.param, tmp_path)

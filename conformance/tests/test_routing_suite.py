import pytest

from harness_tck.suites.routing.models import is_same_model


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("claude-sonnet-4.6", "claude-sonnet-4-6", True),
        ("openai/GPT-4o", "gpt-4o", True),
        ("claude-sonnet-4-5[1m]", "claude-sonnet-4-5", True),
        ("claude-haiku-4.5", "claude-haiku-4-5-20251001", True),
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-5", "gpt-5.5", False),
        (None, None, False),
    ],
)
def test_a_spelling_is_no_swap_but_a_sibling_model_is(one, other, is_same):
    assert is_same_model(one, other) is is_same_model(other, one) is is_same

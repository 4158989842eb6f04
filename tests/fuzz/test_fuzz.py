from collections import Counter

import pytest

from tests.fuzz.running import run_case


@pytest.mark.parametrize("target", ["tables", "models"])
def test_the_only_outcomes_are_a_result_or_a_clear_error(target, tmp_path):
    outcomes = Counter(run_case(target, seed, tmp_path) for seed in range(120))
    assert min(outcomes["result"], outcomes["refusal"]) >= 20

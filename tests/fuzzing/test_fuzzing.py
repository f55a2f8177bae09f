"""A short, seeded run of each fuzzing target."""

from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from appraisal.errors import AppraisalError
from tests.fuzzing.targets import TARGETS

EXAMPLES = {"expression": 60, "model": 60, "settings": 40, "table": 20}


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused(name):
    inputs, use = TARGETS[name]

    @settings(max_examples=EXAMPLES.get(name, 12), suppress_health_check=list(HealthCheck))
    @given(st.data())
    def attempt(data):
        with suppress(AppraisalError):
            use(data.draw(inputs()))

    attempt()

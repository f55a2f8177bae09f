import pytest

from appraisal.errors import AppraisalError
from models_app.config.variables import amount, time_zone


@pytest.mark.parametrize(("text", "expected"), [("", 60), ("1.5", 1.5), ("90", 90)])
def test_an_amount_is_read_and_a_blank_one_is_the_default(monkeypatch, text, expected):
    monkeypatch.setenv("APPRAISAL_JOB_SILENCE", text)
    assert amount("APPRAISAL_JOB_SILENCE", 60) == expected


@pytest.mark.parametrize("text", ["60s", "0", "-1", "nan", "America"])
def test_a_mistyped_variable_is_refused_by_name(monkeypatch, text):
    monkeypatch.setenv("APPRAISAL_JOB_SILENCE", text)
    monkeypatch.setenv("APPRAISAL_TIME_ZONE", text)
    with pytest.raises(AppraisalError, match="APPRAISAL_JOB_SILENCE must be a number"):
        amount("APPRAISAL_JOB_SILENCE", 60)
    with pytest.raises(AppraisalError, match="APPRAISAL_TIME_ZONE must be a name"):
        time_zone()

import pytest

from appraisal.errors import AppraisalError
from models_app.config.variables import read_oidc_provider, read_positive_number, read_time_zone


@pytest.mark.parametrize(("text", "expected"), [("", 60), ("1.5", 1.5), ("90", 90)])
def test_a_number_is_read_and_a_blank_one_is_the_default(monkeypatch, text, expected):
    monkeypatch.setenv("APPRAISAL_JOB_SILENCE", text)
    assert read_positive_number("APPRAISAL_JOB_SILENCE", 60) == expected


@pytest.mark.parametrize("text", ["60s", "0", "-1", "nan", "America"])
def test_a_mistyped_number_is_refused_by_name(monkeypatch, text):
    monkeypatch.setenv("APPRAISAL_JOB_SILENCE", text)
    with pytest.raises(AppraisalError, match="APPRAISAL_JOB_SILENCE must be a number"):
        read_positive_number("APPRAISAL_JOB_SILENCE", 60)


@pytest.mark.parametrize("text", ["60s", "0", "America"])
def test_a_mistyped_time_zone_is_refused_by_name(monkeypatch, text):
    monkeypatch.setenv("APPRAISAL_TIME_ZONE", text)
    with pytest.raises(AppraisalError, match="APPRAISAL_TIME_ZONE must be a name"):
        read_time_zone()


def test_a_sign_on_provider_without_https_is_refused(monkeypatch):
    for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"):
        monkeypatch.setenv(f"APPRAISAL_OIDC_{name}", "http://provider.invalid")
    with pytest.raises(AppraisalError, match="APPRAISAL_OIDC_ISSUER must start with https"):
        read_oidc_provider()

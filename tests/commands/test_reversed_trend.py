from pathlib import Path

import pytest

from models_app.cli.main import main
from tests.support.tables import make_specification
from tests.support.trends import price_index, stated, trending_sales


@pytest.fixture(autouse=True)
def rising_sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trending_sales(1).to_csv("sales.csv", index=False)


def test_fit_prints_a_time_section_that_then_works(capsys):
    command = ["fit", "sales.csv", "--spec", "spec.toml"]
    Path("spec.toml").write_text(make_specification("area", time=stated(price_index(1))).as_toml())
    assert main(command) == 1
    _, section = capsys.readouterr().err.split("\n\n", 1)
    assert "2023-01 = 1.2572" in section
    Path("spec.toml").write_text(make_specification("area").as_toml() + section)
    assert main(command) == 0


@pytest.mark.parametrize(("rate", "code"), [("-1", 1), ("1", 0)])
def test_ratio_refuses_only_a_rate_that_runs_against_the_sales(rate, code):
    words = f"ratio sales.csv --value worth --price price --date sold --monthly-rate={rate}"
    assert main(words.split()) == code

"""Where the real public data is. It is not part of the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("APPRAISAL_TEST_DATA") or ROOT / "../shared/data").resolve()

# Computed with statsmodels: predictors, adjusted R², SEE, COV, F, the constant and COD.
AMES_MODELS = {
    1: (1, 0.541559, 48_059.08, 27.374, 2850.307, 15_784.33, 20.373),
    2: (2, 0.550909, 47_566.48, 27.093, 1480.422, 12_397.63, 19.998),
    3: (3, 0.703083, 38_676.83, 22.030, 1904.830, 67_179.28, 15.713),
    4: (4, 0.797250, 31_960.52, 18.204, 2372.109, -48_777.75, 13.824),
    5: (12, 0.854125, 27_109.68, 15.441, 1177.890, 76_073.16, 11.648),
    6: (39, 0.875329, 25_062.01, 14.275, 435.230, 84_941.60, 10.440),
    7: (39, 0.887170, 23_842.19, 13.580, 487.289, 99_749.02, 10.106),
    8: (39, 0.890282, 23_511.03, 13.391, 502.839, 91_880.38, 9.999),
    9: (42, 0.893356, 23_179.42, 13.203, 482.077, 85_497.09, 9.836),
}


def real_data_path(name):
    """Return the path of a public data file, or skip the test if the data is absent."""
    if not DATA.is_dir():
        pytest.skip("the real data is absent: set APPRAISAL_TEST_DATA to its folder")
    return DATA / name


def real_spec_path(name):
    return real_data_path(f"../specs/{name}.toml").resolve()

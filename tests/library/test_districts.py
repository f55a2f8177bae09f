"""The column by which a roll's totals are given by district."""

import numpy as np
import pandas as pd

from appraisal.dictionary import suggest_dictionary
from appraisal.roll import suggest_district
from appraisal.tables.frames import as_table


def test_a_misspelled_town_is_not_taken_for_districts():
    towns = ["Easton"] * 198 + ["Eastn", "Eaton"]
    parcels = as_table(pd.DataFrame({"city": towns, "ward": np.resize(list("ABCDE"), 200)}))
    dictionary = suggest_dictionary(parcels)
    assert suggest_district(parcels, dictionary) == "ward"

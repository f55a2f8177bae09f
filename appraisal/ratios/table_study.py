"""The public function that studies two columns of a table."""

from functools import partial

import pandas as pd

from appraisal.dictionary.definitions import NO_DICTIONARY, DataDictionary
from appraisal.formula.syntax import quote_column
from appraisal.ratios.context import StudyContext, StudyOptions
from appraisal.ratios.description import describe_study_sample
from appraisal.ratios.sources import StudySales, ValueSet
from appraisal.ratios.standard import RatioStandard
from appraisal.ratios.study import RatioStudy
from appraisal.ratios.trimming import OutlierTrim
from appraisal.sales.sample import SampleDefinition
from appraisal.tables.frames import as_table
from appraisal.tables.table import Table


def ratio_study(
    data: Table | pd.DataFrame,
    value: str,
    price: str,
    standard: RatioStandard | None = None,
    trim: OutlierTrim | None = None,
    *,
    dictionary: DataDictionary = NO_DICTIONARY,
    default_screens: bool = True,
) -> RatioStudy:
    """Study two columns of any table. What `dictionary` leaves open is suggested.

    Rows that lack a value or a price are left out. With `default_screens`, so are repeated rows
    and multi-parcel deeds. The study's `omissions` and `remarks()` account for them.
    """
    table = as_table(data)
    standard = standard or RatioStandard()
    sample = SampleDefinition(
        price=quote_column(table.column(price).name), columns=dictionary.columns
    )
    sample = describe_study_sample(table, sample, [value])
    return StudyContext(
        load_sales=partial(StudySales.from_table, table, sample),
        values=ValueSet(value, value, standard.level),
        dictionary=sample.dictionary,
        standard=standard,
        options=StudyOptions(trim=trim, default_screens=default_screens),
    ).study

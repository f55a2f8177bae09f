"""Notes for the modeler about a fitted market model and its sales."""

from collections.abc import Iterator

import numpy as np

from appraisal import formatting
from appraisal.approaches.column_notes import unknown_value_notes
from appraisal.approaches.market.location import finest_neighborhood
from appraisal.approaches.market.model import MarketModel
from appraisal.approaches.market.variables import LOCATION_ROLES, TableRole
from appraisal.approaches.term_meanings import expression_meaning
from appraisal.dictionary.definitions import NO_DICTIONARY
from appraisal.dictionary.meanings import RATINGS, Meaning
from appraisal.dictionary.parcel_id import describe_id_cost
from appraisal.formula.flags import FlagCode
from appraisal.sales.selection import SelectedSales
from appraisal.tables.dates import day_to_date, months_since_1970

_MAX_NOTES_ON_BLANKS = 4  # more would bury the notes that need action


def location_warnings(model: MarketModel) -> Iterator[str]:
    """Yield a warning if the model has no location term, or only ones with almost no effect."""
    has_coordinates = model.specification.latitude or model.specification.x
    coordinates_unusable = has_coordinates and not model.areas  # that has a note of its own
    # A model gets a price level table if its location factors vary by over 1% among the sales.
    if model.surface or coordinates_unusable or model.table_indices(TableRole.PRICE_LEVEL):
        return
    if titles := [model.tables[i].variable.title for i in model.table_indices(*LOCATION_ROLES)]:
        yield (
            f"The location factors for {formatting.comma_list(titles)} have almost no effect: they "
            "vary by about 1% or less among the sales. If prices do vary by place, check the "
            "neighborhood and coordinate columns on the sales file's page under Data."
        )
    else:
        yield (
            "The model has no location effect. On the sales file's page under Data, choose the "
            "columns that hold coordinates or a neighborhood. Then build the best model again."
        )


def market_model_notes(model: MarketModel, sales: SelectedSales) -> Iterator[str]:
    """Yield a sentence for each gap in the sales, and each weakness of the model."""
    spec, evaluator = model.specification, sales.evaluator()
    variables = [table.variable for table in model.tables if table.variable.expression]
    lookups = [variable.look_up(evaluator) for variable in variables]
    flags = [flag for lookup in lookups for flag in lookup.flags if len(flag.rows)]
    # Two terms of one column raise the same flag.
    flags = list({(flag.code, flag.column, flag.content): flag for flag in flags}.values())
    blanks = [flag for flag in flags if flag.code is FlagCode.BLANK]
    if len(blanks) > _MAX_NOTES_ON_BLANKS:
        blanks.sort(key=lambda flag: -len(flag.rows))
        counts_text = "; ".join(f"{flag.column} in {len(flag.rows):,}" for flag in blanks)
        yield f"Some sales have a blank: {counts_text}."
        flags = [flag for flag in flags if flag.code is not FlagCode.BLANK]
    for flag in flags:
        # The first compares a parcel with these very sales, and the second has its own notes.
        if flag.code not in (FlagCode.EXTREME, FlagCode.UNKNOWN_VALUE):
            rows = np.sort(sales.table.row_numbers[flag.rows])
            listed = formatting.comma_list([str(row) for row in rows[:3]], total=len(rows))
            where = f"rows {listed}" if len(rows) > 1 else f"row {listed}"
            yield f"In {formatting.pluralize(len(rows), 'sale')}, {flag.message} ({where})."
    yield from unknown_value_notes(sales, spec, [variable.node for variable in variables])
    if model.surface:
        finest = finest_neighborhood(variables)
        neighborhoods = None if finest is None else lookups[finest].slot_weights
        for flag in model.surface.look_up(evaluator, neighborhoods).flags:
            if len(flag.rows):
                yield f"In {formatting.pluralize(len(flag.rows), 'sale')}, {flag.message}."
    elif (spec.latitude or spec.x) and not model.areas:
        yield "Most sales have no coordinates, or all have the same, so no map is used."
    yield from location_warnings(model)
    for variable in variables:
        meaning = expression_meaning(variable.node, spec.dictionary)
        if meaning is Meaning.PRIOR_VALUE:
            yield f"{variable.title} is a prior value, so the model inherits its errors."
        if meaning in RATINGS and not variable.knots and len(variable.levels) > 2:
            yield (
                f"The order of the levels of {variable.title} is not known, so a better one may "
                "lower a value. Give their order in Refine."
            )
        counts = zip(variable.levels, variable.sale_counts, strict=False)
        if unsold := [level for level, count in counts if not count]:
            listed = formatting.comma_list(unsold)
            yield f"{variable.title} {listed} has a fixed factor, but no sale."
    if not spec.id:
        yield describe_id_cost(NO_DICTIONARY)
    elif spec.dictionary.roles.id and (cost := describe_id_cost(spec.dictionary)):
        yield cost
    if spec.date and not spec.time and sales.valuation_day is not None:
        latest = float(np.nanmax(sales.days))
        if np.diff(months_since_1970(np.array([latest, sales.valuation_day])))[0] > 1:
            yield (
                f"The latest sale was on {formatting.long_date(day_to_date(latest))}, before the "
                "valuation date. The time index extends the average trend for up to a year."
            )

"""Models for the made-up county's other classes that have enough sales."""

from dataclasses import replace

from appraisal.dictionary.class_words import PropertyKind
from appraisal.sales.class_screen import ClassScreen
from appraisal.sample_county.lesson import lesson_steps
from appraisal.specification import Specification
from appraisal.trends.adjustment import TimeAdjustment

# Each class's model name, its terms, and the columns that its time trend holds constant.
_MODELS = {
    PropertyKind.CONDOMINIUM: (
        "Size, floor and building",
        (
            "ln(living_area)",
            "floor_level",
            "garage_spaces",
            "quality",
            "age(year_built)",
            "category(neighborhood)",
        ),
        ("living_area", "quality", "year_built", "neighborhood"),
    ),
    PropertyKind.VACANT_LAND: (
        "Lot size and neighborhood",
        ("ln(lot_area)", "category(neighborhood)"),
        ("lot_area", "neighborhood"),
    ),
}


def other_specification(kind: PropertyKind, screen: ClassScreen | None) -> Specification | None:
    """Return a multiplicative model with its own time trend, or None if the class has none."""
    if kind not in _MODELS:
        return None
    name, terms, held_constant = _MODELS[kind]
    return replace(
        lesson_steps(screen)[0].specification,
        name=name,
        form="multiplicative",
        terms=terms,
        time=TimeAdjustment(method="regression", shape="straight", columns=held_constant),
    )

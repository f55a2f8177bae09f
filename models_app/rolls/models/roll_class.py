"""One property class of a roll, as its pages and the API show it."""

from dataclasses import dataclass

from appraisal.roll import ClassPlan, RollRules
from appraisal.valuation import ValuationTotals
from models_app.modeling.models import Run


@dataclass(frozen=True)
class RollClass:
    """A class's part of the plan, with the runs that it names."""

    index: int  # its position in the plan
    name: str
    plan: ClassPlan
    rules: RollRules  # its own, or else the roll's
    run: Run | None
    land_run: Run | None
    totals: ValuationTotals  # empty until the roll is valued

    @property
    def approach(self) -> str:
        if self.run:
            return str(self.run)
        return self.plan.stated.describe() if self.plan.stated else "Not valued"

    @property
    def rule_descriptions(self) -> list[str]:
        return self.rules.describe([self.run.specification.form] if self.run else [])

    @property
    def basis(self) -> str:
        """Why it has no model, or how its factor was measured."""
        if self.plan.stated:
            return self.plan.stated.basis
        return ""

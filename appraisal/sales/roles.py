"""Check that the columns named as the price and the date can be read as such."""

import numpy as np

from appraisal.dictionary.roles import Roles
from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import raise_for_errors
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import quote_column
from appraisal.tables.table import Table


def check_roles(table: Table, roles: Roles) -> None:
    """Refuse a price or date that is mostly unreadable. A few bad cells are left to screening."""
    evaluator = Evaluator(table)
    checks = [(quote_column(roles.price), evaluator.numbers)]
    if roles.date_expression:
        checks.append((roles.date_expression, evaluator.days))
    for expression, evaluate in checks:
        missing = np.isnan(evaluate(parse_expression(expression)))
        if missing.mean() > 0.5:
            raise_for_errors(evaluator.pop_flags(missing), table.row_numbers)
            if missing.all():
                raise AppraisalError(f"{expression} is blank in every row.")

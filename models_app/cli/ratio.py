from argparse import Namespace
from dataclasses import asdict

from appraisal.ratios.study import ratio_study
from appraisal.sales.selection import account_for
from appraisal.wording import fixed
from models_app.cli import files

_COLUMNS = {"n": 0, "median": 4, "mean": 4, "weighted_mean": 4, "cod": 3, "prd": 4, "prb": 4}


def ratio(arguments: Namespace) -> None:
    table = files.read(arguments)
    study = ratio_study(table, arguments.value, arguments.price, arguments.by)
    files.tell(filter(None, [*table.remarks(), account_for(study.omissions)]))
    if arguments.json:
        groups = [{"group": name, **asdict(figures)} for name, figures in study.groups.items()]
        omissions = [asdict(omission) for omission in study.omissions]
        files.print_json(asdict(study.overall) | {"groups": groups, "omissions": omissions})
        return
    rows = [
        (name, *(fixed(getattr(figures, key), places) for key, places in _COLUMNS.items()))
        for name, figures in [("All sales", study.overall), *study.groups.items()]
    ]
    files.print_table(
        [("", "Sales", "Median", "Mean", "Weighted mean", "COD", "PRD", "PRB"), *rows]
    )

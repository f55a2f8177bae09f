"""What every route needs. A route or a method that is not here is refused."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from django.http import QueryDict

from appraisal.reports.statements import PARTS
from models_app.access.rights import Right


@dataclass(frozen=True)
class Rule:
    get: Right | None
    post: Right | None = None
    # For a form that also previews. Its POST needs no more than a GET, unless it has one of these
    # fields with a value that is not listed as harmless.
    changing: Mapping[str, Collection[str]] | None = None
    # The POST needs the right to start the job that the address names, and is recorded so.
    on_job: str = ""

    def needs(self, method: str | None, posted: QueryDict) -> Right | None:
        if method != "POST":
            return self.get if method in ("GET", "HEAD") else None
        previews = self.changing is not None and all(
            value in harmless
            for name, harmless in self.changing.items()
            for value in posted.getlist(name)
        )
        return self.get if previews else self.post


_READ, _REVIEW, _MODEL = Right.READ, Right.REVIEW, Right.MODEL
_TABLE = {
    "health sso_return": Rule(Right.PUBLIC),
    "sign_in setup password_link": Rule(Right.PUBLIC, Right.PUBLIC),
    "sso": Rule(None, Right.PUBLIC),
    "home jobs api:projects api:openapi-json api:api-root": Rule(Right.ACCOUNT),
    "new_project password tokens": Rule(Right.ACCOUNT, Right.ACCOUNT),
    "new_sample sign_out revoke_token": Rule(None, Right.ACCOUNT),
    "office_trail office_trail_csv": Rule(Right.OFFICE),
    "users user": Rule(Right.OFFICE, Right.OFFICE),
    # Reading a project.
    """read_settings validity_codes original left_out screened_rows explore distribution groups map
    correlations models market_tables market_workbook market_location run next_steps diagnostics
    stability run_specification run_model run_sales lesson ratios ratio_groups ratio_places
    ratio_change ratio_like ratio_chasing ratio_representation ratio_sales ratio_sales_csv report
    roll roll_areas amendment_file packet output output_file download batch job trail trail_csv
    api:project api:run api:roll api:parcels api:values api:revaluation api:output_file""": Rule(
        _READ
    ),
    # POSTs that save nothing.
    "rule_form selection term sales_in_use what_if api:value": Rule(None, _READ),
    "packets": Rule(_READ, _READ),
    # Data, the sample, models and making rolls.
    "data append join dataset reading audit column screening values": Rule(_READ, _MODEL),
    """rebuild remove_dataset accept reverse exclude market_control adopt_areas follow
    exclude_influential discard_run discard_roll api:revalue""": Rule(None, _MODEL),
    "time": Rule(_READ, _MODEL, {"adopt": ()}),
    "build build_market": Rule(_READ, _MODEL, {"action": ("download",)}),
    # Reviewing, reporting on and exporting a roll.
    "changes amendment parcel evidence compare_rolls export export_model": Rule(_READ, _REVIEW),
    "roll_selection verify correction": Rule(None, _REVIEW),
    "layout new_layout": Rule(_READ, _REVIEW, {"action": ("download", "more")}),
    "reports": Rule(_READ, _REVIEW, dict.fromkeys([*PARTS, "save"], ())),
    "cancel": Rule(None, _REVIEW, on_job="Asked to cancel"),
    "retry": Rule(None, _REVIEW, on_job="Asked to try again"),
    "sign_off": Rule(_READ, Right.SIGN),
    # Running the project.
    "edit_project ratio_standard members": Rule(_READ, Right.ADMINISTER),
    "archive_project delete_project restore_project become_reviewer": Rule(None, Right.ADMINISTER),
}
RULES = {name: rule for names, rule in _TABLE.items() for name in names.split()}
REACHES_DELETED_PROJECTS = "restore_project"

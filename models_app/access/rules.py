"""The permission that each route requires. A route or method that is not listed is refused."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from django.http import QueryDict
from django.urls import URLResolver, get_resolver

from appraisal.reports import ALL_STATEMENTS
from models_app.access.permissions import Permission


@dataclass(frozen=True)
class RouteRule:
    """The permissions for a route's GET and POST. None means that the method is not allowed."""

    get: Permission | None
    post: Permission | None = None
    # For a form that can also preview: the fields that make a POST save, each with any values that
    # do not. A POST that saves nothing needs only the GET permission.
    saving_fields: Mapping[str, Collection[str]] | None = None
    # For a POST that acts on a job: its words in the audit trail. It needs `job_permission`.
    job_action: str = ""

    def required_permission(self, method: str | None, data: QueryDict) -> Permission | None:
        if method != "POST":
            return self.get if method in ("GET", "HEAD") else None
        is_preview = self.saving_fields is not None and all(
            value in preview_values
            for name, preview_values in self.saving_fields.items()
            for value in data.getlist(name)
        )
        return self.get if is_preview else self.post


_READ, _REVIEW, _MODEL = Permission.READ, Permission.REVIEW, Permission.MODEL
_READ_ONLY_ROUTES = """
    read_settings dictionary_file original left_out screened_rows explore distribution groups map
    correlations models market_tables market_workbook market_location run next_steps diagnostics
    stability run_specification run_model run_sales lesson ratios ratio_groups ratio_places
    ratio_change ratio_like ratio_chasing ratio_representation ratio_sales ratio_sales_csv report
    untrimmed_cod roll_ratios
    roll roll_areas amendment_file packet output output_file download batch job trail trail_csv
    api:project api:run api:roll api:parcels api:values api:revaluation api:output_file
    api:dictionary row_packet"""
# Each key lists the names of the routes that share a rule.
_RULE_GROUPS = {
    "health sso_return": RouteRule(Permission.PUBLIC),
    "sign_in setup password_link": RouteRule(Permission.PUBLIC, Permission.PUBLIC),
    "sso": RouteRule(None, Permission.PUBLIC),
    "home jobs api:projects api:openapi-json api:api-root": RouteRule(Permission.SIGNED_IN),
    "new_project password tokens": RouteRule(Permission.SIGNED_IN, Permission.SIGNED_IN),
    "new_sample sign_out revoke_token": RouteRule(None, Permission.SIGNED_IN),
    "office_trail office_trail_csv": RouteRule(Permission.MANAGE_OFFICE),
    "users user": RouteRule(Permission.MANAGE_OFFICE, Permission.MANAGE_OFFICE),
    # Reading a project, and POSTs that save nothing.
    _READ_ONLY_ROUTES: RouteRule(_READ),
    """dictionary_draft rule_form selection term sales_in_use what_if row_what_if
    api:value""": RouteRule(None, _READ),
    "packets": RouteRule(_READ, _READ),
    # Data, the sample, models and making rolls.
    "data append join dataset reading audit column screening values": RouteRule(_READ, _MODEL),
    """rebuild rename_dataset remove_dataset accept reverse exclude market_control adopt_areas
    follow exclude_influential discard_run discard_roll api:revalue""": RouteRule(None, _MODEL),
    "overview": RouteRule(_READ),
    "classes new_class edit_class approach": RouteRule(_READ, _MODEL),
    "value_everything": RouteRule(_READ, _MODEL),
    "time": RouteRule(_READ, _MODEL, {"adopt": ()}),
    "build build_market": RouteRule(_READ, _MODEL, {"action": ("download",)}),
    # Reviewing, reporting on and exporting a roll.
    "changes amendment parcel evidence compare_rolls": RouteRule(_READ, _REVIEW),
    "row_parcel row_evidence": RouteRule(_READ, _REVIEW),
    "override_file": RouteRule(_READ, _REVIEW),
    "apply_overrides": RouteRule(None, _REVIEW),
    "export export_model": RouteRule(_READ, _REVIEW),
    "roll_selection verify correction api:acknowledge": RouteRule(None, _REVIEW),
    "layout new_layout": RouteRule(_READ, _REVIEW, {"action": ("download", "more")}),
    "reports": RouteRule(_READ, _REVIEW, dict.fromkeys([*ALL_STATEMENTS, "save"], ())),
    "cancel": RouteRule(None, _REVIEW, job_action="Asked to cancel"),
    "retry": RouteRule(None, _REVIEW, job_action="Asked to retry"),
    "sign_off": RouteRule(_READ, Permission.SIGN),
    # Administering a project.
    "edit_project ratio_standard members": RouteRule(_READ, Permission.ADMINISTER),
    """archive_project delete_project restore_project
    become_reviewer""": RouteRule(None, Permission.ADMINISTER),
}
ROUTE_RULES = {name: rule for names, rule in _RULE_GROUPS.items() for name in names.split()}


@cache
def route_paths() -> dict[str, str]:
    """Return each route's path by its name, such as "user": "/users/<int:user_id>/".

    Of a route's two paths, with and without a property class, it gives the one without.
    """
    paths: dict[str, str] = {}
    for name, path in _walk(get_resolver(), "", "/"):
        paths.setdefault(name, path)
    return paths


def _walk(resolver: URLResolver, namespace: str, prefix: str) -> Iterator[tuple[str, str]]:
    for route in resolver.url_patterns:
        path = prefix + str(route.pattern)
        if isinstance(route, URLResolver):
            yield from _walk(route, f"{route.namespace}:" if route.namespace else namespace, path)
        else:
            yield f"{namespace}{route.name or path}", path

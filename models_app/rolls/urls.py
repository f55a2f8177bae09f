"""URLs for rolls and their parcels."""

from django.urls import URLPattern, URLResolver, include, path

from models_app.rolls.views import (
    amendments,
    appeals,
    outputs,
    override_files,
    parcels,
    rolls,
    sign_off,
)

_ROLL_PATTERNS = [
    path("", rolls.detail, name="roll"),
    path("discard/", rolls.discard, name="discard_roll"),
    path("areas/", rolls.neighborhoods, name="roll_areas"),
    path("selection/", amendments.amend_selection, name="roll_selection"),
    path("changes/", amendments.index, name="changes"),
    path("changes/<int:amendment_id>/", amendments.detail, name="amendment"),
    path("changes/<int:amendment_id>/original/", amendments.download, name="amendment_file"),
    path("changes/overrides/", override_files.upload, name="override_file"),
    path(
        "changes/<int:amendment_id>/apply/", override_files.apply_or_discard, name="apply_overrides"
    ),
    path("compare/", outputs.compare, name="compare_rolls"),
    path("packets/", appeals.packets, name="packets"),
    path("sign-off/", sign_off.sign_off, name="sign_off"),
    path("sign-off/reviewer/", sign_off.become_reviewer, name="become_reviewer"),
    path("verify/", sign_off.verify, name="verify"),
    path("correction/", sign_off.correction, name="correction"),
    # These name a parcel by its id, in the query. See `Roll.parcel_url`.
    path("parcel/", parcels.detail, name="parcel"),
    path("parcel/what-if/", parcels.preview_edit, name="what_if"),
    path("parcel/evidence/", appeals.evidence, name="evidence"),
    path("parcel/packet/", appeals.packet, name="packet"),
    # These are for a parcel with no id.
    path("rows/<int:row>/", parcels.detail, name="row_parcel"),
    path("rows/<int:row>/what-if/", parcels.preview_edit, name="row_what_if"),
    path("rows/<int:row>/evidence/", appeals.evidence, name="row_evidence"),
    path("rows/<int:row>/packet/", appeals.packet, name="row_packet"),
]

project_patterns: list[URLPattern | URLResolver] = [
    path("values/", rolls.index, name="values"),
    path("outputs/<int:output_id>/", outputs.detail, name="output"),
    path("outputs/<int:output_id>/file/", outputs.download, name="output_file"),
    path("values/<int:roll_id>/", include(_ROLL_PATTERNS)),
]

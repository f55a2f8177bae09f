"""The API's routes. A request is authenticated by a token, or else by the browser's sign-in.

Each function's name is public: it becomes the operation's id in the OpenAPI schema. So is
the name of a JSON body's parameter, which is in the `loc` of a validation error.
"""

from typing import Any, Literal

from django.db.models import Prefetch
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Form, NinjaAPI, Status, UploadedFile
from ninja.security import HttpBearer, django_auth

from appraisal.errors import AppraisalError
from appraisal.evidence import value_one_parcel
from appraisal.roll import QueueFilter, queue_page
from appraisal.tables import format_plain_number
from models_app.access.permissions import get_access
from models_app.access.responses import exception_response
from models_app.api import schemas
from models_app.batch.models import Revaluation
from models_app.batch.services.start import RevaluationOptions, start_revaluation
from models_app.core.models.membership import visible_projects
from models_app.core.models.project import Project
from models_app.core.pages import current_user
from models_app.datasets.models.dataset import imported_datasets
from models_app.exports.views import download_values
from models_app.modeling.models import Run
from models_app.rolls.models.roll import finished_rolls
from models_app.rolls.services.large_moves import acknowledge_moves, moves_of_classes
from models_app.rolls.views.outputs import download


class ApiToken(HttpBearer):
    """Accepts a bearer token. The middleware has already rejected any that is not valid."""

    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return request.user


api = NinjaAPI(
    title="Appraisal Workbench",
    description="Send a token as: Authorization: Bearer TOKEN",
    auth=[ApiToken(), django_auth],
    docs_url=None,  # the stock page loads its scripts from an outside host
    urls_namespace="api",
)
api.add_exception_handler(AppraisalError, exception_response)  # type: ignore[arg-type]
_PROJECT = "/projects/{int:project_id}"
_ROLL = _PROJECT + "/rolls/{int:roll_id}"
_REVALUATION = _PROJECT + "/revaluations/{int:revaluation_id}"
_REFUSALS = {frozenset({400, 401, 403, 404, 413, 422, 429}): schemas.Refusal}


@api.get("/projects", response=list[schemas.ProjectOut])
def projects(request: HttpRequest) -> Any:
    visible = visible_projects(current_user(request))
    token = get_access(request).token
    return token.restrict_projects(visible) if token else visible


@api.get(_PROJECT, response=schemas.ProjectDetail)
def project(request: HttpRequest, project_id: int) -> Any:
    runs = Prefetch("runs", Run.objects.defer("results_data", "findings_data"))  # megabytes each
    with_jobs = Project.objects.prefetch_related("datasets__job", runs, "runs__job", "rolls__job")
    return get_object_or_404(with_jobs, pk=project_id)


@api.get(
    _PROJECT + "/datasets/{int:dataset_id}/dictionary",
    response={200: schemas.DictionaryOut, **_REFUSALS},
)
def dictionary(request: HttpRequest, project_id: int, dataset_id: int) -> Any:
    """Return what each of a dataset's columns means: as stored, or else as suggested."""
    dataset = get_object_or_404(imported_datasets(project_id), pk=dataset_id)
    described = dataset.dictionary_with_doubts
    columns = [vars(c) | {"label": described.label(c.name)} for c in described.columns]
    return {"confirmed": dataset.confirmed, "id": described.roles.id, "columns": columns}


@api.get(_PROJECT + "/runs/{int:run_id}", response=schemas.RunDetail)
def run(request: HttpRequest, project_id: int, run_id: int) -> Any:
    return get_object_or_404(Run, project=project_id, pk=run_id)


@api.get(_ROLL, response={200: schemas.RollDetail, **_REFUSALS})
def roll(request: HttpRequest, project_id: int, roll_id: int) -> Any:
    return get_object_or_404(finished_rolls(project_id), pk=roll_id)


@api.post(_ROLL + "/acknowledgments", response={200: schemas.RollDetail, **_REFUSALS})
def acknowledge(
    request: HttpRequest, project_id: int, roll_id: int, given: schemas.AcknowledgmentIn
) -> Any:
    """Acknowledge the large moves of these classes, so that the roll can be exported."""
    roll = get_object_or_404(finished_rolls(project_id), pk=roll_id)
    revision = roll.revision if given.revision is None else given.revision
    moves = moves_of_classes(roll, given.classes)
    acknowledge_moves(roll, moves, revision, current_user(request).pk)
    return roll


@api.get(_ROLL + "/parcels", response={200: schemas.QueueOut, **_REFUSALS})
def parcels(
    request: HttpRequest,
    project_id: int,
    roll_id: int,
    search: str = "",
    status: Literal["", "ok", "review", "unvalued"] = "",
    neighbourhood: str = "",
    page: int = 1,
    neighborhood: str = "",
) -> Any:
    """List 50 parcels at a time, riskiest first. Either spelling of `neighborhood` works."""
    query = QueueFilter(search=search, status=status, neighborhood=neighborhood or neighbourhood)
    with get_object_or_404(finished_rolls(project_id), pk=roll_id).open_ledger() as ledger:
        return queue_page(ledger, query, number=page)


@api.post(_ROLL + "/value", response={200: schemas.ValueOut, **_REFUSALS})
def value(request: HttpRequest, project_id: int, roll_id: int, given: schemas.ValueIn) -> Any:
    """Value one parcel with the roll's models and rules. Nothing is saved."""
    cells = {
        name: format_plain_number(cell) if isinstance(cell, int | float) else cell or ""
        for name, cell in given.attributes.items()
    }
    with get_object_or_404(finished_rolls(project_id), pk=roll_id).open() as open_roll:
        parcel = value_one_parcel(open_roll, given.parcel, cells)
        return vars(parcel.entry) | {"line_items": parcel.items}


@api.get(_ROLL + "/{layout}.csv")
def values(
    request: HttpRequest, project_id: int, roll_id: int, layout: Literal["values", "all"]
) -> Any:
    """Download the CAMA file, or every parcel with its range, status and reason."""
    return download_values(request, project_id, roll_id, layout=layout)


@api.post(_PROJECT + "/revaluations", response={202: schemas.RevaluationOut, **_REFUSALS})
def revalue(
    request: HttpRequest,
    project_id: int,
    form: Form[schemas.RevaluationIn],
    sales: File[UploadedFile] = None,  # type: ignore[assignment]
    parcels: File[UploadedFile] = None,  # type: ignore[assignment]
    others: File[list[UploadedFile]] = None,  # type: ignore[assignment]
) -> Any:
    """Repeat a roll's steps on new files. `others` replace uploads of the same names."""
    project = get_object_or_404(Project, pk=project_id)
    fields = {str(file.name): file for file in others or ()} | {"sales": sales, "parcels": parcels}
    files = {name: file for name, file in fields.items() if file}
    options = RevaluationOptions(**form.model_dump(exclude={"roll", "layout"}))
    user = current_user(request)
    return Status(202, start_revaluation(project, options, files, form.roll, form.layout, user))


@api.get(_REVALUATION, response={200: schemas.RevaluationOut, **_REFUSALS})
def revaluation(request: HttpRequest, project_id: int, revaluation_id: int) -> Any:
    """Poll this until its job's status is `done`, `failed` or `cancelled`."""
    return get_object_or_404(Revaluation, project=project_id, pk=revaluation_id)


@api.get(_PROJECT + "/exports/{int:output_id}")
def output_file(request: HttpRequest, project_id: int, output_id: int) -> Any:
    return download(request, project_id, output_id)

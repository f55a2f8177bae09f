"""The API's addresses. A token is the credential, or else the browser's sign-in."""

from typing import Any, Literal

import pyarrow as pa
from django.db import transaction
from django.db.models import Prefetch
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Form, NinjaAPI, Status, UploadedFile
from ninja.security import HttpBearer, django_auth

from appraisal.errors import AppraisalError
from appraisal.evidence.parcel import Parcel, what_if
from appraisal.roll.review import Query, queue_page
from appraisal.tables.numbers import plain_number
from models_app.access.refusal import refusal_of
from models_app.access.rights import visit_of
from models_app.api.schemas import (
    ProjectDetail,
    ProjectOut,
    QueueOut,
    Refusal,
    RevaluationIn,
    RevaluationOut,
    RollOut,
    RunDetail,
    ValueIn,
    ValueOut,
)
from models_app.batch.models import Revaluation
from models_app.batch.services import revaluation as chain
from models_app.core.models.membership import visible_projects
from models_app.core.models.project import Project
from models_app.core.pages import author
from models_app.exports import views
from models_app.jobs import queue
from models_app.jobs.models.job import Job
from models_app.modeling.models import Run
from models_app.rolls.models.roll import finished_rolls
from models_app.rolls.views import outputs


class ApiToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        return request.user  # the gate has refused any token that is not valid


api = NinjaAPI(
    title="Appraisal Workbench",
    description="Send a token as: Authorization: Bearer TOKEN",
    auth=[ApiToken(), django_auth],
    docs_url=None,  # the stock page loads its scripts from an outside host
    urls_namespace="api",
)
_ROLL = "/projects/{int:project_id}/rolls/{int:roll_id}"
_REFUSED = frozenset({400, 401, 403, 404, 413, 422, 429})


@api.exception_handler(AppraisalError)
def refuse(request: HttpRequest, error: Any) -> Any:
    return refusal_of(request, error)


@api.get("/projects", response=list[ProjectOut])
def projects(request: HttpRequest) -> Any:
    mine, token = visible_projects(author(request)), visit_of(request).token
    return token.within(mine) if token else mine


@api.get("/projects/{int:project_id}", response=ProjectDetail)
def project(request: HttpRequest, project_id: int) -> Any:
    runs = Prefetch("runs", Run.objects.defer("results_data", "findings_data"))  # megabytes each
    with_jobs = Project.objects.prefetch_related("datasets__job", runs, "runs__job", "rolls__job")
    return get_object_or_404(with_jobs, pk=project_id)


@api.get("/projects/{int:project_id}/runs/{int:run_id}", response=RunDetail)
def run(request: HttpRequest, project_id: int, run_id: int) -> Any:
    return get_object_or_404(Run, project=project_id, pk=run_id)


@api.get(_ROLL, response={200: RollOut, _REFUSED: Refusal})
def roll(request: HttpRequest, project_id: int, roll_id: int) -> Any:
    return get_object_or_404(finished_rolls(project_id), pk=roll_id)


@api.get(f"{_ROLL}/parcels", response={200: QueueOut, _REFUSED: Refusal})
def parcels(
    request: HttpRequest,
    project_id: int,
    roll_id: int,
    search: str = "",
    status: Literal["", "ok", "review", "unvalued"] = "",
    neighbourhood: str = "",
    page: int = 1,
) -> Any:
    """Fifty at a time, the riskiest first."""
    query = Query(search=search, status=status, neighbourhood=neighbourhood)
    with get_object_or_404(finished_rolls(project_id), pk=roll_id).entries() as ledger:
        return queue_page(ledger, query, number=page)


@api.post(f"{_ROLL}/value", response={200: ValueOut, _REFUSED: Refusal})
def value(request: HttpRequest, project_id: int, roll_id: int, given: ValueIn) -> Any:
    """Value one parcel with the roll's models and rules. Nothing is saved."""
    cells = {
        name: "" if cell is None else cell if isinstance(cell, str) else plain_number(cell)
        for name, cell in given.attributes.items()
    }
    with get_object_or_404(finished_rolls(project_id), pk=roll_id).open() as book:
        if given.parcel is None:
            parcel: Parcel | None = Parcel.outside(book, cells)
        elif len(rows := book.ledger.rows_to_show(pa.array([given.parcel]))) != 1:
            how_many = "several rows for" if len(rows) else "no"
            raise AppraisalError(f'The roll has {how_many} parcel "{given.parcel}".')
        else:
            parcel = what_if(book, rows[0], cells) if cells else Parcel.at(book, rows[0])
        assert parcel
        return parcel.entry | {"line_items": parcel.items}


@api.get(f"{_ROLL}/{{layout}}.csv")
def values(
    request: HttpRequest, project_id: int, roll_id: int, layout: Literal["values", "all"]
) -> Any:
    """The CAMA file, or every parcel with its range, status and reason."""
    return views.download(request, project_id, roll_id, layout=layout)


@api.post(
    "/projects/{int:project_id}/revaluations", response={202: RevaluationOut, _REFUSED: Refusal}
)
def revalue(
    request: HttpRequest,
    project_id: int,
    given: Form[RevaluationIn],
    sales: File[UploadedFile] = None,  # type: ignore[assignment]
    parcels: File[UploadedFile] = None,  # type: ignore[assignment]
    others: File[list[UploadedFile]] = None,  # type: ignore[assignment]
) -> Any:
    """Run the chain behind a roll on new files. `others` replace uploads of the same names."""
    project = get_object_or_404(Project, pk=project_id)
    files = {str(file.name): file for file in others or ()} | {"sales": sales, "parcels": parcels}
    revaluation = chain.plan_revaluation(
        project,
        chain.Request(**given.model_dump(exclude={"roll", "layout"})),
        {name: file for name, file in files.items() if file},
        given.roll,
        given.layout,
        author(request),
    )
    with transaction.atomic():
        revaluation.job = queue.submit(project, Job.Kind.REVALUE)
        revaluation.save()
    return Status(202, revaluation)


@api.get(
    "/projects/{int:project_id}/revaluations/{int:revaluation_id}",
    response={200: RevaluationOut, _REFUSED: Refusal},
)
def revaluation(request: HttpRequest, project_id: int, revaluation_id: int) -> Any:
    """Ask until its job is done, failed or cancelled."""
    return get_object_or_404(Revaluation, project=project_id, pk=revaluation_id)


@api.get("/projects/{int:project_id}/exports/{int:output_id}")
def output_file(request: HttpRequest, project_id: int, output_id: int) -> Any:
    return outputs.download(request, project_id, output_id)

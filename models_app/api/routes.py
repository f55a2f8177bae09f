"""Projects and their contents, to read. The browser's sign-in is the credential."""

import datetime as dt
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, NinjaAPI, Schema
from ninja.security import django_auth

from appraisal.serial import to_plain
from models_app.models import Project, Run

# The stock documentation page loads its scripts from an outside host.
api = NinjaAPI(title="Appraisal Workbench", auth=django_auth, docs_url=None)


class ProjectOut(Schema):
    id: int
    name: str
    jurisdiction: str
    property_class: str
    valuation_date: dt.date | None
    is_sample: bool
    archived: bool


class JobOut(Schema):
    status: str
    progress: float
    error: str


class DatasetOut(Schema):
    id: int
    kind: str
    name: str
    job: JobOut | None


class RunOut(Schema):
    id: int
    number: int | None
    name: str
    dataset_id: int
    parent_id: int | None
    job: JobOut | None


class RunDetail(RunOut):
    specification: dict[str, Any]
    results: dict[str, Any] | None
    findings: list[dict[str, Any]] = Field(alias="findings_data")

    @staticmethod
    def resolve_specification(run: Run) -> Any:
        return run.specification_data

    @staticmethod
    def resolve_results(run: Run) -> Any:
        return to_plain(run.results) if run.number else None


class RollOut(Schema):
    id: int
    number: int | None
    run_id: int
    dataset_id: int
    job: JobOut | None
    totals: dict[str, Any] | None = Field(alias="totals_data")


class ProjectDetail(ProjectOut):
    datasets: list[DatasetOut]
    runs: list[RunOut]
    rolls: list[RollOut]


@api.get("/projects", response=list[ProjectOut])
def projects(request: HttpRequest) -> Any:
    return Project.objects.all()


@api.get("/projects/{int:project_id}", response=ProjectDetail)
def project(request: HttpRequest, project_id: int) -> Any:
    with_jobs = Project.objects.prefetch_related("datasets__job", "runs__job", "rolls__job")
    return get_object_or_404(with_jobs, pk=project_id)


@api.get("/projects/{int:project_id}/runs/{int:run_id}", response=RunDetail)
def run(request: HttpRequest, project_id: int, run_id: int) -> Any:
    return get_object_or_404(Run, project=project_id, pk=run_id)

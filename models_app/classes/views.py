"""The pages that define a project's classes, and that choose each one's approach."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from appraisal import formatting
from appraisal.classes import ClassDefinition
from appraisal.errors import AppraisalError
from models_app.classes.counts import ClassCount, ClassFiles, match_codes
from models_app.classes.editing import with_class_moved_up, without_class
from models_app.classes.forms.approach import ApproachForm
from models_app.classes.forms.definition import ClassForm
from models_app.classes.services import (
    choose_approach,
    describe_approach,
    save_classes,
    set_common_valuation_date,
)
from models_app.core.forms import errors_to_form
from models_app.core.models.project import Project, lock_project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.pages import class_view, current_user, render_class_page, render_project_page
from models_app.modeling.models import class_runs


def index(request: HttpRequest, project_id: int) -> HttpResponse:
    """List the classes and those suggested. A POST takes those, or removes or moves a class."""
    project = get_object_or_404(Project, pk=project_id)
    files = ClassFiles(project)
    if request.method == "POST":
        try:
            return _change_list(request, files)
        except AppraisalError as error:
            messages.error(request, str(error))
            return redirect("classes", project_id)
    classes = project_classes(project)
    current = [property_class.definition for property_class in classes]
    context: dict[str, Any] = {"files": files, "rest": classes[-1]}
    try:
        rows = _rows(files, current)
    except AppraisalError as error:  # the page still shows, so that the class can be corrected
        context["error"] = str(error)
        rows = [{"definition": d, "codes": _list_codes(d.codes)} for d in current]
    context["rows"] = [row | {"class": saved} for row, saved in zip(rows, classes, strict=True)]
    try:
        suggested = files.suggest()
        if _memberships(suggested) != _memberships(current):
            context["suggested"] = _rows(files, suggested)
    except AppraisalError as error:
        context["no_suggestion"] = str(error)
    return render_project_page(request, project, "data", "classes/index", **context)


def _memberships(definitions: Sequence[ClassDefinition]) -> set[tuple[frozenset[str], str]]:
    return {(frozenset(definition.codes), definition.where) for definition in definitions}


def _rows(files: ClassFiles, definitions: Sequence[ClassDefinition]) -> list[dict[str, Any]]:
    labels = {listed.code: listed.label for listed in files.codes}
    counts: list[ClassCount] = files.count(definitions)
    rows = []
    for definition, count in zip(definitions, counts, strict=True):
        matches = zip(definition.codes, match_codes(definition.codes, list(labels)), strict=True)
        codes = [code if match is None else labels[match] for code, match in matches]
        rows.append({"definition": definition, "count": count, "codes": _list_codes(codes)})
    return rows


def _list_codes(codes: Sequence[str]) -> str:
    return formatting.comma_list([code or "Blank" for code in codes])


@transaction.atomic
def _change_list(request: HttpRequest, files: ClassFiles) -> HttpResponse:
    project = lock_project(files.project.pk)
    classes = project_classes(project)
    if "suggest" in request.POST:
        suggested = files.suggest()
        files.count(suggested)  # refuses classes that one of the files cannot be divided by
        saved = _save(request, classes, suggested, _same_kinds(classes, suggested))
        return redirect("overview" if len(saved) > 1 else "classes", project.pk)
    current = [property_class.definition for property_class in classes]
    for property_class in classes:
        if request.POST.get("remove") == str(property_class.pk):
            _save(request, classes, without_class(current, property_class.name))
        elif request.POST.get("up") == str(property_class.pk):
            _save(request, classes, with_class_moved_up(current, property_class.name))
    return redirect("classes", project.pk)


def _same_kinds(
    classes: list[PropertyClass], suggested: Sequence[ClassDefinition]
) -> dict[str, str]:
    """Pair each suggested class with the one of its kind, which the office may have renamed."""
    if len(classes) == 1:
        return {}
    by_kind = {old.definition.kind: old.name for old in reversed(classes)}
    names = {old.name for old in classes}
    unpaired = [new for new in suggested if new.name not in names and new.kind in by_kind]
    taken = {new.name for new in suggested}
    return {new.name: by_kind[new.kind] for new in unpaired if by_kind[new.kind] not in taken}


@transaction.atomic
def _save(
    request: HttpRequest,
    before: list[PropertyClass],
    definitions: Sequence[ClassDefinition],
    old_names: dict[str, str] | None = None,
) -> list[PropertyClass]:
    """Save the classes, and say where the work went if a project's only class was split."""
    saved = save_classes(before[0].project, definitions, current_user(request), old_names)
    sentences = [f"Saved. The project has {len(saved)} class{'es' if len(saved) > 1 else ''}."]
    if len(before) == 1 < len(saved):
        heir = saved[saved.index(before[0])]
        counts = {
            "model": class_runs(heir).count(),
            "decision": heir.decisions.filter(undone=None).count(),
        }
        if work := [formatting.pluralize(n, noun) for noun, n in counts.items() if n]:
            sentences.append(
                f"{heir} keeps the project's {formatting.comma_list(work)}, since it has the most "
                "of their sales. Edits and the rules on the transfer apply to every class."
            )
        if date := set_common_valuation_date(heir, current_user(request)):
            sentences.append(
                f"Every class will be valued as of {formatting.long_date(date)}. You can change "
                "that under Settings."
            )
    if any(class_runs(property_class).exists() for property_class in saved):
        sentences.append("Models already run keep the sales that they were fitted to.")
    messages.success(request, " ".join(sentences))
    return saved


def add(request: HttpRequest, project_id: int) -> HttpResponse:
    return _edit(request, get_object_or_404(Project, pk=project_id), None)


@class_view
def edit(request: HttpRequest, property_class: PropertyClass) -> HttpResponse:
    return _edit(request, property_class.project, property_class)


def _edit(request: HttpRequest, project: Project, edited: PropertyClass | None) -> HttpResponse:
    classes = edited.project_classes if edited else project_classes(project)
    current = [property_class.definition for property_class in classes]
    old = edited.definition if edited else None
    form = ClassForm(ClassFiles(project), current, old, request.POST or None)
    if form.is_valid():
        with errors_to_form(form):
            old_names = {form.cleaned_data["name"]: old.name} if old else None
            _save(request, classes, form.definitions, old_names)
            return redirect("classes", project.pk)
    return render_project_page(request, project, "data", "classes/form", form=form, edited=edited)


@class_view
def approach(request: HttpRequest, property_class: PropertyClass) -> HttpResponse:
    """Show how a class is valued. A POST changes that for new rolls."""
    form = ApproachForm(property_class, request.POST or None)
    if form.is_valid():
        with errors_to_form(form):
            land = form.chosen_land_run, form.chosen_land_share
            choose_approach(property_class, form.chosen, current_user(request), *land)
            chosen = describe_approach(property_class) or "the default"
            messages.success(request, f"{property_class} in new rolls: {chosen}.")
            if form.unapplied_rules:
                messages.warning(
                    request,
                    f"Screening suggests {formatting.pluralize(form.unapplied_rules, 'more rule')} "
                    f"for the sales of {property_class}. If you apply any, measure it again.",
                )
            return redirect("overview", property_class.project_id)
    return render_class_page(request, property_class, "overview", "classes/approach", form=form)

"""Signing a roll, checking it, and correcting it."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from models_app.core.models.membership import set_roles
from models_app.core.models.project import lock
from models_app.core.pages import author
from models_app.jobs.models.job import Job
from models_app.rolls.forms.review import SignForm
from models_app.rolls.models.amendment import in_force
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.sign_off import correct, correction_of, sign, signers_part
from models_app.rolls.views.base import roll_page, roll_view, start


@roll_view
def sign_off(request: HttpRequest, roll: Roll) -> HttpResponse:
    form = None if roll.signed else SignForm(roll, request.POST or None)
    if request.POST and not form:
        messages.error(request, f"{roll} was signed while you were reading.")
    if form and form.is_valid():
        try:
            sign(roll, author(request), form.cleaned_data["revision"], form.cleaned_data["note"])
        except AppraisalError as error:
            messages.error(request, str(error))
        return redirect("sign_off", roll.project_id, roll.pk)
    return roll_page(
        request,
        roll,
        "sign_off",
        form=form,
        amendments=len(in_force(roll)),
        own_work=roll.signed_by_id and signers_part(roll, roll.signed_by_id),
        reviewers=roll.project.memberships.filter(reviewer=True, user__is_active=True).values_list(
            "user__username", flat=True
        ),
        correction=correction_of(roll),
        checks=roll.outputs.filter(kind=Job.Kind.VERIFY).select_related("job", "author")[:10],
    )


@roll_view
@transaction.atomic
def become_reviewer(request: HttpRequest, roll: Roll) -> HttpResponse:
    """For an office of one. It goes on the trail, as any change of roles does."""
    user, project = author(request), lock(roll.project_id)
    held = [member.roles for member in project.memberships.filter(user=user)]
    set_roles(project, user, {"reviewer"}.union(*held))
    return redirect("sign_off", roll.project_id, roll.pk)


@require_POST
@roll_view
def verify(request: HttpRequest, roll: Roll) -> HttpResponse:
    output = Output(project=roll.project, roll=roll, kind=Job.Kind.VERIFY, title=f"Check of {roll}")
    return redirect(start(request, output, output.kind))


@require_POST
@roll_view
def correction(request: HttpRequest, roll: Roll) -> HttpResponse:
    return redirect(correct(roll, author(request)) if roll.signed else roll)

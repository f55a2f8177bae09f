"""Pages for signing a roll, checking it, and correcting it."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from models_app.core.models.membership import set_roles
from models_app.core.models.project import lock_project
from models_app.core.pages import current_user
from models_app.jobs.models.job import Job
from models_app.rolls.forms.review import SignOffForm
from models_app.rolls.models.output import Output
from models_app.rolls.models.roll import Roll
from models_app.rolls.services.amendments import amendments_in_force
from models_app.rolls.services.sign_off import describe_signers_work, sign_roll, start_correction
from models_app.rolls.views.base import render_roll_tab, roll_view, save_and_submit


@roll_view
def sign_off(request: HttpRequest, roll: Roll) -> HttpResponse:
    form = None if roll.signed else SignOffForm(roll, request.POST or None)
    if request.POST and not form:
        messages.error(request, f"{roll} was signed while you were reading.")
    if form and form.is_valid():
        data = form.cleaned_data
        try:
            sign_roll(roll, current_user(request), data["revision"], data["note"])
        except AppraisalError as error:
            messages.error(request, str(error))
        return redirect("sign_off", roll.project_id, roll.pk)
    reviewers = roll.project.memberships.filter(reviewer=True, user__is_active=True)
    context = {
        "amendment_count": len(amendments_in_force(roll)),
        "signers_work": describe_signers_work(roll, roll.signed_by_id) if roll.signed_by_id else "",
        "reviewers": reviewers.values_list("user__username", flat=True),
        "correction": roll.correction,
        "checks": roll.outputs.filter(kind=Job.Kind.VERIFY).select_related("job", "author")[:10],
    }
    return render_roll_tab(request, roll, "sign_off", form=form, **context)


@roll_view
@transaction.atomic
def become_reviewer(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Give the user the reviewer role, for an office of one. The audit trail records it."""
    user = current_user(request)
    project = lock_project(roll.project_id)
    current_roles = [member.roles for member in project.memberships.filter(user=user)]
    set_roles(project, user, {"reviewer"}.union(*current_roles))
    return redirect("sign_off", roll.project_id, roll.pk)


@require_POST
@roll_view
def verify(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Start a job that recomputes the roll and checks it."""
    output = Output(project=roll.project, roll=roll, kind=Job.Kind.VERIFY, title=f"Check of {roll}")
    return redirect(save_and_submit(request, output, output.kind))


@require_POST
@roll_view
def correction(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Go to the draft that corrects a signed roll, starting one if there is none."""
    return redirect(start_correction(roll, current_user(request)) if roll.signed else roll)

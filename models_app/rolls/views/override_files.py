"""Pages that load overrides from a file: the upload, and the preview with its two buttons."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from appraisal.errors import AppraisalError
from models_app.core.downloads import tables_csv_download
from models_app.core.forms import errors_to_form
from models_app.core.pages import current_user, parse_int
from models_app.core.pagination import wants_full_table
from models_app.jobs.models.job import Job
from models_app.rolls.forms.review import ChangeFileForm
from models_app.rolls.models.amendment import Amendment
from models_app.rolls.models.output import download_name
from models_app.rolls.models.roll import Roll
from models_app.rolls.models.table_files import read_table_file
from models_app.rolls.services.override_files import (
    can_apply,
    confirm_override_file,
    discard_earlier_previews,
)
from models_app.rolls.views.base import render_roll_tab, roll_view, save_and_submit

_PAGE_SIZE = 50


class OverrideFileForm(ChangeFileForm):
    file = forms.FileField(label="File of overrides")


@roll_view
def upload(request: HttpRequest, roll: Roll) -> HttpResponse:
    """Take a file of overrides, and start its preview."""
    form = OverrideFileForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with errors_to_form(form):
            amendment = form.build_amendment(roll, Amendment.Kind.VALUE, current_user(request))
            amendment.data = {"name": form.cleaned_data["file"].name}
            amendment.original.save("original", form.cleaned_data["file"], save=False)
            save_and_submit(request, amendment, Job.Kind.AMEND)
            discard_earlier_previews(amendment)
            return redirect(amendment)
    return render_roll_tab(request, roll, "override_file", form=form)


def render_preview(request: HttpRequest, roll: Roll, amendment: Amendment) -> HttpResponseBase:
    """Show what a file would do, or what is wrong with it."""
    table = read_table_file(amendment.effects)
    if wants_full_table(request, "preview"):
        return tables_csv_download([table], download_name(roll, "overrides preview", "csv"))
    page = Paginator(range(len(table)), _PAGE_SIZE).get_page(request.GET.get("page"))
    preview = amendment.data["preview"]
    context = {
        "amendment": amendment,
        "preview": preview,
        "total_after": roll.totals.total_value + preview.get("change", 0),
        "can_apply": can_apply(amendment) and not roll.signed,
        "page": page,
        "rows": table.slice(page.start_index() - 1, _PAGE_SIZE).to_pylist(),
    }
    return render_roll_tab(request, roll, "override_preview", **context)


@require_POST
@roll_view
def apply_or_discard(request: HttpRequest, roll: Roll, amendment_id: int) -> HttpResponse:
    """Take the answer to a preview. Sent again, it shows what became of the file."""
    amendment = roll.own_amendments.filter(pk=amendment_id).first()
    if amendment and amendment.is_override_file:
        try:
            if "discard" not in request.POST:
                preview_job_id = parse_int(request.POST.get("preview"))
                confirm_override_file(amendment, preview_job_id, current_user(request))
                return redirect(amendment)
            if amendment.sequence is not None:
                raise AppraisalError("These overrides have been applied. Withdraw them instead.")
            amendment.delete()
        except AppraisalError as error:
            messages.error(request, str(error))
            return redirect(amendment)
    messages.info(request, "That file was discarded, and none of it was applied.")
    return redirect("changes", roll.project_id, roll.pk)

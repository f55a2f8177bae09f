"""The page of Value everything: its button, its progress, and the decisions that it made."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from appraisal.automatic import DecisionTopic
from appraisal.errors import AppraisalError
from models_app.automatic.models import AutomaticValuation
from models_app.automatic.services.valuation import start_valuation
from models_app.core.models.project import Project
from models_app.core.pages import current_user, render_project_page
from models_app.jobs.models.job import Job
from models_app.jobs.views.waiting import render_waiting_page


def value_everything(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=project_id)
    if request.method == "POST":
        try:
            return redirect(start_valuation(project, current_user(request)))
        except AppraisalError as error:
            messages.error(request, str(error))
            return redirect("data", project_id)
    valuation = AutomaticValuation.objects.filter(project=project).first()
    if valuation and valuation.job and valuation.job.status != Job.Status.DONE:
        title, template = "Value everything", "automatic/waiting"
        return render_waiting_page(request, "values", title, valuation.job, template=template)
    decisions = valuation.decisions if valuation else []
    classes = ["", *(linked.decision.property_class for linked in decisions)]
    others = [d for d in decisions if d.decision.topic is not DecisionTopic.APPROACH]
    context = {
        "valuation": valuation,
        "approaches": [d for d in decisions if d.decision.topic is DecisionTopic.APPROACH],
        "others": sorted(others, key=lambda linked: classes.index(linked.decision.property_class)),
    }
    return render_project_page(request, project, "values", "automatic/decisions", **context)

"""For a monitor or a load balancer. It says nothing of the office's work."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

from models_app.jobs.health import OK, condition


@login_not_required
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    found = condition()
    failing = found.status != OK if "strict" in request.GET else found.status == "down"
    return JsonResponse({"status": found.status, **found.parts}, status=503 if failing else 200)

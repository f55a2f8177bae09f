"""The application through Django's test client."""

import copy
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from models_app.models import Dataset, Job, Project, Roll, Run, User
from models_app.workers.celery_tasks import run_job
from tests.support.tables import houses

ROLES = {"id": "pid", "price": "price", "date": "sold", "neighborhood": "nbhd"}


class Office:
    """A signed-in client on one project. Jobs wait until it is told to work."""

    def __init__(self, client):
        self.client = client
        self.user = User.objects.create_user("appraiser")
        client.force_login(self.user)
        self.start_project("Made-up town")

    def start_project(self, name):
        self.project = Project.objects.create(name=name)
        self.project.memberships.create(user=self.user, administrator=True, reviewer=True)
        self.url = self.project.get_absolute_url()

    def get(self, path="", **query):
        return _as_shown(self.client.get(self._address(path), query))

    def post(self, path="", data=None):
        return _as_shown(self.client.post(self._address(path), data, follow=True))

    def _address(self, path):
        return path if path.startswith("/") else self.url + path

    def colleague(self, name, *roles):
        """Another member, at a browser of their own."""
        other = copy.copy(self)
        other.client, other.user = Client(), User.objects.create_user(name)
        other.client.force_login(other.user)
        self.project.memberships.create(user=other.user, **dict.fromkeys(roles, True))
        return other

    def work(self):
        for job in Job.objects.filter(status="queued").order_by("id"):
            run_job(job.pk)

    def upload(self, content, kind="sales", name="file.csv"):
        content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        self.post(data={"kind": kind, "file": SimpleUploadedFile(name, content)})
        self.work()
        return Dataset.objects.first()

    def dataset(self, frame=None, kind="sales", **roles):
        dataset = self.upload(houses() if frame is None else frame, kind)
        self.post(dataset.get_absolute_url(), ROLES | roles)
        return Dataset.objects.get(pk=dataset.pk, roles_data__isnull=False)

    def builder_data(self, *terms, **more):
        if not Dataset.objects.filter(kind="sales").exists():
            self.dataset()
        data = ROLES | {"constant": "on", "action": "run"}
        rows = {f"{n}-expression": term for n, term in enumerate(terms)}
        return data | rows | {"term": list(range(len(terms)))} | more

    def submit(self, *terms, **more):
        self.post("models/new/", self.builder_data(*terms, **more))
        return Run.objects.latest("id")

    def run(self, *terms, **more):
        self.submit(*terms, **more)
        self.work()
        return Run.objects.latest("id")

    def roll(self, run, dataset, **more):
        self.post("values/", {"run": run.pk, "dataset": dataset.pk} | more)
        self.work()
        return Roll.objects.latest("id")


def _as_shown(response):
    """Collapse a page's white space as a browser does, so that a template's layout is no matter."""
    if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
        response.text = " ".join(response.text.split())
    return response


def as_of(page):
    """The field with which a browser would say how fresh the page is."""
    return {"as_of": re.search(r'name="as_of" value="([^"]+)"', page.text)[1]}

"""Use the application through Django's test client."""

import copy
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from models_app.models import Dataset, Job, Project, Roll, Run, User
from models_app.workers.celery_tasks import run_job
from tests.support.tables import houses

COLUMN_ROLES = {"id": "pid", "price": "price", "date": "sold", "neighborhood": "nbhd"}


class OfficeClient:
    """A signed-in administrator and reviewer of one project.

    A path without a leading slash is within the project. Jobs wait until the test runs them.
    """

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
        return _collapse_whitespace(self.client.get(self._url_for(path), query))

    def post(self, path="", data=None):
        return _collapse_whitespace(self.client.post(self._url_for(path), data, follow=True))

    def _url_for(self, path):
        return path if path.startswith("/") else self.url + path

    def add_colleague(self, name, *roles):
        """Add a member with these roles, and return a client that is signed in as them."""
        other = copy.copy(self)
        other.client = Client()
        other.user = User.objects.create_user(name)
        other.client.force_login(other.user)
        self.project.memberships.create(user=other.user, **dict.fromkeys(roles, True))
        return other

    def run_jobs(self):
        """Run every queued job, in this process."""
        for job in Job.objects.filter(status="queued").order_by("id"):
            run_job(job.pk)

    def upload(self, content, kind="sales", name="file.csv"):
        """Upload and import bytes or a DataFrame, and return the Dataset."""
        content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        self.post(data={"kind": kind, "file": SimpleUploadedFile(name, content)})
        self.run_jobs()
        return Dataset.objects.first()

    def add_dataset(self, frame=None, kind="sales", **roles):
        """Upload a DataFrame, by default of made-up houses, and confirm its column roles."""
        dataset = self.upload(houses() if frame is None else frame, kind)
        self.post(dataset.get_absolute_url(), COLUMN_ROLES | roles)
        return Dataset.objects.get(pk=dataset.pk, dictionary_data__isnull=False)

    def builder_data(self, *terms, **fields):
        """Return the model builder's form data. Uploads sales first if there are none."""
        if not Dataset.objects.filter(kind="sales").exists():
            self.add_dataset()
        data = COLUMN_ROLES | {"constant": "on", "action": "run"}
        rows = {f"{n}-expression": term for n, term in enumerate(terms)}
        return data | rows | {"term": list(range(len(terms)))} | fields

    def submit_run(self, *terms, **fields):
        """Submit a model with these terms, and return its Run with the job still queued."""
        self.post("models/new/", self.builder_data(*terms, **fields))
        return Run.objects.latest("id")

    def make_run(self, *terms, **fields):
        """Submit a model and run its job, and return the Run."""
        self.submit_run(*terms, **fields)
        self.run_jobs()
        return Run.objects.latest("id")

    def make_roll(self, run, dataset, **fields):
        """Value a dataset's parcels with a run, and return the Roll."""
        self.post("values/", {"run": run.pk, "dataset": dataset.pk} | fields)
        self.run_jobs()
        return Roll.objects.latest("id")


def _collapse_whitespace(response):
    """Collapse a page's white space as a browser does, so that line breaks do not matter."""
    if not response.streaming and response.get("Content-Type", "").startswith("text/html"):
        response.text = " ".join(response.text.split())
    return response


def edit_version_field(page):
    """Return the page's hidden field for detecting edit conflicts, as form data."""
    return {"as_of": re.search(r'name="as_of" value="([^"]+)"', page.text)[1]}

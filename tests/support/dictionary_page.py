"""Use a dataset's page as a browser without JavaScript does: by posting the fields that it has."""

from html.parser import HTMLParser

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile

from models_app.models import Dataset
from tests.support.tables import houses


def described_houses(size=120, seed=0):
    """Return sales with names that say what they hold, but for zq, and three unknown years."""
    names = {"pid": "parcel_id", "sold": "sale_date", "price": "sale_price"}
    names |= {"area": "living_area", "lot": "lot_size", "built": "year_built"}
    frame = houses(size, seed).rename(columns=names)
    frame.loc[:2, "year_built"] = [0, 1196, 0]
    zq = np.random.default_rng(seed).integers(1, 9, size)
    return frame.assign(use_code=np.resize([101, 101, 101, 102, 104, 101, 102], size), zq=zq)


class _FormFields(HTMLParser):
    """Collects what the dictionary's form would post."""

    def __init__(self, page):
        super().__init__()
        self.fields = {}
        self.in_form = False
        self.name = self.textarea = None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attrs = dict(attributes)
        if tag == "form":
            self.in_form = attrs.get("hx-target") == "#dictionary"
        elif not self.in_form:
            return
        elif tag == "input" and (attrs["type"] != "checkbox" or "checked" in attrs):
            self.fields.setdefault(attrs["name"], []).append(attrs.get("value", ""))
        elif tag == "select":
            self.name = attrs["name"]
        elif tag == "option" and ("selected" in attrs or self.name not in self.fields):
            self.fields[self.name] = [attrs["value"]]
        elif tag == "textarea":
            self.textarea = attrs["name"]

    def handle_data(self, data):
        if self.textarea:
            self.fields[self.textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]
            self.textarea = None


class DictionaryPage:
    """A dataset's page, and the latest response that it shows."""

    def __init__(self, office, dataset):
        self.office = office
        self.dataset = dataset
        self.url = dataset.get_absolute_url()
        self.response = office.get(self.url)

    @property
    def fields(self):
        return _FormFields(self.response.content.decode()).fields

    def row(self, name):
        rows = self.response.context["draft"].rows
        return next(row for row in rows if row.definition.name == name)

    def update(self, **fields):
        self.response = self.office.post(self.url + "draft/", self.fields | fields)

    def open(self, name):
        self.update(open=name)

    def edit(self, name, **fields):
        """Open a column, change these fields, and apply them."""
        self.open(name)
        self.update(**{f"column-{key}": value for key, value in fields.items()})

    def upload(self, toml):
        upload = {"toml": SimpleUploadedFile("dictionary.toml", toml)}
        self.response = self.office.post(self.url + "draft/", upload)

    def confirm(self, **fields):
        """Press the button, and return the dataset as it is then stored."""
        self.response = self.office.post(self.url, self.fields | fields)
        return self.stored()

    def stored(self):
        return Dataset.objects.get(pk=self.dataset.pk)

"""A project's property classes, each with its own screening, models, ranges and approach."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.db import models
from django.urls import NoReverseMatch, reverse

from appraisal.approaches import StatedValues
from appraisal.classes import ClassDefinition, class_screen
from appraisal.dictionary import DataDictionary, PropertyKind
from appraisal.ratios import RatioStandard, guess_property_class
from appraisal.roll import RollRules
from appraisal.sales import ClassScreen
from appraisal.serialization import from_data
from models_app.core.models.project import Project

ALL_PARCELS = "All parcels"


class PropertyClass(models.Model):
    """One class of a project, such as its houses. Every project has at least one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="classes")
    position = models.PositiveIntegerField(default=0)  # a parcel is in the first class that fits
    definition_data = models.JSONField(null=True)  # None until someone sets the project's classes
    standard_data = models.JSONField(null=True)  # None until someone sets the ranges
    rules_data = models.JSONField(null=True)  # None to follow the roll's rules
    # Its approach is a run, or else stated values. With neither, nobody has chosen yet.
    run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    stated_data = models.JSONField(null=True)
    land_run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    land_share = models.FloatField(null=True)

    class Meta:
        ordering = ("position", "id")

    def __str__(self) -> str:
        return self.name

    def url(self, route: str, *args: object, query: Mapping[str, Any] | None = None) -> str:
        """Return a route's address within this class. `args` are those after the project's id.

        It is the project's own address if this is the only class, or the route takes no class.
        """
        if not self.is_only_class:
            try:
                return reverse(route, args=[self.project_id, self.pk, *args], query=query)
            except NoReverseMatch:
                pass
        return reverse(route, args=[self.project_id, *args], query=query)

    @cached_property
    def definition(self) -> ClassDefinition:
        if self.definition_data is None:
            return ClassDefinition(name=self.project.property_class.strip() or ALL_PARCELS)
        return from_data(ClassDefinition, self.definition_data)

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def project_classes(self) -> list["PropertyClass"]:
        """All of the project's classes, in order."""
        return project_classes(self.project)

    @property
    def is_only_class(self) -> bool:
        return len(self.project_classes) == 1

    @property
    def modeled_in(self) -> "PropertyClass":
        """The class whose rules and models serve this one: itself, unless it is pooled."""
        partner = self.definition.pooled_with
        return next((other for other in self.project_classes if other.name == partner), self)

    @property
    def pooled_classes(self) -> list["PropertyClass"]:
        """The other classes that share this one's rules and models."""
        classes = self.project_classes
        return [other for other in classes if other.definition.pooled_with == self.name]

    def screen(self, dictionary: DataDictionary) -> ClassScreen | None:
        """Return the screen for its sales and those pooled with them, or None if that is all."""
        definitions = [other.definition for other in self.project_classes]
        return class_screen(definitions, self.name, dictionary)

    @property
    def standard(self) -> RatioStandard:
        """The ranges that its ratio studies must meet, and its legal assessment level."""
        if self.standard_data is not None:
            return from_data(RatioStandard, self.standard_data)
        kind = None if self.definition.kind is PropertyKind.UNKNOWN else self.definition.kind
        return RatioStandard(property_class=guess_property_class(self.name, kind))

    @property
    def rules(self) -> RollRules | None:
        return None if self.rules_data is None else from_data(RollRules, self.rules_data)

    @property
    def stated(self) -> StatedValues | None:
        return None if self.stated_data is None else from_data(StatedValues, self.stated_data)

    @property
    def has_approach(self) -> bool:
        return self.run_id is not None or self.stated_data is not None


def project_classes(project: Project) -> list[PropertyClass]:
    """Return the project's classes in order, with one query. The last takes all other parcels."""
    classes = list(project.classes.all())
    for property_class in classes:
        property_class.project_classes = classes
    return classes


def first_class(project: Project) -> PropertyClass:
    """Return the class that is meant where none is named."""
    return project_classes(project)[0]

from django.db import models
from django.urls import reverse


class Project(models.Model):
    """One revaluation: a property class in a jurisdiction, with a valuation date."""

    name = models.CharField(max_length=120)
    jurisdiction = models.CharField(max_length=120, blank=True)
    property_class = models.CharField(max_length=120, blank=True)
    valuation_date = models.DateField(null=True, blank=True)
    is_sample = models.BooleanField(default=False)
    archived = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("data", args=[self.pk])

"""The template tag that links to a parcel's pages."""

from django import template

from models_app.rolls.models.roll import Roll

register = template.Library()
register.simple_tag(Roll.parcel_url, name="parcel_url")

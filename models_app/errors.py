"""Refusals that only the application makes."""

from appraisal.errors import AppraisalError


class TooManyError(AppraisalError):
    """A limit on a rate was reached. The same request will do later."""

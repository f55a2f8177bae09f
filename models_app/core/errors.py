"""Refusals that only the application makes."""

from appraisal.errors import AppraisalError


class TooManyError(AppraisalError):
    """A limit on a rate was reached. The same request will do later."""

    def __init__(self, message: str, seconds: int = 60) -> None:
        super().__init__(message)
        self.seconds = seconds


class ConflictError(AppraisalError):
    """Someone else changed the same thing first."""

"""Errors that only the application raises."""

from appraisal.errors import AppraisalError


class RateLimitError(AppraisalError):
    """A limit was reached. The same request may succeed after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 60) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class EditConflictError(AppraisalError):
    """Someone else changed the same thing after the user opened the page."""

"""Refusals. Their text is for the appraiser: it names the cause and the next step."""


class AppraisalError(Exception):
    """The input cannot be used as it is."""


class AmbiguousError(AppraisalError):
    """A file can be read in more than one way, and only its owner knows which is right."""

    def __init__(self, message: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(message)
        self.option = option  # the field of ReadOptions that settles it
        self.choices = choices  # each value for that field, with its description

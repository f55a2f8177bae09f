"""The columns that identify, price, date and place a file's rows."""

from dataclasses import dataclass
from typing import Annotated

from appraisal.dictionary.meanings import Meaning
from appraisal.formula.syntax import quote_column
from appraisal.serialization import stored_as

_DEFAULT_MONTH = 7  # a sale with only a year is put in the middle of it
ROLE_FIELDS = {
    "price": Meaning.SALE_PRICE,
    "date": Meaning.SALE_DATE,
    "year": Meaning.SALE_YEAR,
    "month": Meaning.SALE_MONTH,
    "neighborhood": Meaning.NEIGHBORHOOD,
    "latitude": Meaning.LATITUDE,
    "longitude": Meaning.LONGITUDE,
    "prior_value": Meaning.PRIOR_VALUE,
    "validity": Meaning.VALIDITY,
}


@dataclass(frozen=True)
class Roles:
    """The name of the column in each role, or "" if there is none. A dictionary has them all."""

    id: tuple[str, ...] = ()
    price: str = ""
    date: str = ""
    year: str = ""
    month: str = ""
    neighborhood: Annotated[str, stored_as("neighbourhood")] = ""
    latitude: str = ""
    longitude: str = ""
    prior_value: str = ""
    validity: str = ""

    @property
    def id_expressions(self) -> tuple[str, ...]:
        return tuple(map(quote_column, self.id))

    @property
    def date_expression(self) -> str | None:
        if self.date:
            return quote_column(self.date)
        month = quote_column(self.month) if self.month else _DEFAULT_MONTH
        return f"date({quote_column(self.year)}, {month})" if self.year else None

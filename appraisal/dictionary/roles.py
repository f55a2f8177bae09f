"""The columns that identify, price, date and place a file's rows."""

from dataclasses import dataclass
from typing import Annotated

from appraisal.dictionary.meanings import Meaning
from appraisal.formula.syntax import Call, Name, Node, Number, quote_column, unparse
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
    def date_node(self) -> Node | None:
        if self.date:
            return Name(self.date)
        month = Name(self.month) if self.month else Number(_DEFAULT_MONTH, str(_DEFAULT_MONTH))
        return Call("date", (Name(self.year), month)) if self.year else None

    @property
    def date_expression(self) -> str | None:
        return unparse(self.date_node) if self.date_node else None

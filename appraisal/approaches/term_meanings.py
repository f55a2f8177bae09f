"""What the data dictionary says about a specification's terms and price."""

from appraisal.dictionary.definitions import DataDictionary
from appraisal.dictionary.meanings import Meaning
from appraisal.formula.syntax import Call, Name, Node, Number, columns_in
from appraisal.specification import Specification


def underlying_column(node: Node | None) -> str:
    """Return the column that the expression is an increasing function of, or ""."""
    match node:
        case Name(name):
            return name
        case Call("ln" | "sqrt" | "coalesce" | "bands", (first, *_)):
            return underlying_column(first)
        case Call("^", (base, Number(power))) if power > 0:
            return underlying_column(base)
    return ""


def expression_meaning(node: Node | None, dictionary: DataDictionary) -> Meaning:
    """Return the meaning of the underlying column. With none, it is a plain characteristic."""
    name = underlying_column(node)
    return dictionary[name].meaning if name else Meaning.CHARACTERISTIC


def price_columns(spec: Specification) -> list[str]:
    """Return the column that holds the price, or all that its expression reads if none is known."""
    names = columns_in(spec.response.price)
    return [name for name in names if spec.dictionary[name].meaning is Meaning.SALE_PRICE] or names

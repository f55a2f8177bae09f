import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from appraisal.errors import AppraisalError
from appraisal.formula.evaluator import Evaluator
from appraisal.formula.flags import FlagCode, Severity
from appraisal.formula.functions import parse_expression
from appraisal.formula.syntax import parse_syntax, quote_column, unparse
from appraisal.formula.terms import evaluate_term, parse_term
from tests.support.tables import table

NAN = math.nan
TABLE = table(
    "a,Lot Area,style,code,sold,built,air\n"
    "4,100,Ranch,01,2020-03-15,1990,Y\n"
    "0,,split ,5A,2021-12-31,2000,N\n"
    "-2.5,400,,7,2019-01-01,2018,Y\n"
)


def evaluate(term):
    evaluator = Evaluator(TABLE, parse_syntax("sold"), 19_000)  # January 8, 2022
    return evaluate_term(parse_term(term), evaluator)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 ^ 2 / 6 - a", [0, 4, 6.5]),
        ("-2 ^ 2 + 2 ^ -1 + 2 ^ 3 ^ 2", [508.5] * 3),
        ("SQRT([lot area])", [10, NAN, 20]),
        ("round(a) + round(1.005, 2)", [5.01, 1.01, -1.99]),
        ("min(a, 1, 2) + max(a, 1) + abs(a)", [9, 1, 1]),
        ("if(a > 0, ln(a), 0)", [math.log(4), 0, 0]),
        ("coalesce([Lot Area], a, 9)", [100, 0, 400]),
        ("style = 'RANCH'", [1, 0, NAN]),
        ("style not in (\"Split\", 'Cape')", [1, 0, NAN]),
        ("coalesce(style, 'Split') = 'split'", [0, 1, 1]),
        ("code = 1", [1, 0, 0]),
        ("code = '1'", [0, 0, 0]),
        ("a in (0, -2.5)", [0, 1, 1]),
        ("a > 0 and [Lot Area] > 0", [1, 0, 0]),
        ("a = 0 or [Lot Area] > 200", [0, 1, 1]),
        ("not a <> 0 AND air = 'no'", [0, 1, 0]),
        ("isnumber(code) and code > 3", [0, 0, 1]),
        ("isblank(style) + air", [1, 0, 2]),
        ("sold >= '2020-03-15'", [1, 1, 0]),
        ("sold < date(2020, 4)", [1, 0, 1]),
        ("year(sold) * 100 + month(sold)", [202003, 202112, 201901]),
        ("left(style, 2) = 'ra'", [1, 0, NAN]),
        ("right(built, 2) + mid([Lot Area], 1, 1)", [91, NAN, 22]),
        ("left(code, 2) = 1", [1, 0, 0]),
        ("left(code, 1) in ('0', '7')", [1, 0, 1]),
        ("right(code, 9) = '01'", [1, 0, 0]),
        ("isblank(mid(code, 2, 5)) + 2 * isnumber(right(code, 1))", [2, 0, 3]),
        ("age(built)", [30, 21, 1]),
        ("months_ago()", [22, 1, 36]),
    ],
)
def test_an_expression_gives_what_a_spreadsheet_user_expects(text, expected):
    values = evaluate(text)
    np.testing.assert_allclose(values.quantity, expected)
    assert not [flag for flag in values.flags if flag.severity is Severity.ERROR]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 5 or 6", r"column in \(5, 6\)"),
        ("a +", "ends too soon"),
        ("ln(a", r"a \( is not closed"),
        ("Lot Area", "goes in square brackets"),
        ("[Lot Area", r"the \[ at character 1 is not closed"),
        ("a > $5", r'"\$" at character 5'),
        ("log(a)", 'Did you mean "ln"'),
        ("ln(a, 2)", r"should read like ln\(number\)"),
        ("2 * category(style)", "must be a whole term"),
        ("left(code, a)", r"should read like left\(column, 3\)"),
        ("mid(code, 0, 1)", r"should read like mid\(column, 4, 2\)"),
        ("right(a + 1, 1)", "should read like right"),
        ("left(sold, 4)", r"part of a date. Use year\(\)"),
        ("rate(a)", r"should read like rate\(column, by=category\)"),
        ("[Lot Aera]", 'Did you mean "Lot Area"'),
        ("sold", r"Use months_ago\(\)"),
        ("'a' * 2", "is text where a number is needed"),
        ("sold > '01/02/2020'", "Write one like"),
        ("__import__('os')", "no function"),
        ("a.real", "is not expected"),
        ("-" * 200 + "a", "nests more than 100"),
        ("a" * 10_001, "longer than 10,000"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(text, message):
    with pytest.raises(AppraisalError, match=message):
        evaluate(text)


def test_a_fill_does_not_hide_a_mistyped_cell():
    flag = evaluate("coalesce(code, 0)").flags[0]
    assert (flag.severity, flag.code) == (Severity.ERROR, FlagCode.WRONG_TYPE)
    assert flag.row_messages().to_pylist() == ['"5A" in code is not a number']


@given(st.text(min_size=1).filter(lambda name: name == name.strip() and "\0" not in name))
def test_any_column_name_can_be_written(name):
    assert parse_syntax(quote_column(name)).name == name


def compound_expressions(parts):
    operators = st.sampled_from(["+", "-", "*", "/", "^", "=", "<", "<>", "and", "or"])
    functions = st.sampled_from(["-", "not ", "ln", "age", "year", "round", "isblank"])
    return (
        st.builds("({}) {} ({})".format, parts, operators, parts)
        | st.builds("{}({})".format, functions, parts)
        | st.builds("if({}, {}, {})".format, parts, parts, parts)
        | st.builds("coalesce({}, {})".format, parts, parts)
        | st.builds("({}) in (({}), 1)".format, parts, parts)
    )


LEAVES = [
    "a",
    "[Lot Area]",
    "style",
    "code",
    "sold",
    "air",
    "0",
    "2.5",
    "'Ranch'",
    "'2020-01-31'",
    "mid(code, 2, 1)",
]
EXPRESSIONS = st.recursive(st.sampled_from(LEAVES), compound_expressions, max_leaves=6)


@given(EXPRESSIONS)
def test_unparsing_and_parsing_again_gives_the_same_tree(text):
    assert parse_syntax(unparse(parse_syntax(text))) == parse_syntax(text)


@given(EXPRESSIONS, st.sampled_from(["{}", "category({})"]))
def test_a_row_without_a_result_always_has_a_reason(text, wrapper):
    try:
        parse_expression(text)
        values = evaluate(wrapper.format(text))
    except AppraisalError:
        return
    missing = np.isnan(values.quantity) | (values.levels.codes < 0 if values.levels else False)
    explained = {
        row for flag in values.flags if flag.severity is not Severity.WARNING for row in flag.rows
    }
    assert set(np.flatnonzero(missing)) <= explained

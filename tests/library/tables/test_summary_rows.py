"""Totals, subtotals and statistics are set aside, and a real sale never is."""

import random

import pytest

from appraisal.tables.options import ReadOptions
from appraisal.tables.readers.chunks import read_in_chunks
from appraisal.tables.readers.files import read_table
from appraisal.tables.readers.fixed_width import first_lines, guess_layout
from tests.support.real_data import real_data_path
from tests.support.tables import table

HEADER = "pid,nbhd,sold,price,area"
SALES = [
    "A-101,North,2024-01-05,100000,1200",
    "A-102,North,2024-02-11,210000,1650",
    "A-103,North,2024-03-17,185000,1400",
    "B-201,South,2024-04-02,320000,2100",
    "B-202,South,2024-05-23,275000,1900",
    "B-203,South,2024-06-30,405000,2600",
]


def rows_set_aside(*lines):
    return [row.row for row in table("\n".join(lines)).set_aside]


@pytest.mark.parametrize(
    "line",
    [
        "Median,,,242500,",
        "Average,,,249167,1808",
        "Count,6,6,6,6",
        "Min,,2024-01-05,100000,1200",
        "MAX:,,2024-06-30,405000,2600",
        "Std. Dev.,,,107000,",
        "Median sale price,,,242500,",
        "Record Count: 6,,,1495000,",
        "6 sales,,,1495000,",
        "Total for 2024,,,1495000,",
        "Ward 3 Average,,,249167,",
        ",Median,,242500,1775",
        ",South Average,,333333,",
        ",,Mean,249167,1808",
        "Median,242500",
    ],
)
def test_a_row_of_statistics_is_set_aside_and_named(line):
    result = table("\n".join([HEADER, *SALES, line]))
    assert len(result) == 6
    assert [(row.row, row.broken) for row in result.set_aside] == [(8, False)]
    assert result.remarks()[0].startswith("Row 8 is set aside: it is a ")


@pytest.mark.parametrize(
    ("north", "south"),
    [
        (",,,495000,", ",,,1000000,"),
        (",,,495000,4250", ",,,1000000,6600"),
        (",North,,495000,1417", ",South,,1000000,2200"),
        ("North,,,495000,3", "South,,,1000000,3"),
        (',,,"$495,000",', ',,,"$1,000,000",'),
    ],
)
def test_unlabeled_subtotals_and_their_grand_total_are_set_aside(north, south):
    lines = [HEADER, *SALES[:3], north, *SALES[3:], south, ",,,1495000,"]
    assert rows_set_aside(*lines) == [5, 9, 10]


def test_the_subtotal_of_a_group_of_one_is_set_aside_among_others():
    assert rows_set_aside(HEADER, SALES[0], ",,,100000,", *SALES[1:3], ",,,395000,") == [3, 6]


def test_a_last_row_that_counts_the_numeric_ids_is_set_aside():
    sales = [f"{1000 + n},2024-01-1{n},{n + 1}00000" for n in range(6)]
    assert rows_set_aside("pid,sold,price", *sales, "6,,2100000") == [8]


def test_statistics_that_end_a_file_without_ids_are_set_aside():
    lines = ["nbhd,price,value", "East,100,90", "West,200,210", "East,300,280"]
    assert rows_set_aside(*lines, "Average,200,193", "Median,200,210") == [5, 6]


@pytest.mark.parametrize(
    "line",
    [
        "A-109,North,2024-02-20,310000,2850",
        "A-109,,,310000,",
        ",North,2024-02-20,310000,",
        ",North,,310000,1730",
        ",East,,310000,",
        ",,,123456,",
        ",,,210000,",
        "A-109,Median,2024-02-20,155000,",
        ",Average,2024-02-20,155000,1425",
    ],
)
@pytest.mark.parametrize("after", [0, 4])
def test_a_sale_that_resembles_a_summary_is_kept(line, after):
    assert rows_set_aside(HEADER, *SALES[:2], line, *SALES[2 : 2 + after]) == []


def test_a_sale_is_kept_though_its_numeric_id_adds_up_as_well():
    lines = ["pid,sold,price", "1,2024-01-05,100000", "2,2024-01-06,200000", "3,,300000"]
    assert rows_set_aside(*lines) == []


@pytest.mark.parametrize("address", ["Median Street", "12 Median St", "Count Basie Way", "Max Rd"])
def test_a_parcel_on_median_street_is_kept(address):
    lines = ["address,price,area", "4 Elm St,100000,900", "9 Oak St,250000,1500"]
    assert rows_set_aside(*lines, f"{address},175000,", "7 Ash St,90000,800") == []


def test_an_owner_named_max_is_kept():
    lines = ["owner,pid,price", "Lee,1001,100000", "Max,1002,250000", "Ortiz,1003,90000"]
    assert rows_set_aside(*lines) == []


def test_a_parcel_of_average_grade_without_an_id_is_kept():
    lines = ["pid,grade,area,lot", "A1,Good,900,5000", "A2,Average,1500,7000", ",Average,1200,"]
    assert rows_set_aside(*lines, "A4,Fair,800,4000") == []


def report(seed):
    """Return a grouped report's text, and the row numbers of its summaries."""
    generator = random.Random(seed)
    lines, summaries, total = [HEADER], [], 0
    for group, size in enumerate([generator.choice([2, 3, 40, 1500]) for _ in range(6)] + [200]):
        prices = [generator.randrange(50, 900) * 1000 for _ in range(size)]
        for price in prices:
            area = generator.randrange(700, 3500)
            lines.append(f"P{len(lines)},{'ABCDEFG'[group]},2024-03-1{price % 7},{price},{area}")
        total += sum(prices)
        lines += [f",,,{sum(prices)},", f"Median,,,{sorted(prices)[size // 2]},"]
        summaries += [len(lines) - 1, len(lines)]
    return "\n".join([*lines, f",,,{total},"]), [*summaries, len(lines) + 1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [3_000, 50_000, 2**20])
def test_a_report_has_the_same_summaries_however_it_is_cut_into_chunks(seed, size, tmp_path):
    text, summaries = report(seed)
    (tmp_path / "a.csv").write_text(text)
    chunks = read_in_chunks(tmp_path / "a.csv", ReadOptions(), size)
    assert [row.row for chunk in chunks for row in chunk.set_aside] == summaries


def test_a_printed_reports_titles_and_totals_are_set_aside():
    records = [f"{n:<8}{n} Elm St      {n}0,000      {n}1,000" for n in range(11, 19)]
    titles = ["SALES REPORT", "PARCEL  ADDRESS          PRICE        VALUE"]
    lines = [*titles, *records, "Count: 8             1,160,000    1,168,000", "1/2/2024   Page 1"]
    result = table("\n".join(lines), layout=guess_layout(records))
    assert result.row_numbers.tolist() == list(range(3, 11))
    assert [row.row for row in result.set_aside] == [1, 2, 11, 12]


def test_the_suggested_layout_gives_the_real_reports_own_count_and_total():
    content = real_data_path("messy/lyme_old_to_new_fixed_width.txt").read_bytes()
    result = read_table(content, ReadOptions(layout=guess_layout(first_lines(content))))
    assert (len(result), result.column("Column 8").numbers().sum()) == (1063, 449_615_300)

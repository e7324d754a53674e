import datetime
import gzip
import io
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_support import load_text, rows_of

from gradproof.errors import InputError
from gradproof.tables import FileOptions, load, read_cells
from gradproof.tables.numerals import Style

CLEAN = "km,price\n1200,9.5\n45000,7.25\n800,-3\n98000,4\n"
ROWS = [[1200, 9.5], [45000, 7.25], [800, -3], [98000, 4]]
BODY = CLEAN.partition("\n")[2]
NAMED = "car,km,price\nA,1200,9.5\nB,45000,7.25\nC,800,-3\nD,98000,4\n"

SAME_AS_CLEAN = {
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n\n" + CLEAN.replace("800,", "  \n,\n800,") + ",\n\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": "km,price\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": "km,price,\n" + BODY,
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "decimal comma and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal comma and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal comma": 'km,price\n1200,"9,5"\n45000,"7,25"\n800,-3\n98000,4\n',
    "thousands commas": 'km,price\n"1,200",9.5\n"45,000",7.25\n800,-3\n"98,000",4\n',
    "thousands points": "km;price\n1.200;9,5\n45.000;7,25\n800;-3\n98.000;4\n",
    "thousands spaces": "km;price\n1 200;9,5\n45\u202f000;7,25\n800;-3\n98\u00a0000;4\n",
    "thousands apostrophes": "km;price\n1'200;9.5\n45’000;7.25\n800;-3\n98'000;4\n",
    "money": "km,price\n1200,$9.50\n45000,$7.25\n800,($3.00)\n98000,4\n",
    "units": "km,price\n1200 km,9.5 €\n45000 km,7.25 €\n800 km,−3 €\n98000 km,4 €\n",
    "trailing minus": CLEAN.replace("-3", "3-"),
    "aligned": "   km    price\n 1200     9.5\n45000     7.25 \n  800\t-3\n98000     4\n",
    "aligned with tabs": "km\tprice\n1200\t\t9.5\n45000\t7.25\n800\t\t-3\n98000\t4\n",
    "numpy": "# km price\n" + BODY.replace(",", " "),
    "numpy with commas": "# km,price\n" + BODY,
    "matlab": "% km price\n" + BODY.replace(",", " "),
    "types": "km,price\nint,float\n" + BODY,
    "a query's count": CLEAN + "(4 rows)\n",
    "settings below": CLEAN + "\n##### Settings\n[Lamp]\nKind,D2\nHours,310\n",
    "kroner": "km,price\n1200,kr 9.50\n45000,kr 7.25\n800,kr -3\n98000,kr 4\n",
    "markdown": "| km | price |\n|---|--:|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.split()),
    "title": "Used cars, sold in 2024\n\n" + CLEAN,
    "padded title": "Used cars,\n,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nRows,4\n" + CLEAN,
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "group names": "Use,Money\n" + CLEAN,
    "units row": "km,price\n[km],EUR\n" + BODY,
    "a logger's units and methods": "km,price\nDeg C,Deg C\nAvg,Smp\n" + BODY,
    "electrical units": "km,price\nmA,V\n" + BODY,
    "comments": "# made by hand\n" + CLEAN.replace("800,", "# checked, twice\n800,"),
    "footer": CLEAN + "\nSource: our own books\n",
    "repeated header": CLEAN.replace("800,", "km,price\n800,"),
    "row numbers": ",km,price\n0,1200,9.5\n1,45000,7.25\n2,800,-3\n3,98000,4\n",
    "shuffled row numbers": ",km,price\n7,1200,9.5\n2,45000,7.25\n9,800,-3\n0,98000,4\n",
    "r row names": '"km" "price"\n"1" 1200 9.5\n"2" 45000 7.25\n"3" 800 -3\n"4" 98000 4\n',
    "labelled total": NAMED + "Total,145000,17.75\n",
    "total in a numeric column": CLEAN + "Total,17.75\n",
    "total in another language": NAMED + "Yhteensä,145000,17.75\n",
    "rounded total": NAMED + "Total,145040,17.76\n",
    "total beside a ratio": NAMED + "Total,145000,0.12\n",
    "an average on top": NAMED.replace("A,", "Average,36250,4.44\nA,"),
    "a grade called Average": NAMED.replace("A,", "Average,"),
    "sums beside the table": "km,price,,\n1200,9.5,slope,0.5\n45000,7.25,,\n800,-3,,\n98000,4,,\n",
    "a small table beside it": "km,price,,figure,value\n1200,9.5,,slope,0.5\n45000,7.25,,n,4\n"
    "800,-3,,,\n98000,4,,,\n",
    "r with commas": '"km","price"\n"1",1200,9.5\n"2",45000,7.25\n"3",800,-3\n"4",98000,4\n',
    "a label left out": NAMED.replace("C,", ","),
    "two levels of row numbers": ",,km,price\n0,5,1200,9.5\n1,2,45000,7.25\n2,9,800,-3\n"
    "3,0,98000,4\n",
    "a footer with a comma": CLEAN + "\nNote: four cars were sold, two of them red\n",
    "invisible marks": CLEAN.replace("800,", "\u200e800\u200b,"),
    "total on top": NAMED.replace("A,", "Total,145000,17.75\nA,"),
    "subtotals": NAMED.replace("C,", "North total,46200,16.75\nC,")
    + "South total,98800,1\nGrand total,145000,17.75\n",
    "statistics": NAMED + "Sum,145000,17.75\nAverage,36250,4.44\nMax,98000,9.5\n",
    "a firm called Total": NAMED.replace("B,", "Total,"),
    "a film called Total Recall": NAMED.replace("D,", "Total Recall,"),
    "a man called Max": NAMED.replace("D,", "Max,"),
    "an average rating": NAMED.replace("D,", "average,").replace("B,", "average,"),
    "ordinals": "class,km,price\n3rd,1200,9.5\n3rd,45000,7.25\n1st,800,-3\n2nd,98000,4\n",
    "ruled lines": "km price\n--- -----\n" + BODY.replace(",", " ") + "--- -----\n",
    "quoted line end": NAMED.replace("B,", '"two\nlines, too",'),
    "inch mark": NAMED.replace("B,", '5" pipe,'),
    "remarks left off": "km,price,note\n1200,9.5\n45000,7.25,sold\n800,-3\n98000,4\n",
    "aligned closely": "Cars\ncar name    km price\n Audi A4  1200   9.5\n     Kia 45000  7.25\n"
    "           800    -3\n     BMW 98000     4\n",
    "aligned text": "car name    km  price\nAudi A4   1200    9.5\nKia      45000   7.25\n"
    "Fiat 500 L  800     -3\nBMW      98000      4\n",
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_saved_gives_the_clean_rows(tmp_path, text):
    dataset = load_text(tmp_path, text)
    assert (dataset.inputs, dataset.target) == (("km",), "price")
    assert rows_of(dataset) == ROWS
    assert dataset.rows_skipped == 0


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "sep=,\n" + BODY,
        "Used cars\n" + BODY,
        "# Made: today\n# By: hand\n" + BODY,
        "# two columns, no names\n\n" + BODY.replace(",", " ") + "\n",
    ],
)
def test_columns_are_numbered_when_there_is_no_header(tmp_path, text):
    dataset = load_text(tmp_path, text)
    assert dataset.inputs == ("x1",)
    assert rows_of(dataset) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [[1, 1], [2, 2], [3, 3]],
        [[2**k, 3 * 2**k] for k in range(14)],
        [[0, 1], [1, 3]],
        [[dose, 2.5 * dose] for dose in (100, 200, 300, 600)],
        [[dose, 2.5 * dose] for dose in (600, 300, 200, 100)],
        [[0, 1], [0.1, 1.105], [0.2, 1.221], [0.3, 1.35]],
    ],
)
def test_rows_that_only_resemble_totals_or_headers_are_data(tmp_path, rows):
    assert rows_of(load_text(tmp_path, "".join(f"{x},{y}\n" for x, y in rows))) == rows


def test_a_common_label_marks_totals_only_if_most_of_its_rows_add_up(tmp_path):
    rows = np.random.default_rng(1).integers(1, 4, size=(300, 2))
    firms = "".join(
        f"{'Esso' if i % 3 != 1 else 'Total'},{x},{y}\n" for i, (x, y) in enumerate(rows)
    )
    assert rows_of(load_text(tmp_path, "firm,x,y\n" + firms)) == rows.tolist()
    groups = "".join(
        f"Total,{a + c},{b + d}\nmen,{a},{b}\nwomen,{c},{d}\n" for a, b, c, d in rows.reshape(-1, 4)
    )
    assert rows_of(load_text(tmp_path, "sex,x,y\n" + groups)) == rows.tolist()


def test_a_last_row_called_average_is_data_unless_it_is_one(tmp_path):
    dataset = load_text(tmp_path, "grade,x,y\nGood,1,3\nPoor,2,4\nGood,3,2\nAverage,5,5\n")
    assert rows_of(dataset) == [[1, 3], [2, 4], [3, 2], [5, 5]]
    assert "Kept 1 row" in dataset.notes[-1]


def test_years_head_amounts_that_look_like_years(tmp_path):
    dataset = load_text(tmp_path, "land,2019,2020\nA,1900,2300\nB,3000,2100\nC,2000,800\n")
    assert (dataset.target, rows_of(dataset)) == ("2020", [[1900, 2300], [3000, 2100], [2000, 800]])


def test_a_name_merged_over_two_rows_is_kept(tmp_path):
    dataset = load_text(tmp_path, "Engine,,Price\nsize,power,\n1,3,5\n3,2,7\n")
    assert (dataset.inputs, dataset.target) == (("size", "power"), "Price")


def test_a_dash_beside_a_currency_is_zero(tmp_path):
    assert rows_of(load_text(tmp_path, "x,y\n $ -   ,1\n $ 2.50 ,3\n")) == [[0, 1], [2.5, 3]]


def test_totals_can_be_kept(tmp_path):
    dataset = load_text(tmp_path, NAMED + "Total,5,6\n", options={"keep_totals": True})
    assert rows_of(dataset) == [*ROWS, [5, 6]]


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("land,2019,2020\nA,1.5,2\nB,3,4\n", ("2019",)),
        ("0,1\n1.5,2.0\n3.0,4.0\n", ("0",)),
        (",0,1\n0,1.5,2\n1,3,4\n", ("0",)),
        ("# of rooms,y\n1.5,2\n3,4\n", ("# of rooms",)),
        ("Survey\n<18,>65\n1.5,2\n3,4\n", ("<18",)),
        ("Na,K\n1.5,2\n3,4\n", ("Na",)),
        ("5yr,10yr\n1.5,2\n3,4\n", ("5yr",)),
        ("weight, kg;height, cm\n1,5;2\n3;4\n", ("weight, kg",)),
    ],
)
def test_headers_that_resemble_data(tmp_path, text, inputs):
    dataset = load_text(tmp_path, text)
    assert (dataset.inputs, rows_of(dataset)) == (inputs, [[1.5, 2], [3, 4]])


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "?", "NaN", "null", "-", "#N/A", " . "])
@pytest.mark.parametrize("header", ["km,price\n", ""])
def test_missing_values_are_skipped_and_counted(tmp_path, cell, header):
    dataset = load_text(tmp_path, f"{header}{cell},5\n{BODY}7,{cell}\n")
    assert (rows_of(dataset), dataset.rows_skipped) == (ROWS, 2)


def test_a_blank_in_aligned_text_is_a_missing_value(tmp_path):
    dataset = load_text(tmp_path, " a   b   y\n 1  20   3\n 2       5\n10   4   6\n")
    assert (rows_of(dataset), dataset.rows_skipped) == ([[1, 20, 3], [10, 4, 6]], 1)
    assert "in 'b' (line 3)" in dataset.notes[-1]


def test_names_that_were_asked_for_mark_the_header(tmp_path):
    text = "Range,1,9\n" + NAMED.replace("A,", "make,kilometres,thousand euros\nA,")
    assert rows_of(load_text(tmp_path, text, "price")) == ROWS


def test_a_gap_in_an_unused_column_costs_no_row(tmp_path):
    dataset = load_text(tmp_path, "a,b,y\n1,?,2\n2,oops,4\n3,5,7\n4,6,8\n", features="a")
    assert rows_of(dataset) == [[1, 2], [2, 4], [3, 7], [4, 8]]
    assert list(dataset.left_out) == ["b"]


@pytest.mark.parametrize(
    "cell", ["12O", "about 5", "#DIV/0!", "5k", "<0.1", "10²", "1_000", "1.2.3", "1e999", "5%"]
)
@pytest.mark.parametrize("line", [2, 4, 6])
def test_an_odd_cell_is_named_by_line_and_text(tmp_path, cell, line):
    lines = CLEAN.splitlines()
    lines.insert(line - 1, f"{cell},5")
    with pytest.raises(InputError) as raised:
        load_text(tmp_path, "\n".join(lines))
    assert f"'km' holds {cell!r} at line {line}" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("km,price\n", "no rows"),
        ("km,price\n?,1\n2,?\n", "no rows.*Skipped 2"),
        ("x y\n10 200\n1 3\n100\n", "line 4 has 1 cell"),
        ("oops,5\n" + BODY, "'oops' at line 1"),
        (CLEAN + "1,200,5\n", "line 6 has 3 cells"),
        (CLEAN + "1200\n", "line 6 has 1 cell"),
        (NAMED + "E,1200", "line 6 has 2 cells"),
        ("x,y,note\n1,2,\n3,4,a\n1,200,5,\n5,6,b\n", "line 4 has 4 cells"),
        (NAMED.replace("B,", '"B,'), "line 3.*quote"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "2 names.*4 cells"),
        ("x,y\n1,3,000\n2,4,500\n3,2,250\n", "2 names.*3 cells"),
        ("city,x,y\nRome,7,2,873\nOslo,5,1,064\n", "3 names.*4 cells"),
        (NAMED.replace("A,1200,9.5", "A,n.d.,n.d."), "'km' holds 'n.d.' at line 2"),
        (CLEAN.replace("1200,9.5", "<1,<2"), "'km' holds '<1' at line 2"),
        (CLEAN.replace("1200,9.5", "#DIV/0!,#DIV/0!"), "'km' holds '#DIV/0!' at line 2"),
        ("x,y\n'1,2\n'3,4\n", "no numeric column.*'x' holds text.*line 2"),
        ("engine size price\n1 2\n3 4\n", "3 names.*2 cells"),
        ('x,y\n1.5,1\n2.5,2\n"3,5",3\n', "'3,5' at line 4.*decimal point"),
        ("x;y\n1.200;5\n45.000;6\n", "ambiguous.*line 2.*--decimal"),
        ("x;y\n1,200;5\n45,000;6\n", "ambiguous.*--decimal"),
        ("x\ty\n980\t5\n45.000\t6\n", "ambiguous.*line 3"),
        ("x,y\n2 kg,1\n3 kg,2\n500 g,3\n", "'500 g' at line 4"),
        ("x,y\n1,2\ninf,3\n4,5\n", "infinity at line 3"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_text(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("x;y\n1.200;5\n45.000;6\n", {"decimal": ","}, [[1200, 5], [45000, 6]]),
        ("x;y\n1.200;5\n45.000;6\n", {"decimal": "."}, [[1.2, 5], [45, 6]]),
        ("x:y\n1:2\n3:4\n", {"separator": ":"}, [[1, 2], [3, 4]]),
        ("10,20\n1,2\n3,4\n", {"header": 1}, [[1, 2], [3, 4]]),
        ("7,8,9\nx,y\n1,2\n3,4\n", {"header": 2}, [[1, 2], [3, 4]]),
        ("2019,2020\n1,2\n", {"header": 0}, [[2019, 2020], [1, 2]]),
    ],
)
def test_options_settle_what_is_open(tmp_path, text, options, rows):
    assert rows_of(load_text(tmp_path, text, options=options)) == rows


@pytest.mark.parametrize(
    "options",
    [{"decimal": ";"}, {"separator": "ab"}, {"header": -1}, {"encoding": "hex"}, {"sep": ","}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        FileOptions.of(options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    path = tmp_path / "data.csv"
    path.write_bytes(CLEAN.replace("km", "größe").encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    assert load(path, options=FileOptions(encoding=encoding)).inputs == ("größe",)


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Cannot read"):
        load(tmp_path)


def test_names_match_whatever_their_case_or_padding(tmp_path):
    text = " KM ,Price \n" + BODY
    assert load_text(tmp_path, text, "price", features=["km"]).inputs == ("KM",)
    dataset = load_text(tmp_path, text, model="price = a + b*km")
    assert (dataset.model.params, rows_of(dataset)) == (("a", "b"), ROWS)
    with pytest.raises(InputError, match=r"no column 'prize'. Did you mean 'Price'"):
        load_text(tmp_path, text, "prize")


def test_a_repeated_name_answers_for_neither_column(tmp_path):
    text = "x,x,y\n1,2,3\n4,5,7\n"
    assert load_text(tmp_path, text).inputs == ("x_1", "x_2")
    with pytest.raises(InputError, match="'x_1', 'x_2'"):
        load_text(tmp_path, text, features="x")


def test_features_given_as_text_may_hold_commas(tmp_path):
    dataset = load_text(tmp_path, '"mass, kg",b,c,y\n1,2,3,4\n', features="c, mass, kg")
    assert dataset.inputs == ("c", "mass, kg")


def test_text_becomes_indicators_only_when_asked_for(tmp_path):
    text = "fuel,x,y\npetrol,1,5\ndiesel,2,6\n gas ,3,7\n,4,8\nsteam,?,9\nTotal,10,35\n"
    assert "text" in load_text(tmp_path, text).left_out["fuel"]
    dataset = load_text(tmp_path, text, features="fuel,x")
    assert dataset.inputs == ("fuel[gas]", "fuel[petrol]", "x")
    assert rows_of(dataset) == [[0, 1, 1, 5], [0, 0, 2, 6], [1, 0, 3, 7]]
    assert len(load_text(tmp_path, text, features="fuel,x", intercept=False).inputs) == 4
    with pytest.raises(InputError, match="text, such as 'petrol' at line 2"):
        load_text(tmp_path, text, "fuel")


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2024-02-13"),
        ("01/02/2024", "13/02/2024"),
        ("2/1/24", "2/13/24"),
        ("01.02.2024", "13.02.2024"),
        ("2024/2/1", "2024/2/13"),
        ("1 Feb 2024", "13-Feb-24"),
        ('"February 1st, 2024"', '"Feb 13, 2024"'),
        ("2024-02-01T02:00:00+02:00", "2024-02-13 12:00 AM"),
    ],
)
def test_dates_become_days_only_when_asked_for(tmp_path, dates):
    text = "day,x,y\n{},1,5\n{},2,6\n".format(*dates)
    assert "dates" in load_text(tmp_path, text).left_out["day"]
    first = (datetime.date(2024, 2, 1) - datetime.date(1970, 1, 1)).days
    assert rows_of(load_text(tmp_path, text, features="day")) == [[first, 5], [first + 12, 6]]


def test_an_open_date_order_must_be_given(tmp_path):
    text = "day,y\n01/02/1970,5\n01/03/1970,6\n"
    with pytest.raises(InputError, match=r"'01/02/1970' at line 2.*--date-order"):
        load_text(tmp_path, text, features="day")
    for order, rows in (("dmy", [[31, 5], [59, 6]]), ("mdy", [[1, 5], [2, 6]])):
        dataset = load_text(tmp_path, text, features="day", options={"date_order": order})
        assert rows_of(dataset) == rows


def test_exact_takes_decimals_as_typed(tmp_path):
    text = "x;y;w\n0,1;1.000,3;1\n?;2;1\n1e-3;7;0,7\n5;5;0\n"
    whole = load_text(tmp_path, text, "y", sample_weight="w", exact=True).rows.whole
    assert whole.columns[0].tolist() == [Fraction(1, 10), Fraction(1, 1000)]
    assert whole.target.tolist() == [Fraction(10003, 10), 7]
    assert whole.weight.tolist() == [1, Fraction(7, 10)]


@given(st.integers(-(10**25), 10**25), st.integers(0, 20), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_are_read_exactly(digits, places, marks):
    whole, part = divmod(abs(digits), 10**places)
    cell = f"{'-' * (digits < 0)}{whole:,}".replace(",", marks[0])
    cell += f"{marks[1]}{part:0{places}}" if places else ""
    assert Fraction(Style(marks[1]).literal(cell)) == Fraction(digits, 10**places)


@given(st.text('0123456789,.;\t \n"ab#-%e', max_size=60))
def test_any_text_gives_rows_or_an_input_error(text):
    try:
        rows = rows_of(load(io.StringIO(text)))
    except InputError:
        return
    assert np.isfinite(rows).all()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return io.BytesIO(saved.getvalue())


def test_a_workbook_is_read_from_the_sheet_with_the_table():
    table = [[], [None, "Used cars"], [None, "km", "price"], *([None, *row] for row in ROWS)]
    sheets = {"About": [["Read me"]], "Cars": [*table, [None, "Total", 17.75]]}
    dataset = load(workbook(**sheets))
    assert (dataset.inputs, rows_of(dataset)) == (("km",), ROWS)
    other = workbook(**sheets, Other=[["x", "y"], [1.234, 1 / 3], ["2,5", 4], ["3,5", 5]])
    with pytest.raises(InputError, match=r"'1.2340' at row 2"):
        load(other, options=FileOptions(sheet="other"))
    with pytest.raises(InputError, match=r"no sheet 9.*'Cars'"):
        load(workbook(**sheets), options=FileOptions(sheet=9))


def test_workbook_cells_keep_their_values():
    rows = [["day", "x", "y"], [datetime.datetime(1970, 1, 3, 6), 1.234, 0.1234567890123456]]
    assert rows_of(load(workbook(a=rows), features="day,x")) == [[2.25, 1.234, 0.1234567890123456]]
    with pytest.raises(InputError, match="'#REF!' at row 3"):
        load(workbook(a=[["x", "y"], [1, 2], ["#REF!", 3], [4, 5]]))


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_older_and_open_workbooks_are_read(suffix):
    """Each holds a title, then the clean rows dated 2 to 5 January 1970, then a row of totals."""
    path = Path(__file__).parents[2] / "fixtures" / f"cars.{suffix}"
    assert rows_of(load(path)) == rows_of(load(io.BytesIO(path.read_bytes()))) == ROWS
    assert [row[0] for row in rows_of(load(path, features="day"))] == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["text", "workbook", "parquet"])
def test_standard_input_takes_any_format(monkeypatch, kind):
    stream = io.BytesIO(CLEAN.encode())
    if kind == "workbook":
        stream = workbook(a=[["km", "price"], *ROWS])
    if kind == "parquet":
        stream = io.BytesIO()
        pl.read_csv(CLEAN.encode()).write_parquet(stream)
        stream.seek(0)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert rows_of(load("-")) == ROWS


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"PAR1\x15"])
def test_a_damaged_file_is_refused(start):
    with pytest.raises(InputError, match="Cannot read"):
        load(io.BytesIO(start + b"and then nothing of the kind"))


def test_a_compressed_file_is_read(tmp_path):
    path = tmp_path / "data.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert rows_of(load(path)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        'who,claim\nA,"max(a, b) | ""c"""\n\nB,NA\n',
        'Answers\nwho; Claim \nA;max(a, b) | "c"\nB;NA\n',
        'claim\nmax(a, b) | "c"\nNA',
    ],
)
def test_cells_are_text_as_typed(text):
    cells = read_cells(io.StringIO(text))
    assert [row[cells.index("claim")] for row in cells.rows] == ['max(a, b) | "c"', "NA"]


def test_cells_need_their_column():
    with pytest.raises(InputError, match="no column named 'claim'"):
        read_cells(io.StringIO("who,answer\nA,b\n"))


def test_a_row_with_too_many_cells_is_kept_and_flagged():
    cells = read_cells(io.StringIO("claim,who\nf(a,b),A\ng,B\n"))
    assert cells.rows == [("f(a,b)", "A"), ("g", "B")]
    assert list(cells.faults) == [2]


def test_levels_that_differ_in_case_are_one(tmp_path):
    text = "fuel,y\nDIESEL,1\ndiesel,2\ndiesel,3\nGas,4\n"
    dataset = load_text(tmp_path, text, features="fuel", intercept=False)
    assert dataset.inputs == ("fuel[diesel]", "fuel[Gas]")
    assert [row[0] for row in rows_of(dataset)] == [1, 1, 1, 0]
    assert "as one level" in dataset.notes[-1]
    assert len(load_text(tmp_path, "g,y\nAA,1\nAa,2\naa,3\n", features="g").inputs) == 2
    with pytest.raises(InputError, match="differ only in case"):
        load_text(tmp_path, "unit,y\nmW,1\nMW,2\n", features="unit")


@pytest.mark.parametrize(
    "cells",
    [
        ("900K", "1.2M", "850K", "2M"),
        ("$9K", "$1.2M", "$8K", "$2B"),
        ("3.2(1)", "4.1(2)", "5*", "2×10^3"),
    ],
)
def test_amounts_in_the_last_column_do_not_move_the_target(tmp_path, cells):
    text = "a,b,sales\n1,5,{}\n2,3,{}\n4,4,{}\n3,9,{}\n".format(*cells)
    with pytest.raises(InputError, match=r"'sales'.*--target b"):
        load_text(tmp_path, text)
    assert load_text(tmp_path, text, "b").inputs == ("a",)


@pytest.mark.parametrize("date", ["24-01-1{}", "24/01/1{}", "24.01.1{}", "24-Jan-1{}"])
def test_a_short_year_that_may_come_first_needs_its_order(tmp_path, date):
    text = "day,y\n" + "".join(f"{date.format(day)},{day}\n" for day in range(3, 7))
    with pytest.raises(InputError, match="--date-order ymd"):
        load_text(tmp_path, text, features="day")
    dataset = load_text(tmp_path, text, features="day", options={"date_order": "ymd"})
    assert [row[0] for row in rows_of(dataset)] == [19735, 19736, 19737, 19738]


def test_short_years_stay_in_one_run(tmp_path):
    text = "born,y\n15/03/55,1\n15/03/65,2\n15/03/85,3\n"
    days = [row[0] for row in rows_of(load_text(tmp_path, text, features="born"))]
    assert days == [
        (datetime.date(y, 3, 15) - datetime.date(1970, 1, 1)).days for y in (1955, 1965, 1985)
    ]
    with pytest.raises(InputError, match="four digits"):
        load_text(tmp_path, text + "15/03/35,4\n", features="born")


@pytest.mark.parametrize("name", ["rownames", "ID", "patient_id", "PassengerId", "S.No", "index"])
def test_a_first_column_that_counts_the_rows_is_left_out_unless_named(tmp_path, name):
    text = f"{name},km,price\n" + "".join(f"{n},{row}\n" for n, row in enumerate(BODY.split(), 1))
    assert "numbers the rows" in load_text(tmp_path, text).left_out[name]
    assert load_text(tmp_path, text, features=name).inputs == (name,)
    assert load_text(tmp_path, text.replace(name, "day")).inputs == ("day", "km")


DETAILS = '"Model","X2"\n"Points","4"\n"Mode","scan"\n"Gain","2.5"\n"Lamp","on"\n"User","lab"\n'
PROSE = "Data from one run\nUser: lab\nDark corrected: no\nPixels: 4\nMode: scan\n"


@pytest.mark.parametrize(
    "text",
    [
        DETAILS + '"Slit","5"\n' + BODY,
        DETAILS + "\n" + BODY,
        "".join(f"Setting {name},1\n" for name in "abcdefgh") + BODY,
        DETAILS + ">>>>>Begin<<<<<\n" + BODY,
        ">>>>>Begin Data<<<<<\n" + BODY.replace(",", " ") + ">>>>>End Data<<<<<\n",
        PROSE + ">>>>>Begin Spectral Data<<<<<\n" + BODY.replace(",", "\t"),
        PROSE + BODY.replace(",", " "),
    ],
)
def test_an_instruments_details_are_no_header(tmp_path, text):
    dataset = load_text(tmp_path, text)
    assert (dataset.inputs, rows_of(dataset)) == (("x1",), ROWS)
    assert "Passed over line 1" in dataset.notes[0]


@pytest.mark.parametrize("above", [PROSE * 2, "Title\n" * 7])
@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_a_header_below_lines_of_another_form_is_read(tmp_path, above, separator):
    assert load_text(tmp_path, above + CLEAN.replace(",", separator)).inputs == ("km",)


def test_details_that_spaces_would_divide_like_the_rows_leave_the_tabs_in_force(tmp_path):
    text = "Flow rate\t2.5\nRoom temperature\t21\n\nrun time\tkm\tprice\n"
    text += "".join(f"{2 * n}\t{x}\t{y}\n" for n, (x, y) in enumerate(ROWS))
    assert load_text(tmp_path, text).inputs == ("run time", "km")


def test_a_row_that_repeats_itself_below_distinct_names_is_no_header(tmp_path):
    dataset = load_text(tmp_path, "u,v,w\nknots,knots,hectopascals\n1,2,4\n3,1,5\n")
    assert (dataset.inputs, rows_of(dataset)) == (("u", "v"), [[1, 2, 4], [3, 1, 5]])


def test_prose_far_above_the_data_holds_no_names(tmp_path):
    prose = "# Terms apply\n" + "# one more long line of prose\n" * 4
    body = BODY.replace(",", "    ")
    assert load_text(tmp_path, prose + body).inputs == ("x1",)
    assert load_text(tmp_path, prose + "# km run    price\n" + body).inputs == ("km run",)


def test_details_above_wider_rows_are_no_header(tmp_path):
    assert load_text(tmp_path, DETAILS + "1,2,3\n4,5,7\n2,1,1\n").inputs == ("x1", "x2")


def test_a_last_detail_that_may_be_the_header_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"--header 6.*--header 0"):
        load_text(tmp_path, DETAILS + BODY)
    for header, name in ((0, "x1"), (6, "User")):
        dataset = load_text(tmp_path, DETAILS + BODY, options={"header": header})
        assert (dataset.inputs, rows_of(dataset)) == ((name,), ROWS)
    assert load_text(tmp_path, DETAILS + CLEAN, "price").inputs == ("km",)
    assert load_text(tmp_path, DETAILS + "\n" + CLEAN).inputs == ("km",)


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize(
    "line",
    [
        "#km{}price",
        "## km{}price",
        "# km  price",
        "# km, price",
        "# Columns: km{}price",
        "% km{}price",
        "# made today\n#{0}km{0}price\n#",
    ],
)
def test_names_on_a_comment_line_are_read(tmp_path, line, separator):
    dataset = load_text(tmp_path, f"{line.format(separator)}\n{BODY.replace(',', separator)}")
    assert (dataset.inputs, dataset.target, rows_of(dataset)) == (("km",), "price", ROWS)

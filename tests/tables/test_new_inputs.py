"""`predict` gives one answer for every row, and reads new rows by the fit's conventions."""

import io
import pickle

import numpy as np
import openpyxl
import pytest

from gradproof.errors import InputError
from gradproof.numeric import fit, load_fit

NAN = np.nan
PLANE = {"x": [1, 2, 3, 5], "z": [2, 1, 4, 0], "y": [21, 12, 43, 5]}


def predicted(result, text, **options):
    return pytest.approx(result.predict(io.StringIO(text), **options).tolist(), nan_ok=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,z\n1,1\n,\n3,1\n", [11, NAN, 13]),
        ("x,z\n,\n1,1\n\n,\n", [NAN, 11, NAN]),
        (",\n1,1\n3,1\n", [NAN, 11, 13]),
        ("s,x,z\na,1,1\nb,2,5\nc,4,1\nTotal,7,7\n", [11, 52, 14, 77]),
        ("x,z\n1,1\n2,5\nTotal,6\n", [11, 52, NAN]),
        ("x,z\n1,1\n# checked\n-999,0\n-999,0\n2,0\n3,0\n", [11, -999, -999, 2, 3]),
    ],
)
def test_every_row_has_an_answer(text, expected):
    assert predicted(fit(PLANE), text) == expected


def test_a_blank_line_in_one_column_is_a_row():
    line = fit({"x": [1, 2], "y": [2, 4]})
    assert predicted(line, "x\n\n1\n2\n\n3\n\n\n") == [NAN, 2, 4, NAN, 6]
    assert predicted(line, "x\r\r\n1\r\r\n2\r\r\n") == [2, 4]


def test_a_space_in_a_lone_column_divides_nothing():
    line = fit(io.StringIO("x,y\n1 kg,2\n2 kg,4\n"))
    assert predicted(line, "x\n50 000\n") == [100_000]
    assert "numbers of 'kg'" in " ".join(line.forecast(io.StringIO("x\n1.5\n")).notes)
    with pytest.raises(InputError, match="'500 g'"):
        line.predict(io.StringIO("x\n500 g\n"))


def test_blank_rows_keep_their_place_in_a_large_file_and_a_workbook():
    values = fit(PLANE).predict(io.StringIO("x,z\n" + ("1,1\n" * 60_000 + ",\n") * 2))
    assert np.flatnonzero(np.isnan(values)).tolist() == [60_000, 120_001]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "z"], [1, 1], [], [3, 1]):
        book.active.append(row)
    book.save(saved)
    assert fit(PLANE).predict(io.BytesIO(saved.getvalue())) == pytest.approx(
        [11, NAN, 13], nan_ok=True
    )


@pytest.fixture(params=["fresh", "saved", "pickled"])
def fitted(request, tmp_path):
    def make(text, **options):
        result = fit(io.StringIO(text), **options)
        if request.param == "saved":
            return load_fit(result.save(tmp_path / "fit.json"))
        return pickle.loads(pickle.dumps(result)) if request.param == "pickled" else result

    return make


def test_the_decimal_mark_is_the_fits(fitted):
    result = fitted("km;y\n45.000;4,5\n98.000;9,8\n800;0,08\n")
    assert predicted(result, "km\n50.000\n") == [5]
    assert result.predict({"km": "50.000"}) == pytest.approx([5])
    assert "as 50000" in result.forecast({"km": "50.000"}).notes[0]
    assert result.predict({"km": 50.125}) == pytest.approx([0.0050125])
    assert predicted(result, "km\n50.000\n0.5\n") == [0.005, 0.00005]
    assert predicted(result, "km\n50.000\n", decimal=".") == [0.005]
    with pytest.raises(InputError, match="--decimal"):
        result.predict(io.StringIO("km,z\n50.000,0.5\n"))


def test_missing_values_are_the_fits(fitted):
    result = fitted("x,y\n1,2\n2,4\n-999,5\n***,7\n", na=[-999, "***"])
    assert predicted(result, "x\n***\n-999.0\n3\nlost\n", na="lost") == [NAN, NAN, 6, NAN]
    assert result.predict(np.array([[-999.0], [3]])) == pytest.approx([NAN, 6], nan_ok=True)
    regions = fitted("r,y\nNA,1\nEU,2\n", features="r", na="none")
    assert predicted(regions, "r\nNA\neu\n") == [1, 2]


def test_the_date_order_is_the_fits(fitted):
    result = fitted("day,y\n24-01-13,13\n24-01-16,16\n", features="day", date_order="ymd")
    assert predicted(result, "day\n24-01-20\n") == [20]


def test_another_currency_is_refused(fitted):
    with pytest.raises(InputError, match="'€3'"):
        fitted("x,y\n$1,2\n$2,4\n").predict({"x": "€3"})


def test_a_saved_fit_keeps_its_century(tmp_path):
    (tmp_path / "days.csv").write_text("day,y\n15/03/75,1\n16/03/75,2\n18/03/75,4\n")
    path = fit(tmp_path / "days.csv", features="day").save(tmp_path / "fit.json")

    def predictions():
        return load_fit(path).predict({"day": ["15/03/55", "15/03/1955", "15/03/2055"]})

    short, earlier, later = predictions()
    assert short == earlier != later
    # Version 0.1 stored no century.
    path.write_text(path.read_text().replace('"first_year"', '"unknown"'))
    assert predictions()[0] == pytest.approx(later)

"""A frame that was read from a spreadsheet may hold the same codes and totals as its file."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from gradproof.errors import InputError
from gradproof.numeric import CheckedRegressor, fit
from gradproof.tables.files import parquet

FRAME = pd.DataFrame({"x": [1.0, 2, 4, 7, 9, 12], "y": [3.1, 4.9, 9.2, 15.3, 18.8, 25.0]})


def large_frame():
    return pd.DataFrame(np.random.default_rng(0).normal(5, 1, (5001, 2)), columns=["x", "y"])


@pytest.fixture(params=["pandas", "polars", "parquet"])
def given(request, tmp_path):
    def convert(frame):
        if request.param == "parquet":
            frame.to_parquet(tmp_path / "data.parquet", index=False)
            return tmp_path / "data.parquet"
        return frame if request.param == "pandas" else pl.from_pandas(frame)

    return convert


@pytest.mark.parametrize("extra", [{}, {"site": list("abcdef")}])
def test_a_code_is_refused_and_both_remedies_work(given, extra):
    data = given(FRAME.replace({4.9: -999, 18.8: -999}).assign(**extra))
    with pytest.raises(InputError, match=r"'y' holds -999 .*na="):
        fit(data, "y")
    assert (fit(data, "y", na=-999).rows, fit(data, "y", na="none").rows) == (4, 6)


def test_minus_99_among_its_like_is_a_value(given):
    assert fit(given(FRAME.assign(x=[-99, -80, -50, -20, 10, 40]))).rows == 6


@pytest.mark.parametrize("extra", [{}, {"site": "a"}])
@pytest.mark.parametrize("code", [-999, -200, 9999, -2147483648])
def test_a_code_is_found_on_any_row_of_a_large_table(given, extra, code):
    frame = large_frame().assign(**extra)
    frame.loc[[1001, 4003], "x"] = code
    with pytest.raises(InputError, match=f"'x' holds {code} in 2 "):
        fit(given(frame), "y")


def test_a_code_is_found_in_columns_that_lie_in_one_matrix():
    matrix = np.random.default_rng(0).normal(size=(5003, 3))
    matrix[5001, 1] = -999
    with pytest.raises(InputError, match="'b' holds -999 in 1 "):
        fit(pd.DataFrame(matrix, columns=list("abc"), copy=False))


@pytest.mark.parametrize("on_top", [False, True])
@pytest.mark.parametrize("data", [FRAME, large_frame()])
def test_labelled_summary_rows_are_left_out(given, data, on_top, monkeypatch):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 3 * 2501)
    parts = [data.rename("row {}".format), data.agg(["mean", "std"])]
    frame = pd.concat(parts[::-1] if on_top else parts)
    for table in (frame, given(frame.reset_index(names="label"))):
        result = fit(table)
        assert result.params == pytest.approx(fit(data).params, rel=1e-12)
        assert "Left out 2 rows of totals" in result.notes[-1]
        assert fit(table, keep_totals=True).rows == len(frame)


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_a_total_is_found_beside_columns_of_any_type(given, kind):
    frame = pd.concat([FRAME, FRAME.agg(["sum"])], ignore_index=True)
    frame.insert(0, "tags", [[1]] * 7)
    frame.insert(1, "wait", pd.to_timedelta(range(7), "h"))
    frame.insert(2, "name", pd.Series(["a", None, "c", "d", "e", "f", "Total"], dtype=kind))
    assert fit(given(frame)).params == fit(FRAME).params


@pytest.mark.parametrize("data", [FRAME, large_frame()])
def test_a_total_is_found_above_a_remark(given, data):
    foot = pd.DataFrame([{"name": "Total", **data.sum()}, {"name": "Source: our books"}])
    frame = pd.concat([data.assign(name="a"), foot], ignore_index=True)
    assert fit(given(frame)).params == pytest.approx(fit(data).params, rel=1e-12)


@pytest.mark.parametrize(
    ("label", "statistic"), [("Subtotal", "sum"), ("North total", "sum"), ("Average", "mean")]
)
def test_a_subtotal_is_found_among_the_rows(given, label, statistic):
    total = pd.DataFrame([{"name": label, **FRAME[:3].agg(statistic)}])
    frame = pd.concat([FRAME[:3].assign(name="a"), total, FRAME[3:].assign(name="b")])
    assert fit(given(frame)).params == fit(frame.set_index("name")).params == fit(FRAME).params


def test_subtotals_with_missing_labels_are_refused(given):
    parts = [[part.assign(name="a"), part.agg(["sum"])] for part in (FRAME[:3], FRAME[3:])]
    with pytest.raises(InputError, match=r"index 3 .*keep_totals"):
        fit(given(pd.concat([*parts[0], *parts[1]], ignore_index=True)[["name", "x", "y"]]))


def test_sums_with_a_missing_label_are_refused(given):
    frame = pd.concat([FRAME.assign(name="a"), FRAME.agg(["sum"])], ignore_index=True)
    with pytest.raises(InputError, match=r"index 6 .*keep_totals"):
        fit(given(frame.round()))


def test_sums_under_any_name_are_refused(given):
    frame = pd.concat([FRAME.assign(name="a"), FRAME.agg(["sum"]).assign(name="World")])
    with pytest.raises(InputError, match=r"index 6 .*keep_totals"):
        fit(given(frame.reset_index(drop=True)))


def test_the_margin_of_a_pivot_table_is_left_out():
    frame = FRAME.assign(a=list("ppqqrr"), b=list("uvuvuv"))
    table = frame.pivot_table(["x", "y"], ["a", "b"], aggfunc="sum", margins=True)
    assert fit(table).params == fit(FRAME).params


def test_an_id_is_left_out_after_filtering_or_shuffling(given):
    frame = large_frame().rename_axis("id").reset_index()
    for rows in (frame[:8].drop(3), frame[:8].sort_values("y"), frame.sample(50, random_state=0)):
        assert fit(given(rows)).inputs == ("x",)
    assert fit(given(frame[:6].assign(id=[10, 15, 20, 25, 32, 40]))).inputs == ("id", "x")


def test_an_id_in_a_later_column_is_neither_feature_nor_target(given):
    assert fit(given(FRAME.assign(ID=range(1, 7)))).params == fit(FRAME).params
    assert fit(given(FRAME.assign(dose_id=[1, 2, 3] * 2))).target == "dose_id"
    assert fit(given(FRAME.assign(Number=range(1, 7)))).target == "Number"


def test_values_never_shift_against_a_frame_that_loses_its_totals():
    frame = pd.concat([FRAME.agg(["sum"]), FRAME.set_axis(list("abcdef"))])
    with pytest.raises(InputError, match=r"6 rows.*7 values.*keep_totals"):
        fit(frame[["x"]], frame["y"])


@pytest.mark.parametrize("name", ["id", "Sample", "rownames", "rowid", "Case No.", "S/N", "ID#"])
def test_a_first_column_that_counts_the_rows_is_left_out(given, name):
    frame = pd.concat([pd.DataFrame({name: range(1, 7)}), FRAME], axis=1)
    result = fit(given(frame))
    assert (result.inputs, result.left_out) == (("x",), {name: "it only numbers the rows"})
    assert f"{name!r}: it only numbers the rows" in " ".join(str(result).split())
    assert fit(given(frame), features=[name, "x"]).inputs == (name, "x")
    assert fit(given(frame[[name, "y"]])).inputs == (name,)
    assert len(CheckedRegressor().fit(frame[[name, "x"]], frame["y"]).coef_) == 2


def test_a_saved_index_and_an_id_are_left_out_of_the_file_and_of_its_frame(tmp_path):
    FRAME.assign(id=np.arange(1.0, 7))[["id", "x", "y"]].to_csv(tmp_path / "data.csv")
    assert fit(tmp_path / "data.csv").inputs == ("x",)
    assert fit(pd.read_csv(tmp_path / "data.csv")).inputs == ("x",)


def test_a_label_alone_is_data(given):
    assert fit(given(FRAME.assign(name=["Ann", "Bo", "Cy", "Di", "Ed", "Max"]))).rows == 6


def test_a_logistic_fit_takes_fractions_only_if_they_are_named():
    frame = FRAME.assign(y=[0, 1, 0, 1, 1, 0], share=[0.1, 0.4, 0.3, 0.8, 0.6, 0.5])
    with pytest.raises(InputError, match="'share', holds fractions"):
        fit(frame, loss="logistic")
    assert fit(frame, "share", loss="logistic").certified


def test_a_letter_that_starts_an_unused_column_is_in_doubt():
    with pytest.raises(InputError, match="no column 'g'"):
        fit(FRAME.assign(group=list("ababab")), model="y ~ x*g")
    assert list(fit(FRAME, model="y ~ x*g").params) == ["g"]


def test_the_estimator_keeps_a_column_that_equals_the_target():
    X = FRAME.to_numpy()
    assert np.allclose(CheckedRegressor().fit(X, X[:, 1]).coef_, [0, 1])

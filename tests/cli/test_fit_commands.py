import json
from pathlib import Path

import pytest

from gradproof.cli.main import run
from gradproof.cli.options import assignments
from gradproof.cli.parser import Parser

approx = pytest.approx
TABLE = "km,price\n1,3\n2,4\n3,2\n4,4\n5,5\n"


@pytest.fixture
def gradproof(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("cars.csv").write_text(TABLE)

    def command(line, *more):
        status = run([*line.split(), *more])
        return status, *capsys.readouterr()

    return command


def test_fit_prints_results_and_keeps_notices_apart(gradproof):
    status, out, err = gradproof("fit cars.csv")
    assert status == 0
    assert out.startswith("price = 2.4 + 0.4*km\n")
    assert "Certified" in out
    assert "last column" in err
    assert "last column" not in out


def test_an_option_given_again_adds_to_the_first(gradproof):
    Path("more.csv").write_text("a b,c,d,y\n1,0,5,3\n0,1,2,4\n1,1,7,6\n0,0,1,1\n")
    status, out, _ = gradproof("fit more.csv --save f.json --features", "a b", "--features", "c")
    assert (status, out.splitlines()[0]) == (0, "y = 1 + 2*a b + 3*c")
    _, out, err = gradproof("predict f.json --at c=1 --at", "`a b`=1")
    assert (out.splitlines()[0], err) == ("y = 6", "")


def test_the_main_job_on_real_cars(gradproof, reference_data):
    status, out, _ = gradproof("fit", str(reference_data / "real" / "car_km_price.csv"))
    assert status == 0
    assert {"8499.60", "-0.021449", "Certified:"} <= set(out.split())
    assert max(map(len, out.splitlines())) <= 80


def test_save_writes_what_json_prints(gradproof):
    _, out, _ = gradproof("fit cars.csv --json --save fit.json")
    assert json.loads(out)["params"] == approx({"intercept": 2.4, "km": 0.4})
    assert json.loads(Path("fit.json").read_text()) == json.loads(out) | {"format": 1}


def test_descent_that_stops_early_or_diverges_exits_with_1(gradproof):
    status, out, _ = gradproof("fit cars.csv --method plain --learning-rate 0.01 --steps 5 --json")
    assert (status, json.loads(out)["certified"], json.loads(out)["steps"]) == (1, False, 5)
    status, out, err = gradproof("fit cars.csv --method plain --learning-rate 5")
    assert (status, out) == (1, "")
    assert "limit" in err


def test_predict_at_a_point(gradproof):
    gradproof("fit cars.csv --save fit.json")
    assert gradproof("predict fit.json --at km=3") == (
        0,
        "price = 3.6\n95% prediction interval: -0.218936 to 7.41894\n",
        "",
    )
    _, out, err = gradproof("predict fit.json --at km=-10 --json")
    assert json.loads(out)["predictions"] == approx([-1.6])
    assert "Extrapolation" in err


def test_predict_writes_a_line_for_each_row(gradproof):
    gradproof("fit cars.csv --save fit.json")
    Path("new.csv").write_text("id;KM\na;1,5\nb;NA\nc;5\n")
    _, out, _ = gradproof("predict fit.json new.csv")
    header, first, missing, last = out.splitlines()
    assert header == "predicted price,low price,high price"
    assert [float(line.split(",")[0]) for line in (first, last)] == approx([3, 4.4])
    assert missing == "NA,NA,NA"


def test_predict_shows_a_transformed_target_in_its_own_units_too(gradproof):
    Path("growth.csv").write_text("t,n\n0,1\n1,2\n2,4\n")
    gradproof("fit growth.csv --save fit.json --model", "log(n) = a + b*t")
    _, out, _ = gradproof("predict fit.json --at t=3 --interval none")
    assert out == "log(n) = 2.07944\nn = 8\n"


@pytest.mark.parametrize(("digits", "status"), [("", 1), ("--digits 3", 0), ("--digits 4", 1)])
def test_certify_holds_coefficients_to_the_digits_asked(gradproof, digits, status):
    result = gradproof(f"certify cars.csv --params intercept=2.401,km=0.4 --json {digits}")
    assert result[0] == status
    assert json.loads(result[1])["digits"] == {"intercept": 3, "km": 15}


def test_the_demo_derives_descends_and_proves(gradproof):
    status, out, _ = gradproof("demo -o demo.md")
    assert status == 0
    places = [out.index(word) for word in ("generated", "∂", "step  ", "Certified")]
    assert places == sorted(places)
    assert max(map(len, out.splitlines())) <= 80
    assert "generated" in Path("demo.md").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fti", "nearest is fit"),
        ("fit", "DATA"),
        ("fit absent.csv", "absent.csv"),
        ("fit cars.csv --standardise", "nearest is --standardize"),
        ("fit cars.csv --ridge -1e-3", "ridge must be"),
        ("fit cars.csv --ridge much", "expected a number"),
        ("fit cars.csv --target --json", "expected one argument"),
        ("fit cars.csv --start km", "name=value"),
        ("fit cars.csv --save ./cars.csv", "is an input"),
        ("fit cars.csv -o cars.csv", "is an input"),
        ("fit cars.csv --save a.md -o a.md", "own name"),
        ("fit cars.csv --save a.json -o a.docx", ".html"),
        ("fit cars.csv --save absent/a.json", "no folder"),
        ("predict cars.csv --at km=1", "not a usable saved fit"),
        ("predict fit.json", "--at"),
        ("predict fit.json cars.csv --at km=1", "either"),
        ("predict fit.json --at miles=1", "'km'"),
        ("predict fit.json --at km=far", "far"),
        ("predict fit.json --at km=NA", "no prediction"),
        ("predict fit.json --at km=50,000", "name=value"),
        ("predict fit.json --at km=1 --at km=2", "twice"),
        ("predict fit.json --at km=1 --level 95", "0.95"),
        ("certify cars.csv", "--params"),
        ("certify cars.csv --params km=0.4", "intercept"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(gradproof, line, cause):
    gradproof("fit cars.csv --save fit.json")
    status, out, err = gradproof(line)
    assert (status, out) == (2, "")
    assert cause in err
    assert sorted(path.name for path in Path().iterdir()) == ["cars.csv", "fit.json"]
    assert Path("cars.csv").read_text() == TABLE


def test_control_characters_never_reach_the_terminal(gradproof):
    Path("odd.csv").write_text(TABLE.replace("km,price", "k\x1b[2Jm,pri\x07c\x9be"))
    lines = ["fit odd.csv --save f.json", "fit odd.csv --json", "predict f.json odd.csv"]
    for line in [*lines, "fit odd.csv --target \x1b[2J", "fit odd.csv \x1b[2J"]:
        _, out, err = gradproof(line)
        assert "\\" in out + err
        assert (out + err).replace("\n", "").isprintable()


@pytest.mark.parametrize("claim", ["-x", "-omega*x", "-(1/n)*sum(x)", "-2", "--(x)", "-h*x", "-"])
def test_a_value_may_start_with_a_minus_sign(claim):
    parser = Parser("test", "")
    parser.add_argument("claim")
    parser.add_argument("--cost")
    parser.add_argument("-o")
    options = parser.read(["-o", "out", claim, "--cost", claim])
    assert vars(options) == {"claim": claim, "cost": claim, "o": "out"}


def test_a_name_may_hold_commas_and_equals_signs():
    assert assignments('"a, b=1", c=d=-2') == {"a, b": "1", "c=d": "-2"}

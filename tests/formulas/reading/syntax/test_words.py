import pytest

from gradproof.formulas.reading.errors import FormulaError
from gradproof.formulas.reading.syntax.splitting import split_words
from gradproof.formulas.reading.syntax.words import Vocabulary
from gradproof.formulas.reading.texts import Text, vocabulary_of


def split(text, known="", closed=False):
    scanned = Text(text)
    vocabulary = vocabulary_of([scanned], Vocabulary(frozenset(known.split()), closed=closed))
    tokens = split_words(scanned.tokens, vocabulary)
    return " ".join(t.text for t in tokens if t.kind not in ("OPEN", "CLOSE", "UNDER"))


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("mx_i + price", "", "m x i + price"),
        ("x_iy_i", "", "x i y i"),
        ("theta1x", "", "theta 1 x"),
        ("yhat", "", "y hat"),
        ("X^TXw", "w", "X ^ T X w"),
        ("wTx", "w T", "w ' x"),
        ("ab + a b", "", "a b + a b"),
        ("ab + a*b", "", "ab + a * b"),
        ("c + (x - xc)", "", "c + x - xc"),
        ("c*log(xc)*dx", "", "c * log xc * dx"),
        ("2*pi/p", "", "2 * pi / p"),
        ("dJ/dw", "", "∂ J / ∂ w"),
        ("data/delta", "", "data / delta"),
        ("w^T S_bw", "", "w ^ T S b w"),
        ("w^T S_{bw}", "", "w ^ T S bw"),
        ("W_hh h + S_xy", "", "W hh h + S xy"),
    ],
)
def test_words_in_a_cost(text, known, expected):
    assert split(text, known) == expected


def test_a_claim_follows_the_names_of_its_cost():
    assert split("2*ab + S_bw", "a b S_b w", closed=True) == "2 * a b + S b w"
    assert split("2*ab + S_bw", "ab a b S_bw w", closed=True) == "2 * ab + S bw"


def test_a_subscript_that_may_end_in_a_factor_is_refused():
    with pytest.raises(FormulaError, match=r"Write W_\{ax\} for the name, or W_a x"):
        split("(y - W_ax)^2")

"""Run the manual's examples, and follow its links."""

import re
import shlex
from pathlib import Path

import pytest

from gradproof.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def comparable(output):
    """A bound, and a value's last digits, depend on the order in which BLAS adds."""
    output = re.sub(r"\d\.\de-\d\d(?= +\d+\*?$)", "BOUND", output, flags=re.MULTILINE)
    output = re.sub(r"\d+\.\d{10,}", lambda number: f"{float(number[0]):.10g}", output)
    return " ".join(output.split())


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples_do_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, example in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(example, page.name, "exec"), namespace)
            continue
        for exchange in re.split(r"^\$ ", example, flags=re.MULTILINE)[1:]:
            command, shown = exchange.split("\n", 1)
            program, *arguments = shlex.split(command)
            assert program == "gradproof"
            capsys.readouterr()
            status = run(arguments)
            captured = capsys.readouterr()
            printed = comparable(captured.err if status == 2 else captured.out)
            # A line of dots stands for output that the page leaves out.
            pieces = [
                comparable(piece) for piece in re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)
            ]
            assert re.fullmatch(".*".join(map(re.escape, pieces)), printed), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

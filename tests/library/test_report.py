"""What a report says. How it looks and behaves is in the browser tests."""

import json
import re
import subprocess
import sys
from html import escape

import pytest

import trajecta
from tests.examples import SIMPLE, two_groups, walks
from tests.harness import TRAJECTA


def titles(html):
    return re.findall("<figcaption>(.*?)</figcaption>", html)


def test_it_opens_with_the_finding_and_ends_with_the_methods():
    result = trajecta.run(
        SIMPLE | {"evidence": True, "transform": {"x": "log"}, "seed": 7}, two_groups()
    )
    html = result.report()
    for words in (
        "40 of 40 patients into 2 groups",
        "x goes from 11 to 15",
        "x was log-transformed",
        "seed 7",
    ):
        assert words in html
    assert escape(result.evidence.sentence) in html
    course = json.loads(re.search('application/json">(.*?)</script>', html)[1])["data"][-1]
    assert course["y"] == pytest.approx(
        result.table("courses").query("cluster == 1")["mean"].tolist()
    )
    assigned = trajecta.run({"analysis": "assign", "job": "j"}, two_groups(6), others={"j": result})
    assert "3 in cluster 0, 3 in cluster 1" in assigned.report()


@pytest.mark.parametrize(
    ("method", "title"),
    [
        ({"algorithm": "hierarchical"}, "The top of the dendrogram"),
        ({"algorithm": "som", "representation": "visits"}, "Self-organising map"),
        ({"algorithm": "dbscan", "eps": 1e-9}, "Patient flow"),
        ({"algorithm": "hierarchical", "threshold": 0}, "All models"),
    ],
)
def test_figures_follow_the_method(method, title):
    assert title in titles(
        trajecta.run({"series": walks(50, 6), "methods": [method], "evidence": False}).report()
    )


def test_the_command_takes_flags_and_gives_mistakes_one_line(tmp_path):
    two_groups().to_csv(tmp_path / "visits.csv", index=False)

    def run(*flags):
        command = [*TRAJECTA, "run", "visits.csv", "--patient", "id", "--time", "t", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "20 20" in run("--biomarkers", "x", "--log", "x", "--k", "2-3", "--no-evidence").stdout
    assert "Course of x" in titles((tmp_path / "trajecta-results/report.html").read_text("utf-8"))
    assert run("--biomarkers", "xx").stderr == "Error: There is no column 'xx'. Did you mean 'x'?\n"


def test_help_loads_no_numeric_stack():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *TRAJECTA[1:], "--help"],
        capture_output=True,
        text=True,
    )
    assert ("serve" in done.stdout, "numpy" in done.stderr) == (True, False)

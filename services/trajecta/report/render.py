"""From a result to HTML."""

import functools

import jinja2
from markupsafe import Markup
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from trajecta.analysis import Result
from trajecta.report.blocks import MOST_ROWS, Report


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("trajecta.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    # Plotly's JSON has no < or > that could end the script that holds it.
    environment.filters["plot"] = lambda figure: Markup(to_json_plotly(figure.plot))
    return environment.get_template("report.html", globals={"plotly": Markup(get_plotlyjs())})


def render(report: Report, result: Result) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    return _template().render(report=report, result=result, versions=versions, most_rows=MOST_ROWS)

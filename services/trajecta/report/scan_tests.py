"""The adjusted tests and the predictions of the brain analyses, in words and tables."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from trajecta.connectivity.options import CHANGE_IN, EVERYONE
from trajecta.report.blocks import Blocks, Table
from trajecta.report.figures import Axis, Figure, Points
from trajecta.report.words import capital, listed, number
from trajecta.schema import p_text
from trajecta.statistics.prediction import Prediction

LEVEL = 0.05
MOST_SAID = 12  # differences in one sentence


def differences(
    tests: pd.DataFrame,
    adjusted_for: list[str] | None,
    outcome: str | None,
    what: str,
    says: Callable[[Any], str],
) -> list[str]:
    """A sentence for each comparison with a clear difference. `says` puts a row into words."""
    allowing = f"Allowing for {listed(adjusted_for)}" if adjusted_for else "After correction"
    tests = tests.assign(**{name: tests.get(name, "") for name in ("session", "baseline")})
    made = tests.dropna(subset="p_adjusted")
    differing = tests[tests["p_adjusted"] < LEVEL]
    found = []
    if (made["group"] != EVERYONE).any() and (differing["group"] == EVERYONE).all():
        nothing = (
            f"“{outcome}” does not clearly go with"
            if outcome
            else "no group that could be tested clearly differs from the controls in"
        )
        found.append(f"{allowing}, {nothing} {what}.")
    if (made["group"] == EVERYONE).any() and (differing["group"] != EVERYONE).all():
        found.append(f"Within people, {what} do not clearly change between sessions.")
    comparisons = differing.fillna({"baseline": ""}).groupby(
        ["session", "baseline", "group"], sort=False
    )
    for (session, baseline, group), rows in comparisons:
        when = (
            f" in the change from “{baseline}” to “{session}”"
            if baseline
            else f" in session “{session}”" * bool(session)
        )
        if group == EVERYONE:
            who = f"In session “{session}” as against “{baseline}”, the average person with both"
        elif outcome:
            at = " at the baseline" * (bool(baseline) and not str(group).startswith(CHANGE_IN))
            who = f"{allowing}{f', and{when}' * bool(when)}, someone with a higher “{group}”{at}"
        else:
            who = f"{allowing}, and against the controls{when}, “{group}”"
        said = (
            f"{says(row)} ({p_text(p)})"
            for row, p in zip(rows.itertuples(), rows["p_adjusted"], strict=True)
        )
        found.append(f"{who} {listed(said, MOST_SAID)}.")
    return found


def tests_table(title: str, tests: pd.DataFrame, outcome: str | None, note: str = "") -> Table:
    """The columns that name the measures stay as they are."""
    figures = ["difference", "effect", "p_value", "p_adjusted"]
    who = [name for name in ("group", "session", "baseline") if name in tests]
    measures = tests.columns.difference([*who, *figures, "test", "effect_measure"], sort=False)
    difference = f"for one unit more of “{outcome}”" if outcome else "the group minus the controls"
    said = [f"The difference is {difference}, after adjustment."] * bool(
        (tests["group"] != EVERYONE).any()
    )
    if "baseline" in tests:
        said.append(
            "With a baseline, the measure is each person’s change since then, and “everyone” is its mean."
        )
    said += [
        "A row is blank where too few people have the measure, all are alike, or what is allowed for cannot be told apart from the comparison."
    ] * bool(tests["p_value"].isna().any())
    table = tests.reindex(columns=[*who, *measures, *figures])
    titles = {"effect": "Standardised difference", "group": "Of" if outcome else "Group"}
    return Table.of(title, table, " ".join([*said, note]).strip(), **titles)


def about_models(tests: pd.DataFrame, adjusted_for: list[str], outcome: str | None) -> str:
    """How the measures were tested; the sentence's subject comes before it."""
    adjusted = f" with {listed(adjusted_for)}" if adjusted_for else ""
    within = " within sites" * ("site" in adjusted_for)
    against = f"related to “{outcome}”" if outcome else "compared with the controls’"
    ways = [f"{against} in a linear model{adjusted}, by permutations{within}"] * bool(
        (tests["group"] != EVERYONE).any()
    )
    if "baseline" in tests:
        ways.append(
            "compared between each session and the first within people, by random changes of sign and allowing for changes in any covariate but age"
        )
    return f"were {', and '.join(ways)}, corrected for the number of tests."


def about_prediction(source: str, outcome: str | None, row: Prediction) -> str:
    low, high = row.r_interval
    figures = f"r = {row.r:z.2f} (95% interval {low:z.2f} to {high:z.2f})"
    if within := row.r_within_sites_interval:
        figures += f", {'but only' if within[0] <= 0 < low else 'and'} {row.r_within_sites:z.2f} ({within[0]:z.2f} to {within[1]:z.2f}) within sites"
        low = min(low, within[0])
    verb = "predicted" if low > 0 else "not clearly predicted"
    return f"By {source}, “{outcome}” is {verb} in held-out people: {figures}, with a mean error of {number(row.mean_error)}."


def prediction_blocks(
    rows: Iterable[tuple[str, Prediction, pd.DataFrame]], outcome: str | None
) -> Blocks:
    """Each row has its features in words, and its people's `outcome` and `score`."""
    named = list(rows)
    table = pd.DataFrame(
        [
            (capital(name), row.r, *row.r_interval, row.r_within_sites, row.mean_error)
            for name, row, _ in named
        ],
        columns=["features", "correlation", "low", "high", "within_sites", "mean_error"],
    )
    name, _, people = named[0]
    axes = Axis(str(outcome)), Axis("Predicted")
    return [
        Figure(
            f"Held-out predictions by {name}", [Points(people["outcome"], people["score"])], *axes
        ),
        Table.of(
            "Predictions against the outcome",
            table,
            "The correlations are within folds, and the intervals take the fitted models as given.",
        ),
    ]


def prediction_overview(rows: list[Prediction]) -> pd.DataFrame:
    cells = [
        (row.method or "", row.features, f"{row.r:.3f}", "{:.2f} to {:.2f}".format(*row.r_interval))
        for row in rows
    ]
    return pd.DataFrame(cells, columns=["states", "features", "r", "95% interval"])

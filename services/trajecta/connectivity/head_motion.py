"""Whether the groups moved their heads alike."""

from typing import Any

import pandas as pd

from trajecta.connectivity.nuisances import read_nuisances, usual_column
from trajecta.connectivity.study import MOTION, Study
from trajecta.io.tables.table import Table
from trajecta.schema import p_text
from trajecta.statistics.groups import compare

ALL_SITES = "all"
COLUMNS = ["site", "measure", "group", "people", "mean", "sd", "test", "p_value"]
LEVEL = 0.01  # for a warning


def compare_motion(dataset: Table, study: Study[Any]) -> pd.DataFrame:
    """Each person's mean, overall and at each site. It is empty where no motion is known."""
    people = study.people
    measures = people[MOTION].dropna(axis="columns", how="all")
    if measures.columns.empty and (column := usual_column(dataset.summary, "motion")):
        measures = read_nuisances(dataset, study, [column.name], None).select_dtypes("number")
    means = measures.groupby(people["participant"]).mean()
    about = people.groupby("participant")[["group", "site"]].first()
    parts = [(ALL_SITES, about), *(about.groupby("site") if about["site"].nunique() > 1 else [])]
    rows = []
    for site, part in parts:
        for name, values in means.loc[part.index].items():
            found = compare(values, part["group"].to_numpy())
            rows += [
                (site, name, group, own.count(), own.mean(), own.std(), found.test, found.p_value)
                for group, own in values.groupby(part["group"])
            ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"test": "str"})


def about_motion(table: pd.DataFrame) -> list[str]:
    overall = table[(table["site"] == ALL_SITES) & (table["p_value"] < LEVEL)]
    return [
        f"Head motion differs between the groups ({name}, {p_text(p)}), which an AUC may reflect."
        for name, p in overall.sort_values("p_value")[["measure", "p_value"]].to_numpy()[:1]
    ]

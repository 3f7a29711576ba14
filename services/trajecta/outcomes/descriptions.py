"""Tables that describe who is in one model's clusters."""

import numpy as np
import pandas as pd
import pyarrow as pa

from trajecta.arrays import Ints
from trajecta.cohort.cohort import Cohort
from trajecta.statistics.groups import MAX_CATEGORIES, adjust, compare


def examples(labels: Ints, count: int) -> Ints:
    """Up to `count` patients, drawn from each cluster."""
    rng = np.random.default_rng(0)
    groups = (np.flatnonzero(labels == cluster) for cluster in np.unique(labels))
    return np.concatenate(
        [rng.choice(each, min(count, len(each)), replace=False) for each in groups]
    )


def values(cohort: Cohort, ids: pa.ChunkedArray, labels: Ints, chosen: Ints) -> pd.DataFrame:
    """Every value that was used of these included patients, at the time that it was used at."""
    some = cohort.of_included(chosen)
    observed, times = some.observed, some.times
    names, owners = cohort.summary.biomarkers, chosen[observed.owners]
    patients = ids.filter(cohort.reason < 0).take(owners).to_pandas()
    columns = {"patient": patients, "cluster": labels[owners]}
    tables = (
        pd.DataFrame(columns | {"biomarker": name, "time": time, "value": value}).dropna()
        for name, time, value in zip(names, times.T, observed.values.T, strict=True)
    )
    return pd.concat(tables, ignore_index=True)


def transitions(diagnoses: pd.DataFrame, stages: list[str], labels: Ints) -> pd.DataFrame:
    """Patients by first and last diagnosis."""
    known = diagnoses.assign(cluster=labels).dropna().astype(int)
    table = known.groupby(["cluster", "first", "last"]).size().rename("patients").reset_index()
    table["share"] = table["patients"] / table.groupby("cluster")["patients"].transform("sum")
    return table.assign(**{end: np.array(stages)[table[end]] for end in ("first", "last")})


def covariates(values: pd.DataFrame, labels: Ints) -> pd.DataFrame:
    """A row per covariate, cluster and category. The test, without noise, stands in each row."""
    clustered, names = labels >= 0, list(values.columns)
    tests = pd.DataFrame([compare(values[name][clustered], labels[clustered]) for name in names])
    tests.insert(2, "p_holm", adjust(tests["p_value"].to_numpy(np.float64)))
    rows: list[dict[str, object]] = []
    for name, column in values.items():
        levels = [] if column.dtype.kind == "f" else sorted(column.dropna().unique())
        for cluster, part in column.groupby(labels):
            row = {"covariate": name, "cluster": cluster, "known": part.count()}
            row["missing"] = part.isna().sum()
            if column.dtype.kind == "f":
                rows.append(row | {"mean": part.mean(), "sd": part.std()})
            elif not 0 < len(levels) <= MAX_CATEGORIES:
                rows.append(row)
            else:
                counts = part.value_counts().reindex(levels, fill_value=0)
                shares = counts / (part.count() or np.nan)
                rows += [row | {"level": x, "count": counts[x], "share": shares[x]} for x in levels]
    columns = ["covariate", "cluster", "known", "missing", "mean", "sd", "level", "count", "share"]
    table = pd.DataFrame(rows, columns=columns).astype({"count": "Int64", "level": "str"})
    return table.merge(tests.assign(covariate=names), on="covariate")

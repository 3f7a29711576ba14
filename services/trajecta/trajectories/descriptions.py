"""Tables that describe one model's clusters, in original units and from observed values only."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import stdtrit

from trajecta.arrays import Floats, Ints
from trajecta.distance.series import Series
from trajecta.evaluation.groups import MAX_CATEGORIES, adjust, compare

TIME_BINS = 20


def _observations(
    observed: Series, times: Floats, names: list[str], labels: Ints
) -> Iterator[tuple[str, pd.DataFrame]]:
    cluster = labels[observed.owners]
    for channel, name in enumerate(names):
        table = {
            "cluster": cluster,
            "time": times[:, channel],
            "value": observed.values[:, channel],
        }
        yield name, pd.DataFrame(table).dropna()


def values(
    observed: Series, times: Floats, names: list[str], labels: Ints, ids: pa.ChunkedArray
) -> pd.DataFrame:
    """Every value that was used, at its point of the timeline."""
    patients = ids.take(observed.owners).to_pandas()
    tables = (
        table.assign(patient=patients, biomarker=name)
        for name, table in _observations(observed, times, names, labels)
    )
    return pd.concat(tables, ignore_index=True)[
        ["patient", "cluster", "biomarker", "time", "value"]
    ]


def courses(observed: Series, times: Floats, names: list[str], labels: Ints) -> pd.DataFrame:
    """The mean at each time with its 95% interval. Irregular times are put in bins."""
    tables = {}
    for name, table in _observations(observed, times, names, labels):
        if table["time"].nunique() > max(observed.lengths.max(), TIME_BINS):
            middles = pd.cut(table["time"], TIME_BINS).map(lambda interval: interval.mid)
            table["time"] = middles.astype(float)
        course = table.groupby(["cluster", "time"])["value"].agg(["count", "mean", "sem"])
        margin = course.pop("sem") * stdtrit(course["count"] - 1, 0.975)
        tables[name] = course.assign(low=course["mean"] - margin, high=course["mean"] + margin)
    return pd.concat(tables, names=["biomarker"]).reset_index()


def trends(observed: Series, times: Floats, names: list[str], labels: Ints) -> pd.DataFrame:
    """The least-squares line through all of a cluster's values."""
    rows = []
    for name, table in _observations(observed, times, names, labels):
        for cluster, part in table.groupby("cluster"):
            x, y = part["time"].to_numpy(), part["value"].to_numpy()
            slope = np.mean((x - x.mean()) * y) / x.var() if np.ptp(x) else np.nan
            rows.append((name, cluster, slope, y.mean() - slope * x.mean()))
    return pd.DataFrame(rows, columns=["biomarker", "cluster", "slope", "intercept"])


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

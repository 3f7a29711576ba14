"""Tables with a row for each patient."""

import numpy as np
import pandas as pd

from trajecta.cohort.cohort import Cohort


def labels_table(patients: pd.Series[str], cohort: Cohort, labels: np.ndarray) -> pd.DataFrame:
    """`labels` are those of the included patients."""
    reason, reasons = cohort.reason, list(cohort.summary.steps)
    cluster = np.zeros(len(reason), np.int64)
    cluster[reason < 0] = labels
    return pd.DataFrame(
        {
            "patient": patients,
            "cluster": pd.arrays.IntegerArray(cluster, mask=reason >= 0),
            "excluded": pd.array(reasons, dtype="str").take(reason, allow_fill=True),
        }
    )


def with_measures(labels: pd.DataFrame, **measures: np.ndarray) -> pd.DataFrame:
    """The included patients, each with their cluster and these figures."""
    included = labels[labels["excluded"].isna()].drop(columns="excluded")
    return included.assign(**measures).reset_index(drop=True)

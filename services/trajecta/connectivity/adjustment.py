"""What the tests of a study allow for, and the comparisons that its people permit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trajecta.arrays import Bools, Floats, Ints, true_spread
from trajecta.connectivity.amounts import about_amounts, amounts
from trajecta.connectivity.comparisons import Comparison
from trajecta.connectivity.nuisances import USUAL_NAMES, as_design, read_nuisances
from trajecta.connectivity.options import CHANGE_IN, EVERYONE, ScansSpec
from trajecta.connectivity.people import site_column
from trajecta.connectivity.study import Study
from trajecta.errors import some
from trajecta.io.summary import loosely
from trajecta.io.tables.table import Table
from trajecta.statistics import combat
from trajecta.statistics.adjusted import FEWEST_PEOPLE, LinearModel


@dataclass
class Adjustment:
    """The tables have a row for each of `Study.people`."""

    by_site: bool
    others: pd.DataFrame  # all else that the tests allow for
    usual: pd.DataFrame  # age, sex and motion, whether or not they do
    outcome: str | None

    def names(self) -> list[str]:
        others = list(self.others.columns)
        return ["site", *others] if self.by_site else others

    def among(self, rows: Bools) -> Adjustment:
        return replace(self, others=self.others[rows], usual=self.usual[rows])

    def harmonise(self, features: np.ndarray, people: pd.DataFrame, training: Bools) -> Floats:
        """By ComBat. It keeps the effects of the covariates, and never sees a group or outcome."""
        known = pd.get_dummies(self.others, drop_first=True) if self.others.size else self.others
        covariates = known.astype(float).fillna(known[training].mean()).fillna(0).to_numpy()
        return combat.harmonise(features, pd.factorize(people["site"])[0], covariates, training)

    def comparisons(self, people: pd.DataFrame) -> list[Comparison]:
        """Each session apart, and each against the first, so that no test has anyone twice."""
        rows = people.reset_index().pivot(index="participant", columns="order", values="index")
        found = [self._between_people(people, rows[each].dropna().to_numpy(int)) for each in rows]
        for later in rows.columns[1:]:
            before, after = rows[[rows.columns[0], later]].dropna().to_numpy(int).T
            if len(after):
                found.append(self._within_people(people, after, before))
                found.append(self._between_people(people, after, before))
                found.append(self._with_change_of_outcome(people, after, before))
        return [each for each in found if each]

    def _between_people(
        self, people: pd.DataFrame, rows: Ints, before: Ints | None = None
    ) -> Comparison | None:
        own, unit = people.iloc[rows], 1.0
        if self.outcome:
            values = people["outcome"].to_numpy()[rows if before is None else before]
            unit = float(true_spread(np.array(values.std()), own["outcome"].abs().max())) or np.inf
            names, terms = [self.outcome], ((values - values.mean()) / unit)[:, None]
        elif own["is_case"].nunique() == 2:
            names = sorted(own["group"][own["is_case"]].unique())
            terms = own["group"].to_numpy()[:, None] == names
        else:
            return None
        sites = own["site"] if self.by_site else own["site"].str[:0]
        design = as_design(self.others.iloc[rows if before is None else before], sites)
        baseline = ""
        if before is not None:
            design = np.hstack([design, self._changes(people, rows, before)])
            baseline = people["session"].iloc[before[0]]
        model = LinearModel(terms, design, np.asarray(pd.factorize(sites)[0]))
        return Comparison(names, model, rows, own["session"].iloc[0], before, baseline, unit)

    def _with_change_of_outcome(
        self, people: pd.DataFrame, rows: Ints, before: Ints
    ) -> Comparison | None:
        """None unless the outcome changed, and otherwise in some people than in the rest."""
        outcome = people["outcome"].to_numpy(copy=True)
        outcome[before] = change = (outcome[rows] - outcome[before]).round(9)
        if (
            not self.outcome
            or len(change) - np.unique(change, return_counts=True)[1].max() < FEWEST_PEOPLE
        ):
            return None
        changed = replace(self, outcome=CHANGE_IN + self.outcome)
        return changed._between_people(people.assign(outcome=outcome), rows, before)

    def _within_people(self, people: pd.DataFrame, rows: Ints, before: Ints) -> Comparison:
        constant, changes = np.ones((len(rows), 1)), self._changes(people, rows, before)
        model = LinearModel(constant, changes, np.zeros(len(rows), np.int64), is_paired=True)
        session, baseline = people["session"].iloc[[rows[0], before[0]]]
        return Comparison([EVERYONE], model, rows, session, before, baseline)

    def _changes(self, people: pd.DataFrame, rows: Ints, before: Ints) -> Floats:
        """In what is allowed for. Not in age, since getting older is what a later session means."""
        table = self.others[
            [n for n in self.others.columns if loosely(n) not in USUAL_NAMES["age"]]
        ]
        sites = people["site"] if self.by_site else people["site"].str[:0]
        values = pd.get_dummies(pd.concat([table, sites], axis="columns")).to_numpy(np.float64)
        changes = np.nan_to_num(values[rows] - values[before])
        return np.asarray(changes / np.maximum(np.abs(changes).max(axis=0), 1e-300))

    def inseparable(self, people: pd.DataFrame) -> list[str]:
        """The groups, or the outcome, that cannot be told apart from what is allowed for."""
        first = [each for each in self.comparisons(people) if each.before is None][:1]
        return [
            term
            for each in first
            for term, can in zip(each.terms, each.model.are_separable(), strict=True)
            if not can
        ]

    def warnings(self, people: pd.DataFrame) -> list[str]:
        names, rows = ", ".join(self.names()), "sessions" if people["session"].any() else "people"
        found = [
            f"{name!r} is missing for {count} of {len(self.others)} {rows}, in whom the tests "
            "cannot allow for it."
            for name, count in self.others.isna().sum().items()
            if count
        ]
        found += about_amounts(people)
        if inseparable := self.inseparable(people):
            found.append(
                f"{'Outcome' if self.outcome else 'Group'} {some(inseparable)} cannot be told "
                f"apart from {names}, so it is not tested, and a prediction may reflect only that."
            )
        return found + [
            f"The change from {each.baseline!r} to {each.session!r} cannot be told apart from one "
            f"in {names}, so it is not tested."
            for each in self.comparisons(people)
            if each.model.is_paired and not each.model.are_separable().all()
        ]


def choose_adjustment(dataset: Table, study: Study[Any], spec: ScansSpec) -> Adjustment:
    people = study.people
    outcome = spec.outcome and dataset.summary.column(spec.outcome, "outcome").name
    usual, has_sites = read_nuisances(dataset, study, None, outcome), people["site"].nunique() > 1
    if spec.adjust_for is None:
        others = pd.concat([usual.loc[:, usual.nunique() > 1], amounts(people)], axis="columns")
        return Adjustment(has_sites, others, usual, outcome)
    site = site_column(dataset, spec)
    named = [name for name in spec.adjust_for if dataset.summary.find(name) != site]
    # A group that is a site of its own would be a finding about that site, whatever the spec says.
    is_a_site = Adjustment(True, usual[[]], usual, outcome).inseparable(people)
    by_site = has_sites and (len(named) < len(spec.adjust_for) or bool(is_a_site))
    return Adjustment(by_site, read_nuisances(dataset, study, named, outcome), usual, outcome)

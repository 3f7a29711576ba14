"""What one person's session recorded: one run, or several after each other."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trajecta.arrays import Bools, Floats, Ints, true_spread


class Recording(NamedTuple):
    values: Floats  # by sample and region; interpolated where censored
    kept: Bools  # the samples that are not censored
    run: Ints  # of each sample, from 0

    @classmethod
    def of(cls, values: Floats, kept: Bools | None = None) -> Recording:
        """A single run."""
        kept = np.ones(len(values), bool) if kept is None else kept
        return cls(values, kept, np.zeros(len(values), np.int64))

    @classmethod
    def join(cls, runs: Sequence[Recording]) -> Recording:
        if len(runs) == 1:
            return runs[0]
        values, kept, _ = map(np.concatenate, zip(*runs, strict=True))
        return cls(values, kept, np.repeat(np.arange(len(runs)), [len(each.kept) for each in runs]))

    def runs(self) -> list[Recording]:
        bounds = np.searchsorted(self.run, np.arange(self.run[-1] + 2))
        return [
            Recording.of(self.values[a:b], self.kept[a:b]) for a, b in itertools.pairwise(bounds)
        ]

    def by_run(self, change: Callable[[Recording], Floats]) -> Recording:
        """With other values, which each run gives on its own."""
        return self._replace(values=np.concatenate([change(run) for run in self.runs()]))

    def standardised(self) -> Recording:
        """Runs differ in their level and scale, which would pass for correlation."""

        def z_scores(run: Recording) -> Floats:
            mean = run.values[run.kept].mean(axis=0)
            spread = true_spread(run.values[run.kept].std(axis=0), mean)
            return np.asarray((run.values - mean) / np.where(spread, spread, np.inf))

        return self.by_run(z_scores)

    def correlations(self) -> Floats:
        """The square matrix, over all that is kept. A constant correlates 0 with all others."""
        scores = self.standardised().values[self.kept]
        square = scores.T @ scores / len(scores)
        np.fill_diagonal(square, 1)
        return np.asarray(square)

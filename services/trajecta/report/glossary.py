"""The technical words of reports. Each is explained below the place where it first appears."""

import re
from collections.abc import Iterable

# The word as it is shown, a pattern that finds it, and what it means.
_TERMS = [
    ("p", r"\bp [=<]|^p( \(|$)|p-value", "the chance of a result this strong if there were no real effect"),
    ("95% interval", r"95% (interval|confidence|from)", "the range of values that the data are compatible with"),
    ("SD", r"\bSD\b", "standard deviation, the usual distance of a value from the mean"),
    ("SE", r"\bSE\b|[Ss]tandard error", "standard error, how far an estimate would vary between studies like this one"),
    ("Standardised difference", r"[Ss]tandardised difference", "a difference in units of the spread within the groups; 0.2 is small, and 0.8 large"),
    ("Holm", r"\bHolm", "a correction of p-values for the number of tests"),
    ("Permutation", r"[Pp]ermutation", "a test that shuffles the labels many times, to see what chance alone gives"),
    ("Bootstrap", r"[Bb]ootstrap", "repeating the analysis on many redrawn or simulated cohorts"),
    ("k", r"\bk =|\(k\)|^k$", "the number of clusters, classes or states"),
    ("Noise", r"^Noise|\bas noise|% noise|are noise", "those who belong to no cluster"),
    ("Admissible", r"[Aa]dmissible", "with no tiny cluster and few patients left out, so that the model may be selected"),
    ("Silhouette", r"[Ss]ilhouette", "how much nearer a member is to its own cluster than to the next, from −1 to 1"),
    ("DTW", r"(?<!-)\bDTW\b|[Dd]ynamic time warping", "dynamic time warping, a distance between two courses that lets one run ahead of the other"),
    ("ADTW", r"\bADTW\b|[Aa]merced", "amerced DTW, in which each step of running ahead costs the “warp penalty”"),
    ("Soft-DTW", r"[Ss]oft-DTW", "a DTW that weighs all ways of aligning two courses, the more evenly the higher “gamma” is"),
    ("MSM", r"\bMSM\b|move-split-merge", "the cost of turning one course into another by moving, splitting and merging values; with “slopes”, also their changes"),
    ("TWE", r"\bTWE\b|time warp edit", "the cost of turning one course into another by matching and dropping values, in which “stiffness” prices a difference in time"),
    ("Shape-based distance", r"shape-based", "one minus the highest correlation of two courses as one slides along the other; k-means with it is called k-Shape"),
    ("Spectral clustering", r"[Ss]pectral", "links each patient to their nearest neighbours, and cuts that graph where few links cross"),
    ("Radius", r"\bradius \d", "by how many time points one course may run ahead of another"),
    ("Euclidean distance", r"Euclidean", "the straight-line distance, which compares values at the same time only"),
    ("Medoid", r"(?<![Kk]-)\b[Mm]edoid", "the member of a cluster who is nearest to all the others"),
    ("k-medoids", r"[Kk]-medoids", "clustering around k of the patients themselves"),
    ("k-means", r"[Kk]-means", "clustering around k averages"),
    ("Hierarchical clustering", r"[Hh]ierarchical|[Dd]endrogram|Ward’s", "joins the nearest groups step by step; the tree of those steps is a dendrogram"),
    ("Linkage", r"\blinkage", "the rule for the distance between two groups"),
    ("DBSCAN", r"DBSCAN", "finds dense groups: each has at least “min samples” members within the distance “eps” of each other"),
    ("Self-organising map", r"[Ss]elf-organising map", "a grid of prototypes, called neurons, on which similar patients lie close together"),
    ("Gaussian mixture", r"Gaussian mixture", "a model in which each cluster is a normal distribution"),
    ("Jaccard index", r"Jaccard", "the overlap of two groups, from 0 to 1"),
    ("Adjusted Rand index", r"Rand index", "the agreement of two groupings: 1 if they are the same, and near 0 if unrelated"),
    ("Kappa", r"\bkappa", "agreement beyond chance, from 0 to 1"),
    ("Mixed model", r"mixed model", "a regression in which each patient has their own level and slope around the mean"),
    ("Progression Accuracy", r"Progression [Aa]ccuracy", "the share of patients whose cluster tells whether their diagnosis worsened, averaged over pairs of clusters"),
    ("Landmark", r"[Ll]andmark", "the time from which survival is compared; only values from before it decide a patient’s group"),
    ("Hazard", r"[Hh]azard", "the rate of the event among those still without it; a ratio above 1 means that it comes sooner"),
    ("Log-rank test", r"[Ll]og-rank", "tests whether survival curves differ"),
    ("Kaplan-Meier curve", r"Kaplan-Meier", "the share still without the event, allowing for those whose follow-up ended"),
    ("Censored", r"[Cc]ensored patient|were censored", "followed until then without the event"),
    ("Competing event", r"[Cc]ompeting", "one that rules out the event of interest"),
    ("Cumulative incidence", r"[Cc]umulative incidence", "the share who have had the event by a time, allowing for competing events"),
    ("Cox model", r"\bCox\b", "a regression of the hazard, which takes each ratio to be constant over time"),
    ("Schoenfeld residuals", r"Schoenfeld", "they show whether a hazard ratio changes over time"),
    ("Weibull", r"Weibull", "a hazard that rises (shape above 1) or falls steadily with time"),
    ("Latent class", r"[Ll]atent.class", "a group that is not observed, but inferred from the courses"),
    ("Random effects", r"[Rr]andom (effect|intercept|slope|curve)", "how far each patient’s own level, slope or curve departs from their class’s"),
    ("Spline", r"\b[Ss]pline", "a smooth curve of pieces that join at points called knots"),
    ("Posterior", r"[Pp]osterior", "the probability that a patient belongs to a class, given their values"),
    ("Entropy", r"[Ee]ntropy", "how surely patients can be assigned, from 0 to 1; 0.8 is good"),
    ("Likelihood", r"[Ll]ikelihood", "how probable the data are under a model; higher is a closer fit"),
    ("BIC", r"\b[AB]IC\b", "like AIC, a model’s misfit plus a penalty for its parameters; lower is better"),
    ("Odds ratio", r"[Oo]dds ratio", "above 1, the class is likelier with more of the covariate"),
    ("BCH", r"\bBCH\b", "weights that undo the mixing of classes by wrong assignments"),
    ("Connectivity state", r"connectivity state", "a pattern of correlations between regions that recurs over time"),
    ("Window", r"\b[Ww]indows?\b", "a short stretch of a scan"),
    ("TR", r"\bTRs?\b", "the time between two samples of a scan"),
    ("Surrogate", r"[Ss]urrogate", "a scrambled scan with the same correlations, but no change in them over time"),
    ("Censored sample", r"censored samples?", "one that is left out, mostly because the head moved"),
    ("Framewise displacement", r"[Ff]ramewise displacement|\bmean_fd\b", "how far the head moved from one sample to the next"),
    ("Hidden Markov model", r"[Hh]idden Markov", "it gives each sample a state, and learns how likely each state is to follow another"),
    ("LEiDA", r"LEiDA", "clusters the main pattern of which regions swing in step at each sample"),
    ("Meta-state", r"[Mm]eta-state", "how near a window is to each of the states, in four steps"),
    ("Edge", r"\b[Ee]dges?\b", "the connectivity between one pair of regions"),
    ("False discovery rate", r"false discovery rate", "the share of the findings that is expected to be false"),
    ("Graphical lasso", r"graphical lasso", "steadies the correlations of a short window by dropping weak direct links"),
    ("Tangent space", r"[Tt]angent-space", "each person’s connectivity as a departure from the group’s mean, with the edges made less dependent"),
    ("ComBat", r"ComBat", "gives the features the same level and spread at every site"),
    ("Ridge regression", r"[Rr]idge regression", "a linear prediction whose weights are held back, so that it does not learn noise"),
    ("Dwell time", r"[Dd]well time", "how long a person stays in a state at a stretch"),
    ("Betas", r"\b[Bb]etas?\b", "how much a person’s windows resemble each state of the controls, and of the patients"),
    ("Static connectivity", r"[Ss]tatic", "that of the whole scan, without windows"),
    ("Fisher z", r"Fisher( z|-transformed)", "a correlation on a scale that has no bounds"),
    ("Principal components", r"[Pp]rincipal component", "the directions in which the data vary most"),
    ("Elbow", r"\b[Ee]lbow", "the number of states after which more gain little"),
    ("ICA", r"\bICA\b", "independent component analysis, which finds networks in the images themselves"),
    ("Confounds", r"\bconfounds\b", "signals such as head motion that do not come from the brain"),
    ("AUC", r"\bAUC", "the chance that a patient scores above a control; 0.5 is guessing, and 1 is perfect"),
    ("ROC curve", r"\bROC\b", "the share of patients found (sensitivity) against the share of controls wrongly flagged, at every threshold"),
    ("Held out", r"[Hh]eld.out|\bfolds?\b", "people are tested in groups, called folds, with models that were fitted without them"),
    ("Φ²", r"Φ²", "Hoeffding’s measure of dependence, which also sees relations that are not straight lines"),
    ("Seed", r"’s seed|^Seed$", "the core of a network, with which its other regions are compared"),
    ("XGBoost", r"XGBoost", "a classifier that adds up many small decision trees"),
    ("Support vector machine", r"support vector machine", "a classifier that looks for the widest margin between two groups"),
    ("Venkatraman’s test", r"Venkatraman", "tests whether two ROC curves differ anywhere"),
]  # fmt: skip
TERMS = {word: (re.compile(pattern, re.MULTILINE), meaning) for word, pattern, meaning in _TERMS}


class Explainer:
    def __init__(self) -> None:
        self._left = dict(TERMS)

    def new_in(self, texts: Iterable[str]) -> dict[str, str]:
        """The terms that no earlier text had, in their order here, with their meanings."""
        text = "\n".join(dict.fromkeys(texts))
        found = {
            w: at.start() for w, (pattern, _) in self._left.items() if (at := pattern.search(text))
        }
        return {word: self._left.pop(word)[1] for word in sorted(found, key=found.__getitem__)}

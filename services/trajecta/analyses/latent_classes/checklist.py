"""Where a report has what the GRoLTS checklist asks for (van de Schoot et al. 2017)."""

import pandas as pd

from trajecta.analyses.latent_classes.result import LatentClassesResult
from trajecta.report.blocks import Table
from trajecta.report.words import spoken

ALL_MODELS = "The models compared: All models"


def checklist(result: LatentClassesResult) -> Table:
    spec, model = result.spec, result.model()
    fitted = [each for each in result.models if each.converged]

    def tried(field: str) -> str:
        values = list(dict.fromkeys(getattr(each, field) for each in fitted))
        if len(values) > 1:
            return f"{ALL_MODELS} ({', '.join(map(spoken, values))})"
        return f"Only “{spoken(values[0])}” was tried. Add a method with another “{field}”, or say why not."

    has_covariates = spec.covariates or spec.model_covariates()
    rows = [
        ("1", "The measure of time", "Methods"),
        ("2", "Mean and spread of time at each wave", "The data: Times of the visits"),
        ("3a", "Why values are missing", "Methods states the assumption. Whether it is plausible is for you to say."),
        ("3b", "What goes with dropout", "Are they real?: Follow-up audit, for the classes. Other causes are for you to add." if result.evidence and model.k > 1 else "For you to add."),
        ("3c", "How missing values were handled", "Methods; The data: Flow of patients"),
        ("4", "The distribution of the values", "The data: Distribution"),
        ("5", "Software", "Methods"),
        ("6a", "Other forms of variation within classes", tried("random")),
        ("6b", "Variances that differ between classes", tried("variances")),
        ("7", "Other shapes of curve", tried("curve")),
        ("8", "Covariates, so that the analysis can be repeated", "Methods: The spec" if has_covariates else "None were used."),
        ("9", "Starts and iterations", f"Methods; {ALL_MODELS}"),
        ("10", "How the model was selected", "Methods" + "; The models compared: BIC by number of classes" * (sum(bool(each.rank) for each in fitted) > 1)),
        ("11", "All models, with that of one class", ALL_MODELS if any(each.k == 1 for each in fitted) else "No model with one class was fitted. Add 1 to “k”."),
        ("12", "Class sizes of each model", ALL_MODELS),
        ("13", "Entropy", ALL_MODELS if model.k > 1 else "One class has none."),
        ("14a", "A plot of the selected curves", "The classes: Course"),
        ("14b", "A plot of each model's curves", "The models compared, for the selected method and the best of each other. The table “curves” has those of any model."),
        ("14c", "The curves with the patients' own courses", "The classes: Course"),
        ("15", "The selected model in numbers", "Estimates" + "; The classes: How surely patients are classified" * (model.k > 1)),
        ("16", "The code", "Methods: The spec"),
    ]  # fmt: skip
    return Table(
        "GRoLTS checklist", pd.DataFrame(rows, columns=["Item", "Asks for", "Where it stands"])
    )

"""A result in a few lines of the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

SHOWN_MODELS = 8


def print_summary(result: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)  # names stay as users wrote them
    _PRINTERS[result["analysis"]](console, result)
    for warning in result["warnings"]:
        console.print(f"Warning: {warning}")


def _print_cohort(console: Console, cohort: dict[str, Any]) -> None:
    lost = ", ".join(f"{n} {why.replace('_', ' ')}" for why, n in cohort["excluded"].items())
    console.print(
        f"{cohort['included']} of {cohort['patients']} patients included"
        + (f" (excluded: {lost})." if lost else ".")
    )


def _print_assigned(console: Console, result: dict[str, Any]) -> None:
    _print_cohort(console, result["cohort"])
    sizes = ", ".join(map(str, result["sizes"]))
    console.print(f"Patients per cluster: {sizes}. Unlike every cluster: {result['unusual']}.")
    if (rand := (result["validation"] or {}).get("adjusted_rand_index")) is not None:
        console.print(f"Clustered afresh, they agree at an adjusted Rand index of {rand:.2f}.")
    _print_survival(console, result["survival"])


def _print_models(console: Console, result: dict[str, Any]) -> None:
    _print_cohort(console, result["cohort"])
    select_by = result["spec"]["select_by"]
    score = "silhouette" if select_by == "separation" else select_by
    table = Table("", "method", "k", "sizes", score.replace("_", " "), "", box=box.SIMPLE_HEAD)
    ranked = sorted((m for m in result["models"] if m["rank"]), key=lambda model: model["rank"])
    for model in ranked[:SHOWN_MODELS]:
        notes = {
            "selected": model["id"] == result["selected"],
            "separated": model["separated"],
            "not admissible": not model["admissible"],
        }
        of = f" of {' + '.join(model['biomarkers'])}" if len(result["cohorts"]) > 1 else ""
        table.add_row(
            model["id"],
            f"{model['algorithm']} on {model['representation']}{of}",
            str(model["k"]),
            " ".join(map(str, model["sizes"][:10])),
            f"{model[score]:.3f}" if model[score] is not None else "",
            ", ".join(note for note, holds in notes.items() if holds),
        )
    console.print(table)
    if evidence := result["evidence"]:
        _print_verdict(console, evidence)
    _print_survival(console, result["survival"])


def _print_verdict(console: Console, evidence: dict[str, Any]) -> None:
    console.print(f"Verdict: {evidence['verdict'].replace('_', ' ')}. {evidence['sentence']}")


def _print_survival(console: Console, survival: dict[str, Any] | None) -> None:
    if survival and (p := survival["log_rank_p_value"]) is not None:
        console.print(f"Survival after time {survival['landmark']:g}: log-rank p = {p:.2g}.")


def _print_states(console: Console, result: dict[str, Any]) -> None:
    console.print(
        f"{result['people']} people, {len(result['regions'])} regions, {result['windows']} windows."
    )
    for states in result["states"]:
        shares = ", ".join(f"{share:.0%}" for share in states["occupancy"])
        console.print(
            f"{states['id']}: {states['algorithm']} finds {states['k']} states ({shares})."
        )
        if evidence := states.get("evidence"):
            _print_verdict(console, evidence)
    table = Table("states", "features", "classifier", "AUC", "95% interval", box=box.SIMPLE_HEAD)
    for row in result["classification"]:
        interval = "{:.2f} to {:.2f}".format(*row["auc_interval"])
        table.add_row(
            row["algorithm"], row["features"], row["classifier"], f"{row['auc']:.3f}", interval
        )
    if table.rows:
        console.print(table)


def _print_contrasts(console: Console, result: dict[str, Any]) -> None:
    table = Table("groups", "measure", "AUC", "accuracy", "best in training", box=box.SIMPLE_HEAD)
    for row in result["contrasts"]:
        best = row["ranking"][0]
        choice = " + ".join(best["networks"]) + (
            f", {best['window']} samples" if best["window"] else ""
        )
        table.add_row(
            " vs ".join(row["groups"]),
            row["measure"],
            f"{row['auc']:.3f}",
            f"{row['accuracy']:.0%}",
            choice,
        )
    console.print(table)


_PRINTERS = {
    "trajectories": _print_models,
    "assign": _print_assigned,
    "connectivity_states": _print_states,
    "connectivity_fluctuations": _print_contrasts,
}

"""Both default models beside CatBoost, stopped LightGBM, ChimeraBoost and EBM.

python -m benchmarks.accuracy.modern FOLDER [--models ...] [--tables] [--plot FILE]

FOLDER holds `tune/` and `report/`, of Parquet files whose last column is `target`. A score is the
geometric mean over the tables of a model's loss over CatBoost's: log loss for classes, and RMSE for
numbers. Results are kept in benchmarks/results/ under the version of the code that gave them, so a
run resumes, and measures again whatever has changed.
"""

import argparse
import signal
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from numba.core.event import install_recorder
from threadpoolctl import threadpool_limits

import interplay
from benchmarks.accuracy import peers
from benchmarks.accuracy.protocol import Table, measure
from benchmarks.harness import Journal, code_version, print_table

REFERENCE = "CatBoost"
EBM_SECONDS = 300  # EBM is slow on wide tables and many-valued categories, and sits those out.
MANY_REPEATS = 0.1


def ours(has_classes, **settings):
    kind = interplay.InterplayClassifier if has_classes else interplay.InterplayRegressor
    return kind(**settings)


MODELS = {
    "interplay": ours,
    "interplay, max_order=2": partial(ours, max_order=2),
    "CatBoost": peers.CatBoost,
    "LightGBM, stopped": peers.StoppedLightGBM,
    "ChimeraBoost": peers.ChimeraBoost,
    "EBM": peers.EBM,
}


def read_tables(folder):
    """Leave out MIC, on whose 94 columns of categories and 8 classes CatBoost is very slow."""
    return [Table.read(path) for path in sorted(folder.glob("*.parquet")) if path.stem != "MIC"]


@cache
def warm_up(model, folder):
    """Compile or load whatever the model needs, for each kind of target and column."""
    for name in ("churn", "website_phishing", "Food_Delivery_Time"):
        table = Table.read(folder / "tune" / f"{name}.parquet")
        rows = slice(60 if model in ("CatBoost", "EBM") else 4000)
        fitted = MODELS[model](table.has_classes).fit(table.X[rows], table.y[rows])
        (fitted.predict_proba if table.has_classes else fitted.predict)(table.X[rows])


def run(model, table, folder):
    """Measure a model on a table, or give None if it runs out of time."""

    def give_up(*_):
        raise TimeoutError

    warm_up(model, folder)
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, EBM_SECONDS if model == "EBM" else 0)
    try:
        with install_recorder("numba:compile") as compiled:
            result = measure(MODELS[model], table)
        # A table may need a kernel that the warm-up did not.
        return measure(MODELS[model], table) if compiled.buffer else result
    except TimeoutError:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def results_of(model, tables, folder):
    package = getattr(MODELS[model], "package", "interplay")
    journal = Journal(f"modern.{model}.{code_version(package)}")
    found = {t.name: journal.get(t.name, partial(run, model, t, folder)) for t in tables}
    return {name: result for name, result in found.items() if result}


def ratios(results, model, reference, names, key):
    """Give a model's figure over the reference's, on the tables that both finished."""
    own, other = results[model], results[reference]
    return np.array([own[n][key] / other[n][key] for n in names if n in own and n in other])


def total_ratio(results, model, reference, names, key):
    shared = [n for n in names if n in results[model] and n in results[reference]]
    own, other = (sum(results[m][n][key] for n in shared) for m in (model, reference))
    return own / other


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def print_scores(title, results, names, reference=REFERENCE):
    rows = []
    for model in results:
        if model != reference and len(losses := ratios(results, model, reference, names, "loss")):
            times = (total_ratio(results, model, reference, names, k) for k in ("fit", "predict"))
            scores = f"{geometric_mean(losses):.3f}", f"{(losses < 1).sum()} of {len(losses)}"
            rows.append([model, *scores, f"{losses.max():.3f}", *(f"{t:.3f}" for t in times)])
    header = [f"{title}, over {reference}", "Score", "Lower on", "Worst", "Fit time", "Predict"]
    print_table(header, rows)


def print_tables(results, tables):
    def cell(model, name):
        own = results[model].get(name)
        return f"{own['loss'] / results[REFERENCE][name]['loss']:.3f}" if own else ""

    others = [model for model in results if model != REFERENCE]
    rows = []
    for table in tables:
        coverage = results.get("interplay", {}).get(table.name, {}).get("coverage")
        name = table.name + (" (repeats)" if table.repeated_share >= MANY_REPEATS else "")
        cells = (cell(model, table.name) for model in others)
        loss = results[REFERENCE][table.name]["loss"]
        rows.append([name, f"{loss:.4g}", *cells, f"{coverage:.1%}" if coverage else ""])
    print_table(["Table", f"{REFERENCE}'s loss", *others, "90% interval covers"], rows)


def plot(results, groups, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axis, (title, names) in zip(figure.subplots(1, 2), groups.items(), strict=True):
        for model, marker in zip(results, "os*^Dv", strict=False):
            losses = ratios(results, model, REFERENCE, names, "loss")
            point = total_ratio(results, model, REFERENCE, names, "fit"), geometric_mean(losses)
            colour = "tab:red" if model.startswith("interplay") else "tab:gray"
            label = model if len(losses) == len(names) else f"{model} ({len(losses)} tables)"
            axis.plot(*point, marker, color=colour, markersize=8, label=label)
        axis.legend(fontsize=8, loc="lower right")
        axis.set(xscale="log", xlabel="fit time over CatBoost's", ylabel="loss over CatBoost's")
        axis.set_title(f"{title}: {len(names)} reporting tables")
        axis.margins(0.1)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--parts", nargs="+", default=["tune", "report"])
    parser.add_argument("--tables", action="store_true", help="also list every table")
    parser.add_argument("--plot", help="draw loss against fit time in this file")
    arguments = parser.parse_args()
    for part in arguments.parts:
        tables = read_tables(arguments.folder / part)
        models = [m for m in MODELS if m in (*arguments.models, REFERENCE)]
        # Nothing was tuned against EBM, and it is slow.
        models = [m for m in models if m != "EBM" or part == "report"]
        results = {model: results_of(model, tables, arguments.folder) for model in models}
        groups = {
            title: [table.name for table in tables if table.has_classes == has_classes]
            for title, has_classes in (("Classes", True), ("Numbers", False))
        }
        for title, names in groups.items():
            print_scores(f"{title}, {part}", results, names)
            if "EBM" in results:
                print_scores(f"{title}, {part}", results, names, reference="EBM")
        if arguments.tables:
            print_tables(results, tables)
        if arguments.plot and part == "report":
            plot(results, groups, arguments.plot)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()

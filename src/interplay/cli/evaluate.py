"""``interplay evaluate``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from interplay.cli import options
from interplay.cli.terminal import note, say, say_json, say_table
from interplay.runtime.errors import check_integer, require
from interplay.tables.options import ReadOptions

if TYPE_CHECKING:
    from interplay.evaluation.validation import Evaluation


@options.reads_tables
def evaluate(
    data: options.Data,
    target: options.Target,
    reading: ReadOptions,
    time: Annotated[
        str | None, Option(metavar="COL", help="Test on the latest rows by this column.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Keep the rows that share this column in one fold.")
    ] = None,
    folds: Annotated[int, Option(metavar="K", help="Hold out a K-th of the rows at a time.")] = 5,
    model: options.Family = "auto",
    n: options.Order = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    weight: options.Weight = None,
    max_order: options.MaxOrder = None,
    increasing: options.Increasing = None,
    decreasing: options.Decreasing = None,
    time_limit: options.TimeLimit = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Score a model on held-out rows, beside the base rate and logistic regression."""
    import pyarrow as pa

    from interplay.cli.inputs import read_examples
    from interplay.cli.models import Request, read_settings, read_shape
    from interplay.evaluation import validation
    from interplay.tables.names import name_key

    require(time is None or group is None, "Give --time or --group, not both.")
    check_integer("--folds", folds, 2)
    request = Request.of(
        model,
        read_settings(n, time_limit, seed, settings)
        | read_shape(max_order, increasing, decreasing),
        None,
        numeric or (),
    )
    examples = read_examples(
        data, target, reading, ignore=ignore, categorical=categorical, numeric=numeric,
        weight=weight, split_by=group if time is None else time,
    )  # fmt: skip
    inputs = examples.X.column_names
    declared = set(map(name_key, numeric or ()))
    numbers = [name for name in (target, *inputs) if name_key(name) in declared]
    estimator = request.estimator(pa.chunked_array([examples.y]), target, inputs, numbers)
    result = validation.evaluate(
        estimator, examples.X, examples.y, folds=folds, sample_weight=examples.weights,
        random_state=seed, **{"groups" if time is None else "time": examples.split_by},
    )  # fmt: skip
    if as_json:
        say_json({**vars(result), "lost_to": result.lost_to})
    else:
        _print_scores(result)
    if result.lost_to:
        note(f"warning: On held-out rows the model loses to {' and '.join(result.lost_to)}.")


def _print_scores(result: "Evaluation") -> None:
    from interplay.evaluation.metrics import SCORE_FORMATS, format_score

    headers = [SCORE_FORMATS[key][0] for key in next(iter(result.scores.values()))]
    rows = []
    for name, own in result.scores.items():
        spreads = (format_score(key, value) for key, value in result.spreads[name].items())
        rows += [[name, *map(format_score, own, own.values())], ["  standard error", *spreads]]
    say(result.split[0].upper() + result.split[1:])
    say()
    say_table(["model", *headers], rows, right=headers)
    if result.rare_class is not None:
        say()
        say(f"Average precision and recall are of the rarest class, {result.rare_class!r}.")

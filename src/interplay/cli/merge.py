"""``interplay merge``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from interplay.cli.terminal import note
from interplay.runtime.errors import InputError, require


def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Two or more models.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="Where to save the sum.")
    ],
) -> None:
    """Join models of different rows: ande models, or ones fitted with --updatable."""
    from interplay.cli.saved import open_updatable
    from interplay.combined.updating.estimator import refitting_once
    from interplay.storage.locks import locked
    from interplay.storage.model_file import write_model

    require(len(models) > 1, "merge needs two or more models.")
    require(
        len({path.resolve() for path in models}) == len(models),
        "A model is listed twice, and its rows would count twice.",
    )
    first, *others = models
    with locked(output):
        total = open_updatable(first, "merge")
        with refitting_once(total.estimator):
            for path in others:
                shard = open_updatable(path, "merge")
                try:
                    if total.recipe and shard.recipe:
                        total.recipe.check_same_target(shard.recipe)
                    total.estimator.merge(shard.estimator)
                except InputError as error:
                    advice = f"{path} with --schema {first}"
                    reason = str(error).replace("both with the same schema=", advice)
                    raise InputError(f"{path} does not merge with {first}. {reason}") from None
        write_model(total, output)
    note(f"Merged {len(models)} models. Saved {output}")

"""``interplay merge``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from interplay.cli.terminal import note
from interplay.runtime.errors import InputError, require


def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Two or more ande models.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="Where to save the sum.")
    ],
) -> None:
    """Add up ande models that were fitted on different rows."""
    from interplay.cli.saved import open_counts
    from interplay.storage.locks import locked
    from interplay.storage.model_file import write_model

    require(len(models) > 1, "merge needs two or more models.")
    require(
        len({path.resolve() for path in models}) == len(models),
        "A model is listed twice, and its rows would count twice.",
    )
    with locked(output):
        total = open_counts(models[0], "merge")
        for path in models[1:]:
            shard = open_counts(path, "merge")
            try:
                if total.recipe and shard.recipe:
                    total.recipe.check_same_target(shard.recipe)
                total.estimator.merge(shard.estimator)
            except InputError as error:
                advice = f"--schema {models[0]}"
                reason = str(error).replace("both with the same schema=", f"{path} with {advice}")
                raise InputError(f"{path} does not merge with {models[0]}. {reason}") from None
        write_model(total, output)
    note(f"Merged {len(models)} models. Saved {output}")

"""``interplay show``."""

from typing import Annotated

from typer import Option

from interplay.cli import options


def show(
    model: options.ModelFile,
    everything: Annotated[bool, Option("--all", help="List every column, pair and term.")] = False,
    as_json: options.Json = False,
) -> None:
    """Describe a saved model: its strongest columns and interactions, and its terms."""
    from interplay.cli.models import open_model
    from interplay.cli.summary import print_summary, summarise, with_strengths
    from interplay.explanation.strengths import strengths

    stored = open_model(model)
    summary = with_strengths(summarise(stored), strengths(stored.estimator))
    print_summary(summary, as_json, most_lines=None if everything else 15)

"""``interplay show``."""

from typing import Annotated

from typer import Option

from interplay.cli import options


def show(
    model: options.ModelFile,
    everything: Annotated[bool, Option("--all", help="List every column, pair and term.")] = False,
    as_json: options.Json = False,
) -> None:
    """Describe a saved model: its strongest columns and interactions, its parts and terms."""
    from interplay.cli.saved import open_predictor
    from interplay.cli.summary import print_summary, summarise, with_strengths
    from interplay.explanation.strengths import strengths

    opened = open_predictor(model)
    summary = with_strengths(summarise(opened.contents), strengths(opened.model))
    print_summary(summary, as_json, most_lines=None if everything else 15)

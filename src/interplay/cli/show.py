"""``interplay show``."""

from interplay.cli import options


def show(model: options.ModelFile, as_json: options.Json = False) -> None:
    """Describe a saved model."""
    from interplay.cli.models import open_model
    from interplay.cli.summary import print_summary

    print_summary(open_model(model), as_json)

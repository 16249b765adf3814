"""Class labels and costs, as they are typed at the command line."""

from collections.abc import Sequence

from interplay.runtime.errors import InputError, listing, require


def read_costs(
    texts: Sequence[str], classes: Sequence[object]
) -> dict[tuple[object, object], float]:
    """Read TRUE:PREDICTED=COST, where a label may itself hold a colon or an equals sign.

    >>> read_costs([">50K:<=50K=5"], ["<=50K", ">50K"])
    {('>50K', '<=50K'): 5.0}
    """
    require(classes or not texts, "--cost is for classes; this model predicts a number.")
    return dict(_read_cost(text, classes) for text in texts)


def read_positive(text: str, classes: Sequence[object]) -> object:
    """Read the label of --positive."""
    require(classes, "--positive is for classes; this model predicts a number.")
    label = _find(text, classes)
    require(label is not None, f"--positive takes one of {listing(classes, 10)}; got {text!r}.")
    return label


def _find(text: str, classes: Sequence[object]) -> object | None:
    """Give the class that is written so; true and false may be in either case."""
    labels, text = {str(label): label for label in classes}, text.strip()
    if sorted(map(str.lower, labels)) == ["false", "true"]:
        labels, text = {name.lower(): label for name, label in labels.items()}, text.lower()
    return labels.get(text)


def _read_cost(text: str, classes: Sequence[object]) -> tuple[tuple[object, object], float]:
    outcome, _, amount = text.rpartition("=")
    pairs = (
        (_find(outcome[:at], classes), _find(outcome[at + 1 :], classes))
        for at, character in enumerate(outcome)
        if character == ":"
    )
    try:
        [pair] = (pair for pair in pairs if None not in pair)
        return pair, float(amount)
    except ValueError:
        raise InputError(
            f"--cost takes TRUE:PREDICTED=COST, with a number and two of the classes "
            f"{listing(classes, 10)}; got {text!r}."
        ) from None

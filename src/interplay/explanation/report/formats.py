"""How the report's figures are headed and written."""

from interplay.evaluation.metrics import SCORE_FORMATS

_SHARES = (
    "observed_rate predicted_rate flagged precision false_alarms threshold covered below above"
)
_FIXED_SCORES = {name: style for name, (_, style) in SCORE_FORMATS.items() if "g" not in style}

FORMATS = (
    dict.fromkeys(_SHARES.split(), ".1%")
    | {"interval": ".0%", "lift": ".2f", "rows": ",.0f"}
    | _FIXED_SCORES
)


def header(name: str) -> str:
    """Write the name of a figure for people."""
    return SCORE_FORMATS[name][0] if name in SCORE_FORMATS else name.replace("_", " ")

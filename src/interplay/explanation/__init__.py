"""Why a model predicts what it does: contributions, summaries, plots and a report."""

from typing import TYPE_CHECKING

from interplay.explanation.contributions import Explanation, explain
from interplay.explanation.effects import Effects, effects
from interplay.explanation.strengths import Strengths, strengths
from interplay.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from interplay.explanation.report.report import Report
else:  # The report needs scikit-learn, which explaining does not.
    __getattr__ = lazy_names(__name__, {"Report": "report.report"})

__all__ = ["Effects", "Explanation", "Report", "Strengths", "effects", "explain", "strengths"]

"""Why a model predicts what it does: contributions, summaries, plots and a report."""

from typing import TYPE_CHECKING

from interplay.explanation.contributions import Explanation, explain
from interplay.explanation.strengths import Strengths, strengths
from interplay.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from interplay.explanation.report import Report
else:  # The report needs scikit-learn, which explaining does not.
    __getattr__ = lazy_names(__name__, {"Report": "report"})

__all__ = ["Explanation", "Report", "Strengths", "explain", "strengths"]

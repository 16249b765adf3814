"""Why a model predicts what it does: contributions, summaries, plots and a report."""

from interplay.explanation.contributions import Explanation, explain
from interplay.explanation.report import Report
from interplay.explanation.strengths import Strengths, strengths

__all__ = ["Explanation", "Report", "Strengths", "explain", "strengths"]

"""Why a goal fired, or stayed silent, told from a trace in plain words."""

from percept.explain.why.explainer import Explainer
from percept.explain.why.explanation import Cause, Explanation, Stage, WhyReason
from percept.explain.why.from_state import explain_stored_incident, explain_stored_range
from percept.explain.why.from_trace import explain_incident, explain_range

__all__ = [
    "Cause",
    "Explainer",
    "Explanation",
    "Stage",
    "WhyReason",
    "explain_incident",
    "explain_range",
    "explain_stored_incident",
    "explain_stored_range",
]

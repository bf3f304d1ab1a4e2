"""Explains in plain words why a goal fired or stayed silent, by playing a trace again.

`request.py` reads the typed question, and `from_state.py` or `from_trace.py` finds the part of the trace. The
`Explainer` collects a `GoalActivity` from it, `candidates.py` and `silences.py` propose diagnoses, and
`conclusion.py` writes the `Explanation` from the best one.
"""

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

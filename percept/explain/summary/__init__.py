"""Says in a few lines, and with a chart, what a period held."""

from percept.explain.summary.picture import chart
from percept.explain.summary.ranges import range_to_summarize
from percept.explain.summary.summarizing import Summary, summarize

__all__ = ["Summary", "chart", "range_to_summarize", "summarize"]

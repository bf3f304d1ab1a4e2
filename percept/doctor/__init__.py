"""Whether a set-up is working, and what to do if not. It changes nothing in the state."""

from percept.doctor.examination import Options, examine
from percept.doctor.findings import Finding, Level, Report, Topic

__all__ = ["Finding", "Level", "Options", "Report", "Topic", "examine"]

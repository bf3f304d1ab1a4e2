"""Finds out whether a set-up is working, and says what to do if not. It changes nothing in the state."""

from percept.doctor.examination import DoctorOptions, examine
from percept.doctor.findings import DoctorReport, Finding, Level, Topic

__all__ = ["DoctorOptions", "DoctorReport", "Finding", "Level", "Topic", "examine"]

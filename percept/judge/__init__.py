"""Asking a vision model. The core imports `answers`, so nothing is imported here."""

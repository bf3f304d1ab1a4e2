"""Decides when a camera asks the judge, and turns the replies into verdicts for the core.

It is loaded only where a goal has a question.
"""

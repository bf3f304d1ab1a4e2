"""Asks a vision or language model, the judge, and decides when to ask it.

Nothing is imported here, so that a watch without questions loads no HTTP client.
"""

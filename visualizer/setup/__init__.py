"""Turns the set-up pages' forms into edits of the config file.

Nothing that a page sends is taken as a path or a variable, and no password is sent back to it.
"""

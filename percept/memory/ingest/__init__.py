"""Turns what people write into facts: house rules, notes, and lessons from marked incidents."""

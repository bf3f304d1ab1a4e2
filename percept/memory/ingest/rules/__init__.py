"""Turns house rules, written as Markdown decision records, into commitments."""

"""Carrying a Frigate config over."""

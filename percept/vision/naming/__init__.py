"""Naming things that the detector has no label for, with a model that matches pictures and words."""

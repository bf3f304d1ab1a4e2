"""Recognises people and things again by how they look, across all of a site's cameras."""

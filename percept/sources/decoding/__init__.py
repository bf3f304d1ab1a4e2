"""Decodes video with PyAV, for both video files and live cameras."""

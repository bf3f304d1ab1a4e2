"""Cameras that do not wait: RTSP, HTTP and local devices."""

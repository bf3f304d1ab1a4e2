"""Turns a camera's pixels into inputs for the core: motion, neural detections and picture faults."""

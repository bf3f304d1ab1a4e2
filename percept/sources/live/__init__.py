"""Reads live cameras: RTSP, HTTP and local devices.

A `stream_reader` thread receives packets over one `connection` after another, and queues them. `source`
decodes them on the frame loop's thread.
"""

"""Reads live cameras: RTSP, HTTP streams and snapshots, and local devices.

A `stream_reader` thread queues the packets that its `receiver` gets, from one `connection` after another
or from `snapshots`. `source` decodes them on the frame loop's thread.
"""

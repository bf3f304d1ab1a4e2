"""Runs cameras in worker processes: on this machine's cores, or on a Ray cluster.

The watch's own process stays the only writer of the state. There, `coordinator` turns the config into `jobs`,
gives each one to the worker that `placement` picks, and keeps a `connection` to every worker. A `backend`
starts the workers, and `ray/` holds the one for clusters.

A `worker` runs the usual frame loop for each job. The loop's `proxies` turn its use of the stores into typed
`calls`, which wait in a `call_queue` until the connection fetches them in one of its `messages`.
"""

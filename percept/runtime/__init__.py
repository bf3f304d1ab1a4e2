"""Runs a watch: the threads, clocks and disks around the pure core."""

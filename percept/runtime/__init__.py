"""Running cameras: threads, clocks and disks, around the pure core."""

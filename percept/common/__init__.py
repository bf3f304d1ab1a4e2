"""Small parts that every layer uses: errors, ids, units, geometry, times, text and files."""

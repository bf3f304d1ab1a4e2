"""The watch's records in SQLite: one writer, any number of readers."""

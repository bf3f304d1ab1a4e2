"""The state folder and its SQLite databases. One writer stores the watch's records, and anyone may read."""

"""Delivery's tables in the watch's database."""

TABLES = """
    -- A row goes once it is delivered. `dead` says why trying has stopped.
    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL,
        queued REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, error TEXT, dead TEXT, died REAL,
        body BLOB NOT NULL, UNIQUE (channel, id)
    );
    CREATE INDEX outbox_in_order ON outbox (channel, dead, seq, id);

    CREATE TABLE channels (
        name TEXT PRIMARY KEY, configured INTEGER NOT NULL DEFAULT 1,
        delivered INTEGER NOT NULL DEFAULT 0, overflowed INTEGER NOT NULL DEFAULT 0,
        discarded INTEGER NOT NULL DEFAULT 0, last_delivered REAL, last_error TEXT, last_failed REAL
    ) WITHOUT ROWID;

    -- What waits for a digest, and the counts of what there was no room to list.
    CREATE TABLE held (
        id TEXT PRIMARY KEY, camera TEXT NOT NULL, goal TEXT NOT NULL, reason TEXT NOT NULL,
        since REAL NOT NULL, epoch REAL NOT NULL, body BLOB NOT NULL
    );
    CREATE TABLE unlisted (
        id TEXT PRIMARY KEY, camera TEXT NOT NULL, goal TEXT NOT NULL, reason TEXT NOT NULL,
        n INTEGER NOT NULL, UNIQUE (camera, goal, reason)
    );

    -- The latest incidents that attention let through, on which rates are measured.
    CREATE TABLE admitted (id TEXT PRIMARY KEY, goal TEXT NOT NULL, epoch REAL NOT NULL);
    CREATE INDEX admitted_by_time ON admitted (epoch);
"""

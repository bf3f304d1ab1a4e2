"""The tables of `watch.db`.

Step n of `MIGRATIONS` takes a database from format n to n + 1. A released step never changes.
"""

# Apart from the rest, since delivery also makes them in memory while the database can't be written.
OUTBOX_TABLES = """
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
LOST_PICTURES = """
    ALTER TABLE channels ADD COLUMN pictures_lost INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE channels ADD COLUMN picture_error TEXT;
"""
VISITS_TOLD = """
    -- The latest incidents of channels that are told once a visit, and whether each was sent or spared.
    CREATE TABLE told (
        channel TEXT NOT NULL, incident TEXT NOT NULL, visit TEXT NOT NULL, epoch REAL NOT NULL,
        rank INTEGER NOT NULL, sent INTEGER NOT NULL, UNIQUE (channel, incident)
    );
    ALTER TABLE channels ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0;
"""
ROUTES = """
    -- What became of the latest incidents on each channel. `message` is the incident or its digest.
    CREATE TABLE routes (
        incident TEXT NOT NULL, channel TEXT NOT NULL, message TEXT, reason TEXT, sent REAL,
        picture_error TEXT, UNIQUE (incident, channel)
    );
    CREATE INDEX routes_by_message ON routes (message);
    -- The end of the period that the channel's last summary was about.
    ALTER TABLE channels ADD COLUMN summarised REAL;
"""

MIGRATIONS = (
    OUTBOX_TABLES
    + """
    ;
    CREATE TABLE cameras (camera TEXT PRIMARY KEY, status BLOB NOT NULL) WITHOUT ROWID;

    -- A stream's checkpoint. Its parts are apart, since only the small one is written each second.
    CREATE TABLE heartbeats (camera TEXT PRIMARY KEY, status BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE snapshots (camera TEXT PRIMARY KEY, snapshot BLOB NOT NULL);

    -- What usually happens on each camera, from which surprise is worked out.
    CREATE TABLE habits (camera TEXT PRIMARY KEY, body BLOB NOT NULL);

    -- In a fleet: the one holder of each job, its last batch that is stored, and the cores that it costs.
    CREATE TABLE leases (job TEXT PRIMARY KEY, token TEXT NOT NULL, seq INTEGER NOT NULL, cost REAL NOT NULL);

    CREATE TABLE runs (
        run TEXT NOT NULL, camera TEXT NOT NULL, source TEXT NOT NULL, origin REAL NOT NULL,
        PRIMARY KEY (run, camera)
    ) WITHOUT ROWID;

    -- How many of a recording's frames are stored for a goal, so that none counts twice.
    CREATE TABLE progress (key TEXT PRIMARY KEY, frames INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE incidents (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, camera TEXT NOT NULL,
        goal TEXT NOT NULL, subject TEXT, label TEXT, epoch REAL NOT NULL, body BLOB NOT NULL, run TEXT
    );
    -- With the names in it, a filtered page is found and counted without reading any body.
    CREATE INDEX incidents_by_time ON incidents (epoch, seq, camera, goal, label);

    CREATE TABLE episodes (
        id TEXT PRIMARY KEY, camera TEXT NOT NULL, goal TEXT NOT NULL, subject TEXT, value TEXT NOT NULL,
        t REAL NOT NULL, epoch REAL NOT NULL, duration REAL NOT NULL,
        ending TEXT, incident TEXT, refusal TEXT, label TEXT, zone TEXT, surprise REAL
    );
    CREATE INDEX episodes_by_time ON episodes (epoch);
    CREATE INDEX episodes_by_subject ON episodes (camera, subject, epoch);
    CREATE INDEX open_episodes ON episodes (camera) WHERE ending IS NULL;

    CREATE TABLE blind (camera TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL, cause TEXT NOT NULL);
    CREATE INDEX blind_by_time ON blind (until);

    -- When each camera was watching. What is missing here was not watched, whatever the reason.
    CREATE TABLE watched (
        camera TEXT NOT NULL, run TEXT NOT NULL, since REAL NOT NULL, until REAL NOT NULL,
        open INTEGER NOT NULL
    );
    CREATE INDEX watched_by_time ON watched (camera, until);
    CREATE UNIQUE INDEX still_watching ON watched (camera, run) WHERE open;

    -- An entity's time in view or in a zone, or standing there. A row that changes gets a new `seq`.
    CREATE TABLE stays (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, camera TEXT NOT NULL,
        run TEXT NOT NULL, subject TEXT NOT NULL, label TEXT NOT NULL, score REAL NOT NULL, appearance TEXT,
        zone TEXT, stands INTEGER NOT NULL, since REAL NOT NULL, until REAL, noticed REAL, ending TEXT
    );
    CREATE INDEX stays_by_subject ON stays (subject, camera);
    CREATE INDEX open_stays ON stays (camera, subject) WHERE ending IS NULL;

    -- Tells this database from one that took its place, to whoever reads on from a `seq`.
    CREATE TABLE identity (id TEXT NOT NULL);
    INSERT INTO identity VALUES (lower(hex(randomblob(8))));

    CREATE TABLE funnel (
        camera TEXT NOT NULL, goal TEXT NOT NULL, minute INTEGER NOT NULL, outcome TEXT NOT NULL,
        reason TEXT NOT NULL, n INTEGER NOT NULL,
        PRIMARY KEY (minute, camera, goal, outcome, reason)
    ) WITHOUT ROWID;
    """,
    LOST_PICTURES,
    VISITS_TOLD,
    ROUTES,
)

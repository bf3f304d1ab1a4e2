-- What questions read. A sighting's kind comes first, so that the kinds can be listed without a scan, and the
-- rest saves reading the facts. `query/sightings.py` repeats these expressions, or SQLite would not use them.
CREATE INDEX IF NOT EXISTS sightings ON facts (
    json_array(predicate, source = 'camera', camera, zone, object,
        coalesce(json_extract(details, '$.label'), rtrim(rtrim(subject_key, '0123456789'), '-')),
        coalesce(json_extract(details, '$.ending'), json_extract(details, '$.open')),
        json_extract(details, '$.tally'), status = 'contradicted'),
    since, until, json_extract(details, '$.noticed'),
    coalesce(subject_key || ' ' || camera || ' ' || substr(json_extract(details, '$.run'), 1, 16), id),
    json_extract(details, '$.appearance')
) WHERE (predicate IN ('visited', 'set_off', 'left') OR predicate = 'at' AND source = 'camera') AND status != 'retracted';

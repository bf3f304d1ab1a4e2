"""A dump's records follow the tables, so a change of a table is a change of the dump's format."""

from percept.memory.dumps import FORMAT, JSON_COLUMNS, VERSION, tables_of

# Never edit this. Leave a new table or column out of the dump, or add format 2 and go on loading this one.
FORMAT_1 = {
    "predicates": "name kind half_life:real uses:integer renamed_to",
    "aliases": "key alias entity entity_key actor recorded:real",
    "bookmarks": "name value:json",
    "causes": "incident cause",
    "forgotten": "seq:integer at:real why facts:integer kinds:json since:real until:real digests:json",
    "forgotten_claims": "actor incident checked:integer claims:integer wrong:integer confidence:real"
    " error:real",
    "marks": "id mark camera goal t:real at box:json confidence:real judge",
    "unannounced_trips": "id at:real incident:json",
    "facts": "seq:integer id subject predicate object actor source confidence:real status"
    " since:real until:real recorded:real closed:real affirmed:real used:real"
    " committed_by camera zone note citations:json details:json",
    "bundles": "name fact created:real floor:real moves:real baseline:real below:integer trips:integer",
    "conflicts": "id first second raised:real settled:real settlement settled_by verdict"
    " verdict_confidence:real verdict_reason judged_by",
    "endorsements": "fact actor confidence:real recorded:real",
    "reviewed": "fact",
    "sentences_taken": "file sentence fact",
    "ties": "target kind origin recorded:real",
    "bundle_evidence": "bundle ref role weight:real",
}


def test_format_1_keeps_its_records_and_columns(memory):
    found = {
        table.name: " ".join(
            f"{column}:{'json' if (table.name, column) in JSON_COLUMNS else kind.lower()}".removesuffix(
                ":text"
            )
            for column, kind in table.types.items()
        )
        for table in tables_of(memory).values()
    }
    assert (FORMAT, VERSION, found) == ("percept-memory", 1, FORMAT_1)

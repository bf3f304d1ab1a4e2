"""Scripts rely on these. Add to the table with each release, and take nothing out of it."""

from pathlib import Path

import typer

from percept.cli.app import make_app

RELEASED = {
    "answer": "--state --json",
    "arm": "--state --json",
    "backup": "--no-evidence --state --json",
    "claim": "--as --name --state --json",
    "claims": "--remove --renew --state --json",
    "counts": "--by --camera --goal --label --since --until --timezone --csv --state --json",
    "demo": "--state --json",
    "disarm": "--state --json",
    "doctor": "--since --until --send-test --snapshots --download --state --json",
    "episodes": "--camera --goal --subject --since --until --limit --state --json",
    "eval": "--labels --marks --config --against --sweep --goal --camera --before --after --overlap --source"
    " --start --seed --min-precision --min-recall --min-f1 --max-false-alarms-per-hour"
    " --max-duplicates --max-delay --state --json",
    "evidence": "--out --clip --best-view --erase --pin --unpin --pinned --trace --state --json",
    "experiment retention": "--state --json --simulate --seed --cap --exclude-camera --exclude-caller --hints"
    " --out",
    "export": "--out --since --from --until --to --camera --with-media --state --json",
    "find": "--like --camera --since --until --limit --out --wait --state --json",
    "incidents": "--camera --goal --subject --label --since --until --limit --csv --state --json",
    "init": "--from-frigate --out --force --json",
    "mcp": "--state --allow-pixels --actor --read-only --skill",
    "memory ask": "--since --until --camera --zone --state --json",
    "memory check": "--state --json",
    "memory search": "--meaning --since --until --camera --zone --limit --state --json",
    "memory outcome": "--note --actor --dry-run --state --json",
    "memory facts": "--predicate --as-of --known-at --since --until --camera --zone --limit --state --json",
    "memory history": "--predicate --camera --limit --state --json",
    "memory neighbours": "--depth --limit --state --json",
    "memory coverage": "--since --until --camera --state --json",
    "memory assert": "--actor --confidence --cite --contradicts --observed --also --since --until --camera"
    " --zone --dry-run --state --json",
    "memory retract": "--dry-run --state --json",
    "memory resolve": "--keep --changed --both --actor --dry-run --state --json",
    "memory observe": "--dry-run --state --json",
    "memory predicates": "--state --json",
    "memory promote": "--many --half-life --dry-run --state --json",
    "memory alias": "--remove --actor --dry-run --state --json",
    "memory rules": "--dry-run --state --json",
    "memory notes": "--extractor --config --dry-run --state --json",
    "memory lessons": "--config --dry-run --state --json",
    "memory mark": "--because --config --dry-run --state --json",
    "memory coach": "--state --json",
    "memory audit": "--config --state --json",
    "memory beliefs": "--limit --state --json",
    "memory calibration": "--explain --limit --state --json",
    "memory explain": "--state --json",
    "memory bundle": "--supports --challenges --floor --moves --remove --dry-run --state --json",
    "memory bundles": "--state --json",
    "memory guard": "--conversation --state --json",
    "memory maintenance": "--derive --dry-run --state --json",
    "memory verify": "--key --state --json",
    "memory judge": "--resolve --sweep --calls --config --dry-run --state --json",
    "memory consolidate": "--calls --config --dry-run --state --json",
    "memory forget": "--dry-run --state --json",
    "memory forgotten": "--limit --state --json",
    "memory dump": "--state --json",
    "memory load": "--dry-run --state --json",
    "mode": "--delay --config --state --json",
    "outbox": "--channel --resend --to --discard --state --json",
    "questions": "--state --json",
    "replay": "--config --funnel --json",
    "schema": "--json",
    "snooze": "--state --json",
    "start": "--host --port --token --public-url --no-browser --metrics --log-json --state --json",
    "summary": "--since --until --state --json",
    "track": "--out --detector --label --fps --budget --json",
    "view": "--state --port --host --token --public-url --config --report --with-media",
    "visits": "--since --until --limit --state --json",
    "watch": "--source --fps --start --record --with-media --no-join --cluster --metrics --log-json --state"
    " --json",
    "why": "--camera --goal --at --trace --state --json",
}


def walk(command, path=()):
    if hasattr(command, "list_commands"):
        for name in command.list_commands(None):
            yield from walk(command.get_command(None, name), (*path, name))
    else:
        yield " ".join(path), command


COMMANDS = dict(walk(typer.main.get_command(make_app())))


def flags(name):
    return {word for param in COMMANDS[name].params for word in param.opts if word.startswith("-")}


def test_no_released_command_or_flag_is_gone():
    assert not RELEASED.keys() - COMMANDS.keys()
    assert not [(name, flag) for name in RELEASED for flag in set(RELEASED[name].split()) - flags(name)]


def test_a_new_command_or_flag_is_listed_here():
    assert not [
        (name, flag) for name in COMMANDS for flag in flags(name) - set(RELEASED.get(name, "").split())
    ]


def test_every_command_and_parameter_has_help():
    assert not [name for name, command in COMMANDS.items() if not command.help]
    assert not [(name, p.name) for name, command in COMMANDS.items() for p in command.params if not p.help]


def test_the_reference_has_a_row_with_every_flag_of_each_command():
    rows = (Path(__file__).parents[2] / "docs/commands.md").read_text().splitlines()
    for name in RELEASED:
        row = next(row for row in rows if row.startswith((f"| `{name}`", f"| `{name} ")))
        assert not [flag for flag in flags(name) - {"--state", "--json"} if f"`{flag}`" not in row], name

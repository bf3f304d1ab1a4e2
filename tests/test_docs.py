"""The manual's links lead somewhere, and its commands exist."""

import re
import shlex
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from percept.cli.app import make_app

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELLS = {"", "sh", "bash", "console"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


def links(text):
    inline = [child for token in parse(text) for child in token.children or ()]
    found = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [urlsplit(unquote(link)) for link in found if link and not urlsplit(link).scheme]


@cache
def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = parse(page.read_text(encoding="utf-8"))
    headings = [inline.content for token, inline in pairwise(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(text, page):
    for link in links(text):
        target = (page.parent / link.path).resolve() if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            yield link.geturl()


def calls(text):
    """The words after each `percept` in a shell block. In a block with prompts, the rest is output."""
    for block in parse(text):
        if block.type == "fence" and block.info in SHELLS:
            lines = block.content.replace("\\\n", " ").splitlines()
            for line in [line[2:] for line in lines if line.startswith("$ ")] or lines:
                if re.search(r"\bpercept\s", line):
                    yield from _calls_in(line)


def _calls_in(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    for simple in _simple_commands(words):
        starts = [index for index, word in enumerate(simple) if Path(word).name == "percept"]
        # To these programs, `percept` names a user, a service, an image or a folder.
        if starts and (simple[0] not in {"sudo", "docker", "claude", "systemctl"} or len(starts) > 1):
            yield simple[starts[-1] + 1 :]


def _simple_commands(words):
    rest = iter(words)
    for first in rest:
        yield [first, *takewhile(lambda word: word.strip("|&;<>()"), rest)]


def unknown_words(words):
    """The subcommand that does not exist, or the flags that it does not take."""
    command = _root()
    context = command.context_class(command)
    while hasattr(command, "get_command") and words and not words[0].startswith("-"):
        if (command := command.get_command(context, words[0])) is None:
            return words[:1]
        words = words[1:]
    known = {"-h", "--help"} | {flag for each in command.params for flag in each.opts + each.secondary_opts}
    flags = [re.match(r"--?[a-z][\w-]*", word.lstrip("[")) for word in takewhile("--".__ne__, words)]
    return [flag[0] for flag in flags if flag and flag[0] not in known]


@cache
def _root():
    return typer.main.get_command(make_app())


@each_page
def test_links_and_anchors_resolve(page):
    assert not list(broken_links(page.read_text(encoding="utf-8"), page))


@each_page
def test_commands_and_flags_exist(page):
    found = calls(page.read_text(encoding="utf-8"))
    assert not {" ".join(words): wrong for words in found if (wrong := unknown_words(words))}


def test_the_readme_lists_every_page():
    table = README.read_text(encoding="utf-8").partition("\n## Docs\n")[2]
    assert not set(PAGES) - {README} - {ROOT / link.path for link in links(table)}


def test_a_stale_page_is_caught():
    text = """[good](docs/goals.md#visits) [file](docs/gone.md) [anchor](docs/goals.md#gone) [own](#gone)

```console
$ percept incidents --json | percept memory lode -  # percept nothing
percept printed this
$ sudo -u percept /opt/bin/percept outbox [--jsn] --state=here
$ sudo systemctl enable --now percept
```
"""
    assert list(broken_links(text, README)) == ["docs/gone.md", "docs/goals.md#gone", "#gone"]
    assert [unknown_words(words) for words in calls(text)] == [[], ["lode"], ["--jsn"]]

"""The manual's tables list what the product has."""

import re
from fnmatch import fnmatch

import click

from flowdap_adapter import cli
from flowdap_adapter.coordinator import commands as console
from flowdap_adapter.coordinator import filters
from flowdap_adapter.launch.config import LaunchConfig
from flowdap_adapter.terminal.commands import COMMANDS
from tests.conformance.engines import ENGINES
from tests.support.pages import Page


def listed(page, heading, column=0):
    """The first word of each piece of code, in a column of the tables under that heading."""
    section = Page(f"docs/{page}.md").text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\|(.*)\|$", section.replace(r"\|", "/"), re.M)
    return {word for row in rows for word in re.findall(r"`([^` ]+)[^`]*`", row.split("|")[column])}


def test_the_options_of_run():
    options = (each for each in cli.run.params if isinstance(each, click.Option))
    names = {(each.secondary_opts or each.opts)[0] for each in options}
    assert listed("terminal", "Options") == names


def test_the_commands_of_the_prompt():
    commands = {name for each in COMMANDS.values() for name in each.names.split()[:2]}
    assert listed("terminal", "The prompt") == {*commands, *console.COMMANDS, "exit()"}


def test_the_launch_keys():
    assert listed("launch", "Launch keys") == set(LaunchConfig.__struct_encode_fields__)


def test_the_exception_filters():
    assert listed("fix-and-retry", "Exception filters") == set(filters.KINDS)


def test_the_engines_that_the_conformance_suite_runs_on():
    patterns = listed("engines", "What is tested", column=-1)
    pairs = [(name, each) for name in ENGINES for each in patterns if fnmatch(name, each)]
    assert ({name for name, _ in pairs}, {each for _, each in pairs}) == (set(ENGINES), patterns)

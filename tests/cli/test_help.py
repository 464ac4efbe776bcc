"""Help is grouped by subject, and its examples are commands that the programs accept."""

import re
import shlex

import pytest

from lexbridge.cli import app as lexbridge_program
from lexcore.cli import app as lexcore_program

PAPERS = ("table1", "table2", "figure1", "steels", "concepts")
PAGES = [
    *((lexcore_program, name) for name in lexcore_program.COMMANDS),
    *((lexcore_program, f"reproduce {name}") for name in PAPERS),
    *((lexbridge_program, name) for name in lexbridge_program.COMMANDS),
]


def options_by_box(page):
    boxes = re.findall(r"[╭┌]─ (.+?) ─(.*?)[╰└]", page, re.DOTALL)
    return {
        title: re.findall(r"^│ [* ]{0,3}(--(?!no-)[\w-]+)", box, re.MULTILINE)
        for title, box in boxes
    }


@pytest.mark.parametrize(("program", "name"), PAGES)
def test_each_command_has_an_example_that_parses_and_no_long_box(command, program, name):
    page = command(program.main, *name.split(), "--help").out
    examples = re.findall(r"^    lex(?:core|bridge) ([^>\n]+)", page, re.MULTILINE)
    assert examples[0].startswith(name)
    for example in examples:
        program.app.parse_args(shlex.split(example), exit_on_error=False)
    assert max(map(len, options_by_box(page).values())) <= 12


def test_grouping_puts_the_main_options_first_and_loses_none(lexcore_cli):
    boxes = options_by_box(lexcore_cli("play", "--help").out)
    assert list(boxes)[:2] == ["Arguments", "Main options"]
    assert {"--agents", "--games"} <= set(boxes["Main options"])
    arguments = lexcore_program.app["play"].assemble_argument_collection()
    every = [each.name for each in arguments if each.show and each.name.startswith("--")]
    assert sorted(option for box in boxes.values() for option in box) == sorted(every)

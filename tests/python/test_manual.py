"""That the manual and --help agree with the product. tests/envs/test_manual.py runs the pages."""

import argparse
import os
import re
import shlex

import pytest
from opbuilder import _cli, _cli_help
from support import manual
from support.project import ROOT

PAGES = [ROOT / "README.md", ROOT / "examples/starter/README.md", *manual.DOCS.rglob("*.md")]
COMMAND = re.compile(r"(?:^|\$\(|\$ |=\w+ )opbuilder ([^|)>#\n]*)", re.M)


def commands():
    (action,) = (a for a in _cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    return action.choices


def parses(text):
    """How many of OpBuilder's commands it holds. A wrong one exits."""
    return len([_cli._parser().parse_args(shlex.split(words)) for words in COMMAND.findall(text)])


@pytest.mark.parametrize("name", commands())
def test_help_has_an_example_that_parses(name, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        _cli.main([name, "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2]
    assert f"opbuilder {name}" in examples
    assert parses(re.sub(r"(?m)^ +", "", examples)) == len(examples.splitlines())
    assert all(action.help for action in commands()[name]._actions)


def test_no_command_shows_the_help(capsys):
    assert _cli.main([]) == 2
    text = capsys.readouterr().err
    assert all(words in text for words in (*_cli_help.PROGRAM.examples, *commands()))


def test_every_command_in_the_manual_parses():
    shown = [b for page in PAGES for b in manual.blocks(page) if b.language in ("sh", "console")]
    assert sum(parses(block.text) for block in shown) > 30


@pytest.mark.parametrize("name", commands())
def test_the_reference_has_every_option(name):
    page = (manual.DOCS / "reference/commands.md").read_text()
    shared, *sections = page.split("\n## opbuilder ")
    own = {section.partition("\n")[0]: section for section in sections}
    text = shared + own[name] + own["install"] * (name == "wheel")
    words = {"-h", *re.findall(r"(?<![\w-])--?[\w-]+", text)}
    options = [a.option_strings for a in commands()[name]._actions if a.option_strings]
    assert not [spellings for spellings in options if words.isdisjoint(spellings)]


@pytest.mark.parametrize("page", manual.guides())
def test_no_block_of_a_guide_escapes_the_tests(page):
    steps = manual.blocks(manual.DOCS / f"{page}.md")
    assert "command" in {step.kind for step in steps}
    assert not [step for step in steps if step.kind == "unknown"]
    for step, after in zip(steps, [*steps[1:], None], strict=True):
        assert step.remark != "fails" or (after and after.kind == "output"), step


def test_the_files_that_the_readme_links_exist():
    """The site's build checks the other pages."""
    links = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text())
    assert links and not [link for link in links if not (ROOT / link).exists()]


@pytest.mark.parametrize(
    ("remark", "command", "output", "complaint"),
    [
        ("", "false; echo 3", "3", "false; echo 3"),
        ("fails", "echo 3", "3", "echo 3"),
        ("", "echo 'tensor([2.])'", "tensor([3.])", "is not in"),
        ("", "echo opbuilder: made in 9 s", "opbuilder: built in 2 min", "is not in"),
    ],
)
def test_a_page_that_is_wrong_fails(folder, remark, command, output, complaint):
    reader = manual.Reader(folder, dict(os.environ), folder / "variables")
    with pytest.raises(AssertionError, match=complaint):
        reader.follow([manual.Block(remark, "sh", command), manual.Block("", "text", output)])

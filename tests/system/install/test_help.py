"""--help, the man page and completion tell of the same commands and flags, and tell the truth."""

import re
import shlex

import pytest
from harness import DECODER, ROOT, decode, run

from .support import commands_of


@pytest.fixture(scope="module")
def helps():
    return {command: decode(command, "--help").stdout for command in commands_of(DECODER)}


@pytest.fixture(scope="module")
def man_page():
    text = run(["mandoc", "-T", "ascii", "-O", "width=500"], input=decode("--man-page").stdout)
    return re.sub(".\b", "", text.stdout)


def flags_in(help_text):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", help_text, re.MULTILINE)


def examples_in(help_text):
    return re.findall(r"^  (\S.*)", help_text.split("Examples:")[1], re.MULTILINE)


def offered(*words):
    lines = [line.split("\t") for line in decode("--complete", *words).stdout.splitlines()]
    return [fields[1] if fields[0] == "word" else tuple(fields) for fields in lines]


def test_every_command_has_examples_that_the_parser_takes(helps):
    assert {"run", "report", "events"} <= set(helps)
    for command, text in helps.items():
        assert text == decode("help", command).stdout
        uses = [use for example in examples_in(text)
                for use in re.findall(rf"heapscribe ({command}\b.*?)(?: [|>] | -- |$)", example)]
        assert uses, f"{command} has no example"
        for use in uses:
            # Flags and their values are checked up to --help, which ends the parsing.
            assert decode(*shlex.split(use), "--help").stdout == text


def test_the_man_page_has_every_command_flag_and_example(helps, man_page):
    for command, text in helps.items():
        section = re.search(rf"^   heapscribe {command}\b.*?(?=^ {{0,3}}\S)", man_page,
                            re.MULTILINE | re.DOTALL)[0]
        assert set(flags_in(text)) <= set(re.findall(r"--[\w-]+", section))
        for example in examples_in(text):
            assert example in section


def test_the_man_page_has_every_variable(man_page):
    page = (ROOT / "docs/reference/tracer.md").read_text()
    variables = set(re.findall(r"HEAPSCRIBE_[A-Z_]+", page))
    assert len(variables) >= 13
    assert variables <= set(man_page.split("\nENVIRONMENT\n")[1].split())


def test_the_man_page_is_reproducible():
    page = run([DECODER, "--man-page"], env={"SOURCE_DATE_EPOCH": 86400}).stdout
    assert page.startswith('.TH HEAPSCRIBE 1 "1970-01-02" ')


def test_completion_offers_every_command_and_flag(helps):
    assert offered("") == offered("help", "") == list(helps)
    for command, text in helps.items():
        assert offered(command, "-") == [*flags_in(text), "--help"]


@pytest.mark.parametrize("command, flag", [
    ("run", "--log"), ("run", "--snapshot"), ("report", "--at"), ("report", "--by")])
def test_offered_values_are_accepted(command, flag):
    values = offered(command, flag, "")
    assert len(values) >= 2
    for value in values:
        decode(command, flag, value, "--help")


@pytest.mark.parametrize("words, answer", [
    (["report", "--top", ""], []),
    (["report", "--nonsense="], []),
    (["report", "--top", "5", ""], [("files", "*.hst")]),
    (["report", "--", "-"], [("files", "*.hst")]),
    (["events", "a.hst", ""], []),
    (["a.hst", "--sysroot", ""], [("folders", "*")]),
    (["run", "-o", "x", ""], [("program", "3")]),
    (["run", "--paused", "ls", "--l"], [("program", "2")]),
    (["run", "--", "ls", "-o", ""], [("program", "2")])])
def test_completion_knows_where_it_stands(words, answer):
    assert offered(*words) == answer


def test_completion_offers_the_actions_of_ctl():
    refusal = decode("ctl", "absent.hst", "nonsense", status=2).stderr
    named = re.findall(r"[a-z]+", refusal.split("comes ")[1])
    assert offered("ctl", "absent.hst", "") == [word for word in named if word != "or"]

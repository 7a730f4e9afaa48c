"""A trace, its packed copies and its saved report give one profile under the same options."""

import random

import pytest

from harness import compile_library, compile_program, decode, decode_json

OPTIONS = (["--skip-wrapper", "take_*"], ["--skip-wrapper", "detour"], ["--skip-common-wrappers"],
           ["--full-names"], ["--by", "bytes"], ["--stack-depth", "0"])


def copies_of(trace):
    commands = {"packed": ["pack"], "slim": ["pack", "--slim"], "json": ["report", "--json"]}
    for name, command in commands.items():
        decode(*command, trace, "-o", trace.with_name(name))
    return [trace.with_name(name) for name in commands]


def profile(old, empty, options):
    """Beside a run that allocates nothing, `diff` lists every stack of the old side."""
    text = decode("diff", "--top", "0", *options, old, empty).stdout
    document = decode_json("diff", *options, old, empty)
    # Stacks with equal figures come in the order in which the input has them.
    return (sorted(text[text.index("\nNew: "):].splitlines()), document["totals"],
            sorted(map(repr, document["sites"])))


@pytest.mark.parametrize("seed", range(6))
def test_every_form_of_a_random_run_gives_one_profile(trace, tmp_path, seed):
    choose = random.Random(seed)
    program = compile_program("analyses/random_calls.c", *choose.choice([[], ["-O2"], ["-s"]]))
    recorded = trace([program, seed], depth=choose.choice([None, 4]),
                     sample=choose.choice([None, None, 512])).trace
    empty = trace([program]).trace
    (tmp_path / "rules").write_text("leak:take_own\n")
    options = sum(choose.sample([*OPTIONS, ["--suppressions", tmp_path / "rules"]], 3), [])

    expected = profile(recorded, empty, options)
    assert expected[2]
    for copy in copies_of(recorded):
        assert profile(copy, empty, options) == expected, copy.name
        assert decode_json("diff", *options, copy, recorded)["sites"] == [], copy.name


def test_an_unnamed_helper_of_another_modules_wrapper_stays_in_both(trace):
    library = compile_library("analyses/wrapper_lib.c")
    recorded = trace([compile_program("analyses/wrapper_user.c", "-s", library)]).trace
    for copy in copies_of(recorded):
        assert "No stack differs" in decode("diff", copy, recorded).stdout, copy.name

"""Every kind of debug information gives the right functions, files and lines."""

import os
import random
import re
import shutil

import pytest

from harness import PROGRAMS, ROOT, compile_program, report, run
from named_program import (SOURCE, UNNAMED, WITH_LINES, WITHOUT_LINES, frames_in, install, line_of,
                           module_in, own_frames)
from symbol_oracle import ask, disagreements, return_addresses


def shapes(compiler, *flags):
    return compile_program("symbols/other_unit.cpp", PROGRAMS / "symbols/shapes.cpp", "-O2", *flags,
                           compiler=compiler)


def assert_agrees_with_llvm(program, least_inlined):
    addresses = return_addresses(program)
    ours, warnings = ask(program, addresses)
    assert warnings == ""
    assert sum(len(frames) > 1 for frames in ours) >= least_inlined
    assert disagreements(program, addresses, ours) == []


@pytest.mark.parametrize("build", [
    "gcc", "gcc -gdwarf-4 -flto -no-pie", "gcc -gsplit-dwarf", "clang", "clang -gsplit-dwarf",
    *[pytest.param(build, marks=pytest.mark.slow) for build in (
        "gcc -gdwarf-4", "gcc -flto", "gcc -gdwarf-4 -gsplit-dwarf", "gcc -gdwarf64",
        "clang -gdwarf-4", "clang -gdwarf-4 -gsplit-dwarf", "gcc -fdebug-types-section")]])
def test_cpp_agrees_with_llvm(build):
    assert_agrees_with_llvm(shapes(*build.split()), 100)


def test_libc_agrees_with_llvm(trace, tmp_path):
    libc = module_in(trace([install(tmp_path)]).trace, name="libc.so.6")
    assert (libc["symbols"], libc["proof"]) == ("lines", "build-id")
    assert_agrees_with_llvm(libc["path"], 1000)


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_templates_agree_with_llvm(compiler):
    source = ROOT / "scripts/benchmark/workloads/templates.cpp"
    assert_agrees_with_llvm(compile_program(source, "-std=c++17", compiler=compiler), 50)


@pytest.mark.slow
def test_rust_agrees_with_llvm(trace, tmp_path):
    program = tmp_path / "words"
    run(["rustc", "-g", "-O", PROGRAMS / "symbols/words.rs", "-o", program],
        env={name: os.environ.get(name) for name in ("HOME", "RUSTUP_HOME")})
    assert_agrees_with_llvm(program, 1000)
    assert trace([program]).report().sites_under("words::count_words")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_cpp_names_are_qualified_even_without_a_linkage_name(trace, compiler):
    stacks = [[frame["function"] for frame in site["stack"]]
              for site in trace([shapes(compiler)]).report().sites]
    grow, call, outer = next(stack for stack in stacks if "grow" in str(stack[:1]))[:3]
    assert grow.startswith("shapes::(anonymous namespace)::Hidden::grow")
    assert outer == "shapes::through_lambda(unsigned long)"
    assert re.match(re.escape(outer) + r"::(\{lambda|\$_).*::operator\(\)", call)
    assert ["shapes::Box<long>::fill(int)", "main"] in [stack[:2] for stack in stacks]


@pytest.mark.parametrize("build", ["gcc", "gcc -gdwarf-4", "clang", "clang -gdwarf-4"])
def test_discarded_code_names_nothing(trace, tmp_path, build):
    compiler, *flags = build.split()
    program = install(tmp_path, "-DWITH_DEAD_CODE", "-ffunction-sections", "-Wl,--gc-sections",
                      *flags, compiler=compiler)
    document = trace([program]).report()
    assert own_frames(document) == WITH_LINES
    start = document.site("inlined")["stack"][-1]
    assert (start["function"], start["file"]) == ("_start", None)


def assert_same_answers(original, changed):
    addresses = return_addresses(original)
    assert ask(changed, addresses) == ask(original, addresses)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(tmp_path, method):
    run(["objcopy", f"--compress-debug-sections={method}", shapes("gcc"), tmp_path / "small"])
    assert (tmp_path / "small").stat().st_size < shapes("gcc").stat().st_size
    assert_same_answers(shapes("gcc"), tmp_path / "small")


@pytest.mark.parametrize("flags", [[], ["-5"]])
def test_dwz(tmp_path, flags):
    first, second = (shutil.copy(shapes("gcc"), tmp_path / name) for name in "ab")
    run(["dwz", *flags, "-m", tmp_path / "common", "-r", first, second])
    assert_same_answers(shapes("gcc"), first)

    # With another file in its place, names are lost but none is wrong.
    shutil.copy(compile_program(SOURCE), tmp_path / "common")
    addresses = return_addresses(first)
    answers, warnings = ask(first, addresses)
    assert warnings.count("warning:") == 1 and "'common', which is missing" in warnings
    for frames, right in zip(answers, ask(shapes("gcc"), addresses)[0]):
        assert frames[-1].function == right[-1].function
        assert [frame.line for frame in frames] == [frame.line for frame in right]
        assert all(a.function in ("", b.function) for a, b in zip(frames, right))


@pytest.mark.parametrize("build", ["gcc", "gcc -gdwarf-4", "clang"])
def test_split_units_are_found_where_they_were_moved_or_packaged(trace, tmp_path, build):
    compiler, *flags = build.split()
    flags = [compiler, "-g", "-O1", "-fno-builtin", "-fno-optimize-sibling-calls", "-gsplit-dwarf",
             *flags]
    (tmp_path / "first.c").write_text("int first(int x) { return x + 1; }\n")
    run([*flags, "-c", "first.c", SOURCE], cwd=tmp_path)
    run([compiler, "first.o", "names.o", "-o", "names"], cwd=tmp_path)
    recorded = trace([tmp_path / "names"]).trace
    assert frames_in(recorded) == WITH_LINES

    moved = tmp_path / "moved/deeper"
    moved.mkdir(parents=True)
    units = [shutil.move(tmp_path / name, moved) for name in ("first.dwo", "names.dwo")]
    shutil.copy(units[0], tmp_path / "names.dwo")
    document = report(recorded)
    assert [name for name, _ in own_frames(document)] == ["hidden", "visible", "main"]
    assert document.warnings.count("warning:") == 1 and "names.dwo" in document.warnings
    # The line table tells where the inlined code is from, which is not where `hidden` is.
    assert own_frames(document)[1:] == WITH_LINES[2:]
    assert frames_in(recorded, "--debug-dir", moved.parent) == WITH_LINES

    # llvm-dwp 14 never ends on this DWARF 5 from gcc, and GNU's dwp cannot read that version.
    if build != "gcc":
        run(["llvm-dwp", *units, "-o", tmp_path / "names.dwp"])
        assert frames_in(recorded) == WITH_LINES


def test_without_dwarf_the_symbol_table_names_functions(trace, tmp_path):
    recorded = trace([install(tmp_path, "-g0")]).trace
    assert frames_in(recorded) == WITHOUT_LINES
    assert module_in(recorded)["symbols"] == "functions"


def test_an_exported_symbol_names_only_what_it_covers(trace, tmp_path):
    program = install(tmp_path, "-rdynamic")
    run(["strip", program])
    document = trace([program]).report()
    assert own_frames(document) == [(None, None), *WITHOUT_LINES[1:]]
    assert document.warnings == ""


def test_mini_debug_info(trace, tmp_path):
    program = install(tmp_path, "-rdynamic")
    run(["objcopy", "--only-keep-debug", program, "mini"], cwd=tmp_path)
    run(["objcopy", "--strip-all", "--keep-symbol=hidden", "mini"], cwd=tmp_path)
    run(["xz", "mini"], cwd=tmp_path)
    run(["objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program],
        cwd=tmp_path)
    assert frames_in(trace([program]).trace) == WITHOUT_LINES


@pytest.mark.parametrize("build", ["gcc", "gcc -flto", "clang", "clang -gdwarf-4"])
def test_variables(build):
    compiler, *flags = build.split()
    program = compile_program(SOURCE, *flags, compiler=compiler)
    symbols = run(["nm", program]).stdout
    last = int(re.search(r"^(\w+) . (hidden\.)?last", symbols, re.MULTILINE)[1], 16)
    (inside,), = ask(program, [last + 7], kind="v")[0]
    assert inside.function.endswith("last") and inside[1:] == (str(SOURCE), line_of("last"))
    assert ask(program, [0], kind="v")[0] == [[]]


def sections_of(program):
    listing = run(["readelf", "-SW", program]).stdout
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in
            re.findall(r"\] (\.\S+) +\w+ +\w+ (\w+) (\w+)", listing)}


def overwrite(program, offset, data):
    with open(program, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_gives_one_warning_and_the_symbol_tables_names(trace, tmp_path, section):
    program = install(tmp_path)
    offset, size = sections_of(program)[section]
    overwrite(program, offset, b"\xfe" * size)
    document = trace([program]).report()
    assert own_frames(document)[-3:] == WITHOUT_LINES
    assert document.warnings.count("warning:") == 1 and "cannot be read" in document.warnings


def test_damaged_section_headers_give_one_warning_and_offsets(trace, tmp_path):
    program = install(tmp_path)
    os.truncate(program, sections_of(program)[".symtab"][0])
    document = trace([program]).report()
    assert own_frames(document) == UNNAMED
    assert document.warnings.count("warning:") == 1 and "is damaged" in document.warnings


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_random_damage_crashes_nothing(tmp_path, compiler):
    original = shapes(compiler)
    addresses = return_addresses(original)[::5]
    targets = [place for name, place in sections_of(original).items()
               if re.match(r"\.debug_(?!loc|aranges)|\.(sym|str|shstr)tab", name)]
    noticed = 0
    for seed in range(40):
        generator = random.Random(seed)
        damaged = shutil.copy(original, tmp_path / "damaged")
        offset, size = generator.choice(targets)
        for _ in range(generator.choice([1, 10, 100])):
            place = generator.randrange(min(size, generator.choice([64, size])))
            overwrite(damaged, offset + place, generator.randbytes(1))
        noticed += "warning:" in ask(damaged, addresses)[1]
    assert noticed >= 5

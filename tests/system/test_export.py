"""`export`, as the formats' own readers see it."""

import csv
import gzip
import io
import re
import shutil
import xml.etree.ElementTree as xml

import pytest
from harness import BUILD, compile_program, decode, decode_json, report, run

FORMATS = ["pprof", "folded", "massif", "heaptrack", "csv"]
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
# In the order of a sample's values.
PPROF_FIGURES = ("allocations", "allocated_bytes", "live_blocks", "live_bytes")


@pytest.fixture(scope="module")
def known(module_tracer):
    return module_tracer.run([compile_program("report/known.c"), "slowly"]).trace


@pytest.fixture(scope="module")
def sampled(module_tracer):
    return module_tracer.run(["lua5.4", "-e", "t = {} for i = 1, 50000 do t[i] = {i} end"],
                             sample="16K").trace


@pytest.fixture
def export(tmp_path):
    def write(format, *arguments):
        decode("export", "--format", format, *arguments, "-o", tmp_path / format)
        return tmp_path / format
    return write


def text(format, *arguments, **options):
    return decode("export", "--format", format, *arguments, **options).stdout


def pprof(profile, *flags):
    # A newer Go compiles pprof at its first use, which takes minutes, so the cache is kept.
    environment = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOCACHE": BUILD / "go-cache"}
    result = run(["go", "tool", "pprof", *flags, profile], env=environment, timeout=900)
    assert result.stderr == ""
    return result.stdout


def pprof_samples(profile):
    rows = re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+): ", pprof(profile, "-raw"), re.M)
    return [tuple(map(int, row)) for row in rows]


def pprof_totals(profile):
    return dict(zip(PPROF_FIGURES, map(sum, zip(*pprof_samples(profile)))))


def totals(trace, *arguments):
    figures = report(trace, *arguments).totals
    return {name: figures[name] for name in PPROF_FIGURES}


def folded(*arguments):
    lines = [line.rsplit(" ", 1) for line in text("folded", *arguments).splitlines()]
    assert len(dict(lines)) == len(lines)
    return {stack: int(value) for stack, value in lines}


def flame_titles(path):
    result = run(["perl", FLAMEGRAPH, "--minwidth", "0", "--countname", "bytes", path])
    assert result.stderr == ""
    return [title.text for title in xml.fromstring(result.stdout).findall(".//{*}title")]


def ms_print(path):
    """Its output, the (time, bytes) of each snapshot, and the bytes of the one called the peak."""
    output = run(["ms_print", "--threshold=0", path], env={"TMPDIR": path.parent}).stdout
    rows = re.findall(r"^ *\d+ +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$", output, re.M)
    snapshots = [tuple(int(number.replace(",", "")) for number in row) for row in rows]
    return output, snapshots, snapshots[int(re.search(r"(\d+) \(peak\)", output)[1])][1]


def heaptrack_print(path, *flags):
    result = run(["heaptrack_print", "--disable-builtin-suppressions", *flags, "-f", path])
    assert result.stderr == ""
    return result.stdout


def heaptrack_total(path, cost):
    """Its summary rounds, but the stacks that it writes for flame graphs do not."""
    stacks = path.with_suffix(".stacks")
    heaptrack_print(path, "--flamegraph-cost-type", cost, "-F", stacks)
    return sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(text("csv", *arguments)), strict=True))


def test_pprof_does_not_shorten_pythons_names(trace, export):
    traced = trace(["/usr/bin/python3", "-S", "-c", "kept = bytearray(9_000_000)"])
    top = pprof(export("pprof", "--at", "peak", traced.trace), "-top", "-cum", "-lines")
    assert " <module> <string>:1\n" in top


def test_pprof_shows_our_totals_and_lines(known, export):
    profile = export("pprof", known)
    assert gzip.decompress(profile.read_bytes())
    assert pprof_totals(profile) == totals(known)
    top = pprof(profile, "-top", "-lines", "-unit=B")
    assert "Type: inuse_space" in top and "File: known" in top
    assert re.search(r"^ *3000B .* keep \S*known.c:25$", top, re.M)
    assert re.search(r"^ *500 .* churn$", pprof(profile, "-top", "-alloc_objects"), re.M)


def test_pprof_mappings_have_build_ids_and_true_addresses(known, export):
    raw = pprof(export("pprof", known), "-raw")
    program = compile_program("report/known.c")
    module = next(module for module in decode_json("modules", known)["modules"]
                  if module["path"] == str(program))
    start = re.search(rf"^1: (0x\w+)/\S+ {re.escape(str(program))} {module['build_id']} ", raw,
                      re.M)[1]
    address = re.search(r"(0x\w+) M=1 keep ", raw)[1]
    offset = hex(int(address, 16) - int(start, 16))
    assert "known.c:25" in run(["addr2line", "-e", program, offset]).stdout


def test_pprof_merges_runs_at_different_addresses(known, trace, export):
    again = trace([compile_program("report/known.c")])
    alone = pprof_samples(export("pprof", known))
    merged = pprof_samples(export("pprof", known, again.folder))
    assert merged == [tuple(2 * value for value in sample) for sample in alone]


def test_pprof_merges_different_programs(known, sampled, export):
    assert pprof_totals(export("pprof", known, sampled)) == {
        name: value + totals(sampled)[name] for name, value in totals(known).items()}


def test_inlined_calls_are_frames_in_order(trace, export):
    path = trace([compile_program("export/inlined.cpp", "-O2")]).trace
    assert any(stack.endswith(";main;outer;inner") for stack in folded(path))
    assert re.search(r"inner \(inline\)\n +outer\n +main\n",
                     pprof(export("pprof", path), "-traces"))
    assert re.search(r"inner \(inlined.cpp:\d+\)\n.* outer \(.*\n.* main \(",
                     ms_print(export("massif", path))[0])
    assert re.search(r"\ninner.*\n.*inlined.cpp:\d+\n(.*\n)+? *outer.*\n(.*\n)+? *main\n",
                     heaptrack_print(export("heaptrack", path)))
    assert any(stack.endswith(";main;outer")
               for stack in folded("--skip-wrapper", "inner", path))
    assert "pick<int>(int)" in text("folded", "--full-names", path)
    assert "pick<int>(int)" in pprof(export("pprof", "--full-names", path), "-traces")
    assert "pick<" not in text("folded", path)


@pytest.mark.parametrize("metric, figure", [
    ("peak", "peak_bytes"), ("live", "live_bytes"), ("allocations", "allocations"),
    ("bytes", "allocated_bytes"), ("temporary", "temporary")])
def test_flame_graphs_show_our_totals(known, export, metric, figure):
    total = report(known).totals[figure]
    assert f"all ({total:,} bytes, 100%)" in flame_titles(export("folded", "--by", metric, known))


def test_folded_adds_up_equal_stacks(known):
    spike, = [stack for stack in folded(known) if stack.endswith(";main;spike")]
    assert folded(known)[spike] == 1000000
    assert folded(known, known)[spike] == 2000000


@pytest.mark.parametrize("unit", ["ms", "bytes"])
def test_ms_print_shows_the_exact_peak_and_the_end(known, export, unit):
    output, snapshots, peak = ms_print(export("massif", "--time-unit", unit, known))
    figures = report(known).totals
    assert peak == figures["peak_bytes"] == max(held for _, held in snapshots)
    assert snapshots[-1][1] == figures["live_bytes"]
    assert 48 <= len(snapshots) <= 100
    assert [time for time, _ in snapshots] == sorted(time for time, _ in snapshots)
    assert re.search(r"\(600,000B\) 0x\w+: spike \(known.c:36\)\n.*\(600,000B\) 0x\w+: main",
                     output)
    assert re.search(r"\(3,005B\) in \d places, all below massif.s threshold \(1.00%\)", output)
    if unit == "bytes":
        assert snapshots[-1][0] == 2 * figures["allocated_bytes"] - figures["live_bytes"]
    else:
        assert snapshots[-1][0] >= 50


def test_each_massif_tree_adds_up_to_its_snapshot(trace):
    path = trace(["lua5.4", "-e", "t = {} for i = 1, 200000 do t[i] = i end"]).trace
    trees = re.findall(r"mem_heap_B=(\d+)\n.*\n.*\n.*\nn\d+: (\d+) .*\n((?: .*\n)*)",
                       text("massif", "--time-unit", "bytes", "--threshold", "0", path))
    assert len(trees) > 6
    for held, root, branches in trees:
        assert int(held) == int(root) == sum(map(int, re.findall(r"^ n\d+: (\d+)", branches, re.M)))


def test_heaptrack_print_shows_our_totals(known, export):
    path = export("heaptrack", known)
    figures = report(known).totals
    assert heaptrack_total(path, "allocations") == figures["allocations"]
    assert heaptrack_total(path, "peak") == figures["peak_bytes"]
    assert heaptrack_total(path, "leaked") == figures["live_bytes"]
    output = heaptrack_print(path)
    assert re.search(r"500 calls to allocation functions .* from\nchurn\n  at .*known.c:46", output)
    assert "known slowly" in output


def test_csv_has_the_sites_of_the_report(known):
    figures = (*PPROF_FIGURES, "peak_bytes", "temporary")
    assert [(row["stack"], row["file"], row["line"], *(int(row[name]) for name in figures))
            for row in csv_rows("--by", "bytes", "--full-names", known)] == [
        (" <- ".join(frame["function"] for frame in site["stack"]), site["stack"][0]["file"],
         str(site["stack"][0]["line"]), *(site[name] for name in figures))
        for site in report(known, "--by", "bytes").sites]
    assert len(csv_rows(known, known)) == 2 * len(csv_rows(known))


@pytest.mark.parametrize("flags", [
    ["--at", "peak"], ["--from", "mark:calm"], ["--from", "mark:top", "--to", "mark:calm"],
    ["--focus", "keep|spike"], ["--ignore", "churn"], ["--thread", "worker"],
    ["--focus", "nothing_at_all"]], ids=" ".join)
def test_moments_and_filters_count_as_in_report(known, export, flags):
    figures = report(known, *flags).totals
    live = figures["live_bytes"]
    assert sum(sample[3] for sample in pprof_samples(export("pprof", *flags, known))) == live
    assert sum(folded(*flags, known).values()) == figures["peak_bytes"]
    assert ms_print(export("massif", *flags, known))[1][-1][1] == live
    assert heaptrack_total(export("heaptrack", *flags, known), "leaked") == live
    assert sum(int(row["allocations"]) for row in csv_rows(*flags, known)) == figures["allocations"]


def test_suppressions_reduce_what_is_live(known, export, tmp_path):
    (tmp_path / "rules").write_text("leak:^keep$\n")
    flags = ["--suppressions", tmp_path / "rules", known]
    live = report(known).totals["live_bytes"] - 3000
    assert pprof_totals(export("pprof", *flags))["live_bytes"] == live
    assert sum(folded("--by", "live", *flags).values()) == live
    assert heaptrack_total(export("heaptrack", *flags), "leaked") == live


def test_sampled_traces_carry_their_weights(sampled, export):
    figures = report(sampled).totals
    assert figures["allocations"] > 50000
    assert pprof_totals(export("pprof", sampled)) == totals(sampled)
    assert "Period: 16384" in pprof(export("pprof", sampled), "-raw")
    assert sum(folded("--by", "allocations", sampled).values()) == figures["allocations"]
    assert ms_print(export("massif", sampled))[2] == figures["peak_bytes"]
    assert sum(int(row["peak_bytes"]) for row in csv_rows(sampled)) == figures["peak_bytes"]
    assert heaptrack_total(export("heaptrack", sampled), "peak") == figures["peak_bytes"]
    assert "counts as one allocation" in decode("export", "-f", "heaptrack", sampled).stderr


@pytest.mark.parametrize("flags", [[], ["--slim"]], ids=["packed", "slim"])
def test_packed_traces_and_pipes_give_the_same_exports(known, flags):
    packed = decode("pack", *flags, known, binary=True).stdout
    for format in ("folded", "csv") if flags else FORMATS:  # The others say that it is slim.
        assert (text(format, "-", input=packed, binary=True) ==
                text(format, "-", input=known.read_bytes(), binary=True)), format


def test_a_forked_child_exports_what_it_allocated_itself(trace, export):
    traces = trace([compile_program("report/family.c")]).traces
    assert len(traces) > 1
    for path in traces:
        live = report(path).totals["live_bytes"]
        assert heaptrack_total(export("heaptrack", path), "leaked") == live
        assert ms_print(export("massif", path))[1][-1][1] == live


def test_a_cut_stack_says_so(trace, export):
    path = trace([compile_program("report/known.c")], depth=2).trace
    assert folded(path)["[cut at the depth limit];main;spike"] == 1000000
    assert "[cut at the depth limit]" in pprof(export("pprof", path), "-traces")
    assert "[cut at the depth limit]" in ms_print(export("massif", path))[0]
    assert "[cut at the depth limit]" in heaptrack_print(export("heaptrack", path))


def test_odd_names_stay_text(trace, export, tmp_path):
    program = tmp_path / "odd \033[31m\n#name"
    function = b'="f";\033[31m,\n\xff#1 2'.decode(errors="surrogateescape")
    run(["objcopy", "--redefine-sym", "odd_function=" + function,
         compile_program("report/odd_names.c", "-w"), program])
    path = trace([program, "\033]0;title\007"]).trace
    name = r'="f";\x1b[31m,\x0a\xff#1 2'
    file = r'=odd";\x1b[31m,\x0a\xff.c'

    shown = [pprof(export("pprof", "--full-names", path), "-raw"),
             heaptrack_print(export("heaptrack", path)),
             ms_print(export("massif", "--full-names", path))[0].replace(r"\x23", "#"),
             text("csv", "--full-names", path).replace('""', '"')]
    for output in shown:
        assert name in output and file in output
        assert not re.search("[\x00-\x08\x0b-\x1f\udc80-\udcff]", output)

    row, = csv_rows("--full-names", path)
    assert row["function"] == "'" + name
    assert row["stack"].startswith(f"'{name} <- main")
    in_flames = name.replace(";", r"\x3b").replace(" ", r"\x20")
    assert (f"{in_flames} (1,234 bytes, 100.00%)"
            in flame_titles(export("folded", "--full-names", path)))


@pytest.mark.parametrize("format", ["pprof", "folded", "csv"])
def test_a_failure_leaves_the_output_as_it_was(known, tmp_path, format):
    shutil.copy(known, tmp_path / "a.hst")
    (tmp_path / "b.hst").write_text("no trace")
    (tmp_path / "out").write_text("earlier")
    result = decode("export", "--format", format, tmp_path, "-o", tmp_path / "out", status=3)
    assert "b.hst" in result.stderr
    assert (tmp_path / "out").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("flags, message", [
    ([], "pprof, folded, massif, heaptrack or csv"),
    (["--format", "massif", "--no-merge", "-"], "shows one heap"),
    (["--format", "pprof", "--by", "peak"], "--by does not apply"),
    (["--format", "csv", "--threshold", "2"], "--threshold does not apply")])
def test_wrong_usage_is_explained(known, flags, message):
    assert message in decode("export", *flags, known, status=2).stderr

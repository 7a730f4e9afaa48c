"""The map, its RSS account and its pinning stacks, on heaps of known shape."""

import json
import re
import signal
import struct
import zlib
from collections import defaultdict

import pytest
from harness import LIBRARY, compile_program, decode, decode_json, functions

PAGE = 4096
MIB = 1 << 20
PINNED_PAGES = 5000
by_both_surveys = pytest.mark.parametrize("survey", [(), ("no-ioctl",)], ids=["runs", "entries"])


@pytest.fixture(scope="module")
def shaped(module_tracer):
    runs = {}

    def run(*words):
        if words not in runs:
            runs[words] = module_tracer.run([compile_program("map/layouts.c"), *words])
        return runs[words]
    return run


def printed_blocks(run):
    return [(int(address, 16), int(size))
            for address, size in map(str.split, run.stdout.splitlines())]


def areas_of(document, kind):
    return [area for area in document["areas"] if area["kind"] == kind]


def expected_pixels(area, blocks, pixel):
    start = int(area["start"], 16)
    used = bytearray(area["size"])
    for address, size in blocks:
        if 0 <= address - start < len(used):
            used[address - start:address - start + size] = b"\1" * size
    values = []
    for offset in range(0, area["size"], pixel):
        piece = used[offset:offset + pixel]
        free = piece.count(0)
        value = (free * 255 + len(piece) // 2) // len(piece)
        values.append(min(max(value, 1), 254) if 0 < free < len(piece) else value)
    return values


def read_pgm(text):
    words = re.sub(r"#.*", "", text).split()
    width, height, maximum, *values = map(int, words[1:])
    assert (words[0], maximum, len(values)) == ("P2", 255, width * height)
    return values


def read_png(path):
    """Gives the size and the rows of RGB bytes."""
    data = path.read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = defaultdict(bytes), 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] += data[at + 8:at + 8 + length]
        at += 12 + length
    width, height, depth, color = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    rows = zlib.decompress(chunks[b"IDAT"])
    assert (depth, color, len(rows)) == (8, 2, height * (1 + 3 * width))
    return (width, height), rows


def assert_explained(document, share):
    rss = document["rss"]
    parts = [value for name, value in rss.items()
             if name.endswith("_bytes") and name not in ("rss_bytes", "sample_bytes")]
    assert sum(parts) == rss["rss_bytes"]
    assert abs(rss["remainder_bytes"]) <= (1 - share) * rss["rss_bytes"]


@pytest.mark.parametrize("pixel", [8, 256, 4096, 65536])
def test_pixels_are_exact(shaped, pixel):
    run = shaped("known")
    blocks = printed_blocks(run)
    document = decode_json("map", "--pixel", str(pixel), run.trace)

    assert document["pixel_bytes"] == pixel
    assert sum(area["live_bytes"] for area in document["areas"]) == sum(s for _, s in blocks)
    assert sum(area["live_blocks"] for area in document["areas"]) == len(blocks)
    for area in document["areas"]:
        assert area["pixels"] == expected_pixels(area, blocks, pixel), area["name"]


def test_the_graymap_holds_the_same_pixels_and_says_where_the_areas_are(shaped, tmp_path):
    document = decode_json("map", "-o", tmp_path / "m.PGM", shaped("known").trace)
    text = (tmp_path / "m.PGM").read_text()
    values = read_pgm(text)
    comments = re.findall(r"^# area (\d+) (\S+) (\d+) (.*)$", text, re.M)

    assert document["pixel_bytes"] == 256 and "# pixel 256\n" in text
    assert max(map(len, text.splitlines())) <= 70
    for (first, start, size, name), area in zip(comments, document["areas"], strict=True):
        assert (start, int(size), name) == (area["start"], area["size"], area["name"])
        assert values[int(first):][:len(area["pixels"])] == area["pixels"]
    assert set(values[sum(len(area["pixels"]) for area in document["areas"]):]) <= {255}


def test_one_small_block_on_each_page_is_named_and_explains_rss(shaped):
    document = decode_json("map", shaped("pin").trace)
    first = document["pinning"][0]

    assert functions(first)[:2] == ["keep_small", "pin"]
    assert (first["live_bytes"], first["live_blocks"]) == (16 * PINNED_PAGES, PINNED_PAGES)
    assert first["pinned_bytes"] == pytest.approx((PAGE - 32) * PINNED_PAGES, abs=PAGE)
    assert document["rss"]["pinned_bytes"] == sum(s["pinned_bytes"] for s in document["pinning"])
    assert not document["rss"]["estimated"]
    assert_explained(document, 0.97)


@pytest.mark.parametrize("allocator", ["jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so"])
@pytest.mark.parametrize("records_mappings", [1, 0])
def test_other_allocators_are_explained_too(trace, allocator, records_mappings):
    run = trace([compile_program("map/layouts.c"), "pin-alike"], mmap=records_mappings,
                preload=[LIBRARY, "lib" + allocator])
    document = decode_json("map", run.trace)

    assert {area["name"] for area in document["areas"]} == {allocator[:8] + " region"}
    assert sum(area["live_bytes"] for area in document["areas"]) == document["live_bytes"]
    assert functions(document["pinning"][0])[0] == "keep_small"
    assert document["pinning"][0]["pinned_bytes"] > 0.85 * PAGE * PINNED_PAGES
    assert_explained(document, 0.9)


def test_sites_on_one_page_share_it_equally(shaped):
    run = shaped("share")
    sizes, used = defaultdict(set), defaultdict(int)
    for address, size in printed_blocks(run):
        for byte in range(address - 8, address + size):
            sizes[byte // PAGE].add(size)
            used[byte // PAGE] += 1
    expected = {name: sum((PAGE - used[page]) // len(sizes[page])
                          for page in used if size in sizes[page])
                for name, size in [("keep_small", 24), ("keep_other", 56)]}

    def pinned(*flags):
        return {functions(site)[0]: site["pinned_bytes"]
                for site in decode_json("map", *flags, run.trace)["pinning"]}

    assert any(len(sharers) == 2 for sharers in sizes.values())
    assert pinned() == expected
    assert pinned("--ignore", "keep_small") == {"keep_other": expected["keep_other"]}


def test_free_pages_count_until_they_are_returned(shaped):
    trace = shaped("hoard").trace
    freed, trimmed = (decode_json("map", "--at", f"mark:{name}", trace)["rss"]
                      for name in ("freed", "trimmed"))

    assert freed["unreturned_bytes"] == pytest.approx(16 * MIB, rel=0.01)
    assert trimmed["unreturned_bytes"] <= 4 * PAGE
    assert "malloc_trim" in decode("map", "--at", "mark:freed", trace).stdout


def assert_resident(measure):
    """`measure` gives the surveyed and the true bytes of a new run.

    A survey misses a page that the kernel is just moving, so one that falls short is repeated.
    """
    for _ in range(3):
        surveyed, truth = measure()
        if surveyed >= truth:
            break
    assert surveyed == truth


@by_both_surveys
def test_residency_is_what_the_kernel_says(trace, survey):
    def measure():
        run = trace([compile_program("map/layouts.c"), "witnessed", *survey])
        start, end, rss_kib = re.search(r"^(\w+)-(\w+) .*\[heap\]\n(?:.*\n)*?Rss: +(\d+)",
                                        run.stdout, re.M).groups()
        [heap] = decode_json("map", "--at", "mark:seen", run.trace)["areas"]
        assert (heap["start"], heap["size"]) == (hex(int(start, 16)), int(end, 16) - int(start, 16))
        return heap["resident_bytes"], int(rss_kib) * 1024

    assert_resident(measure)


def test_areas_are_named_and_come_and_go(shaped):
    trace = shaped("kinds").trace
    during, after = decode_json("map", "--at", "mark:all", trace), decode_json("map", trace)

    assert [area["name"] for area in during["areas"]] == [
        "main heap", "thread arena 1", "thread arena 2", "large block", "large block",
        "program mapping"]
    assert [area["live_bytes"] for area in areas_of(during, "thread_arena")] == [1000000] * 2
    assert sorted(a["size"] for a in areas_of(during, "large_block")) == [8 * MIB + PAGE,
                                                                          16 * MIB + PAGE]
    assert areas_of(during, "mapping")[0]["size"] == 4 * MIB
    assert 3 * MIB <= during["rss"]["mapping_bytes"] <= 4 * MIB
    assert during["rss"]["stack_bytes"] >= 2 * MIB
    assert during["rss"]["live_bytes"] < during["live_bytes"] - 13 * MIB
    assert_explained(during, 0.97)
    assert [area["name"] for area in after["areas"]][3:] == ["large block"]


def test_an_arena_keeps_its_number_in_a_second_heap(shaped):
    arenas = areas_of(decode_json("map", shaped("outgrown").trace), "thread_arena")
    assert {area["name"] for area in arenas} == {"thread arena 1"}
    assert sum(area["live_bytes"] for area in arenas) == 1000 * 100000


@pytest.mark.parametrize("at", ["peak", "end"])
def test_a_main_arena_that_cannot_use_the_break_is_not_mistaken(shaped, at):
    document = decode_json("map", "--at", at, shaped("walled").trace)
    assert not areas_of(document, "thread_arena")
    assert sum(area["size"] for area in areas_of(document, "large_block")) < MIB
    assert 19 * MIB < sum(area["size"] for area in document["areas"]) < 24 * MIB
    assert_explained(document, 0.9)


def test_untouched_mappings_do_not_crowd_the_heap_out_of_a_picture(shaped):
    trace = shaped("reserved").trace
    text = decode("map", trace).stdout
    assert re.search(r"program mappings, 512 MiB: .* 5\d\d MiB not drawn", text)
    assert areas_of(decode_json("map", "--pixel", "1M", trace), "mapping")[0]["size"] == 512 * MIB


@by_both_surveys
def test_every_other_page_is_counted(trace, survey):
    def measure():
        run = trace([compile_program("map/layouts.c"), "striped", *survey])
        areas = decode_json("map", "--at", "mark:striped", run.trace)["areas"]
        [area] = [area for area in areas if area["size"] >= 64 * MIB]
        return area["resident_bytes"], 32 * MIB

    assert_resident(measure)


@by_both_surveys
def test_pages_that_were_only_read_are_not_resident(shaped, survey):
    document = decode_json("map", "--at", "mark:read", shaped("zeroes", *survey).trace)
    assert document["rss"]["live_bytes"] <= 4 * MIB


def test_between_samples_rss_is_an_estimate_and_a_close_one(shaped):
    trace = shaped("pin").trace
    guessed, measured = (decode_json("map", "--at", at, trace)["rss"]
                         for at in ("peak", "mark:drain"))

    assert not measured["estimated"]
    assert guessed["estimated"] or guessed["sample_bytes"] > 0.9 * measured["rss_bytes"]
    assert guessed["rss_bytes"] == pytest.approx(measured["rss_bytes"], rel=0.1)


def test_a_survey_needs_no_descriptor_of_the_programs(shaped):
    blocks = areas_of(decode_json("map", shaped("starved").trace), "large_block")
    [partly_written] = [area for area in blocks if area["live_bytes"] == 40 * MIB]
    assert 5 * MIB <= partly_written["resident_bytes"] <= 8 * MIB


def test_a_killed_process_has_been_surveyed_on_its_way(trace):
    run = trace([compile_program("map/layouts.c"), "killed"], status=-signal.SIGKILL)
    rss = decode_json("map", run.trace)["rss"]
    assert rss["pages_measured"] and 2 * MIB <= rss["live_bytes"] <= 5 * MIB


def test_a_forked_child_is_charged_with_what_it_inherited(shaped):
    documents = [decode_json("map", trace) for trace in shaped("forked").traces]
    [child] = [document for document in documents if document["phase"] == "child"]
    assert functions(child["pinning"][0])[0] == "keep_small"
    assert_explained(child, 0.97)


def test_surveys_write_only_what_has_changed(shaped):
    def written(shape):
        """So short a trace is all in a live buffer, which is plain and padded with zeroes."""
        return len(shaped(shape).trace.read_bytes().replace(b"\0", b""))

    # Twenty more marks, each with a survey. The first survey takes some hundreds of bytes.
    assert 20 * 20 < written("idle") - written("once") < 20 * 80


def test_a_slight_process_is_not_surveyed_and_still_has_a_map(trace):
    document = decode_json("map", trace(["/bin/true"]).trace)
    assert document["areas"] == [] and document["rss"]["code_bytes"] > 0
    assert document["duration_us"] >= 100000 or not document["rss"]["pages_measured"]


def test_phases_are_shown(shaped):
    trace = shaped("pin").trace
    document = decode_json("map", trace)
    fill = document["phases"][1]

    assert document["phase"] == "drain"
    assert (fill["name"], fill["live_bytes"]) == ("fill", 16 * PINNED_PAGES + 100000)
    assert "in phase 'drain'" in decode("map", trace).stdout


def test_a_series_shares_its_scale_and_ends_where_a_single_map_does(shaped, tmp_path):
    trace = shaped("pin").trace
    lines = decode("map", "--json", "--frames", "5", "-o", tmp_path / "a.b.png", trace).stdout
    frames = [json.loads(line) for line in lines.splitlines()]
    pictures = sorted(tmp_path.iterdir())

    assert [path.name for path in pictures] == [f"a.b.000{n}.png" for n in range(1, 6)]
    assert len({read_png(path)[0] for path in pictures}) == 1
    assert read_png(pictures[0])[1] != read_png(pictures[-1])[1]
    assert [frame["event"] for frame in frames] == sorted(frame["event"] for frame in frames)
    assert frames[0]["event"] < frames[-1]["event"]
    assert frames[-1] == decode_json("map", trace)


def test_a_series_keeps_to_its_range_and_reads_a_pipe(shaped):
    trace = shaped("pin").trace
    with open(trace, "rb") as piped:
        lines = decode("map", "--json", "--frames", "3", "--from", "mark:fill", "--to",
                       "mark:drain", "-", stdin=piped).stdout.splitlines()
    live = [json.loads(line)["live_bytes"] for line in lines]
    assert len(live) == 3 and live == sorted(live)
    assert live[-1] == (PAGE - 32) * PINNED_PAGES + 100000


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_the_picture_fits_the_terminal(shaped, columns):
    text = decode("map", shaped("pin").trace, env={"COLUMNS": str(columns), "LC_ALL": "C"}).stdout
    rows = re.findall(r"^  [-#+x.o]+$", text, re.M)
    assert 8 <= len(rows) <= 17 and max(map(len, rows)) <= columns
    assert "".join(rows).count("x") > 0.9 * len("".join(rows).replace(" ", ""))


def test_a_vast_heap_gets_coarser_pixels_by_itself(shaped):
    result = decode("map", "--format", "pgm", shaped("vast").trace)
    assert "# pixel 1024\n" in result.stdout[:100] and not result.stderr


@pytest.mark.slow
def test_too_fine_a_pixel_is_made_coarser(shaped, tmp_path):
    result = decode("map", "--pixel", "1", "-o", tmp_path / "m.png", shaped("outgrown").trace)
    assert "a pixel stands for 4 B, not 1 B" in result.stderr


def test_a_marks_name_stays_text(shaped, tmp_path):
    trace = shaped("idle").trace
    assert "\033" not in decode("map", trace).stdout
    assert decode_json("map", "-o", tmp_path / "m.png", trace)["phase"].startswith("</script>")
    read_png(tmp_path / "m.png")


def test_a_sampled_trace_estimates_free_space_and_blames_no_stack(trace):
    run = trace([compile_program("map/layouts.c"), "pin"], sample="64K")
    document = decode_json("map", run.trace)
    assert document["pinning"] == []
    assert abs(document["rss"]["remainder_bytes"]) < document["rss"]["rss_bytes"] / 20
    assert "estimated from the sample" in decode("map", run.trace).stdout


def test_a_packed_trace_has_the_same_map_and_a_slim_one_is_refused(shaped, tmp_path):
    trace = shaped("pin").trace
    decode("pack", trace, "-o", tmp_path / "packed.hst")
    decode("pack", "--slim", trace, "-o", tmp_path / "slim.hst")
    packed, original = decode_json("map", tmp_path / "packed.hst"), decode_json("map", trace)

    assert all(packed[member] == original[member] for member in ("areas", "rss", "pinning"))
    assert "is slim" in decode("map", tmp_path / "slim.hst", status=3).stderr


@pytest.mark.parametrize("flags, message", [
    (["--pixel", "100"], "power of two"),
    (["--pixel", "0"], "power of two"),
    (["--frames", "0"], "from 1 to"),
    (["--from", "peak"], "for a series"),
    (["-o", "map.jpg"], ".png or a .pgm"),
    (["--format", "png", "--json"], "standard output"),
])
def test_bad_flags_are_explained(shaped, tmp_path, flags, message):
    assert message in decode("map", *flags, shaped("pin").trace, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_the_output_as_it_was(shaped, tmp_path):
    for name in ("m.png", "m.txt"):
        (tmp_path / name).write_text("earlier")
        decode("map", "--at", "mark:none", "-o", tmp_path / name, shaped("pin").trace, status=2)
        assert (tmp_path / name).read_text() == "earlier"
    decode("map", "-o", tmp_path / "no/m.png", shaped("pin").trace, status=3)

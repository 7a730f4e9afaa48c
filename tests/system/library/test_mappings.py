"""The program's own mappings are counted beside the heap."""

import pytest

from harness import LIBRARY, functions

from .support import ALLOCATORS, assert_whole, program

PEAK_MIB = {
    "one_after_another": 8,
    "partly_unmapped": 11,
    "overlaid": 8,
    "remapped": 12,
    "failing": 4,
}


@pytest.mark.parametrize("scenario", PEAK_MIB)
def test_the_peak_of_anonymous_mappings(tracer, scenario):
    report = tracer.run_unharmed([program("mappings.c"), scenario]).report()
    assert_whole(report)
    assert report.totals["mapped_peak_bytes"] == PEAK_MIB[scenario] << 20
    assert report.totals["allocated_bytes"] == 0


def test_a_file_is_kept_apart_and_each_mapping_has_its_stack(tracer):
    mappings = tracer.run_unharmed([program("mappings.c"), "beside_a_file"]).report()["mappings"]
    assert {kind: [(functions(site)[0], site["live_bytes"]) for site in group["sites"]]
            for kind, group in mappings.items()} == {
        "anonymous": [("map_anonymous", 2 << 20)], "file": [("map_file", 16 << 20)]}


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_the_allocator_s_mappings_are_not_counted_again(trace, allocator):
    report = trace([program("mappings.c"), "only_through_malloc"],
                   preload=[LIBRARY, *ALLOCATORS[allocator]]).report()
    assert report.site("only_through_malloc")["live_bytes"] == 32 << 20
    assert report.totals["mapped_peak_bytes"] == 0


def test_mmap_off_records_none(tracer):
    report = tracer.run_unharmed([program("mappings.c"), "remapped"], mmap="off").report()
    assert not report.totals["mapped_peak_bytes"]


def test_a_peak_of_rss_between_two_samples_is_not_missed(trace):
    # Through a small shell, since the kernel's mark outlives an exec.
    script = f"{program('mappings.c')} briefly_resident; true"
    totals = trace(["sh", "-c", script], only="mappings").report().totals
    assert 64 << 20 < totals["peak_rss_bytes"] < 80 << 20

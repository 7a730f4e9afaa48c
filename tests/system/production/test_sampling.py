"""Sampling: the estimates against the truth, and who draws what."""

import collections
import itertools
import json
import math
import statistics
import time

import pytest

from harness import LIBRARY, Report, decode, events

from .support import program

pytestmark = pytest.mark.library

RUNS = 100
INTERVAL = 32 << 10
FIGURES = ("allocations", "allocated_bytes", "live_blocks", "live_bytes")


def scenario(name):
    return [program("sampled.c"), name]


@pytest.fixture(scope="module")
def reports(module_tracer):
    """The exact report, and those of the seeded runs."""
    command = scenario("sizes")
    traces = [module_tracer.run(command, sample=INTERVAL, seed=seed).trace for seed in range(RUNS)]
    lines = decode("report", "--json", *traces).stdout.splitlines()
    assert len(lines) == RUNS
    return module_tracer.run(command).report(), [Report(json.loads(line)) for line in lines]


def estimate(report, function, figure):
    """With its margin."""
    sites = report.sites_of(function)
    return (sum(site[figure] for site in sites),
            math.hypot(*(site["margins"][figure] for site in sites)))


def test_estimates_are_unbiased_and_error_bars_cover_the_truth(reports):
    exact, sampled = reports
    covered = []
    for case in itertools.product(("small", "middling", "large", "regrown"), FIGURES):
        truth = exact.allocated_by(case[0])[case[1]]
        values, margins = zip(*(estimate(report, *case) for report in sampled))
        spread = statistics.stdev(values)
        assert abs(statistics.mean(values) - truth) < 3.5 * spread / math.sqrt(RUNS), case
        assert 0.75 < statistics.mean(margins) / (1.96 * spread) < 1.3, case

        hits = [abs(value - truth) <= margin for value, margin in zip(values, margins)]
        assert sum(hits) >= 87, case
        covered += hits
    assert 0.93 <= statistics.mean(covered) <= 0.97


def test_blocks_far_above_the_interval_are_counted_exactly(reports):
    exact, sampled = reports
    for report, figure in itertools.product(sampled, FIGURES):
        assert estimate(report, "huge", figure) == (exact.allocated_by("huge")[figure], 0)


def test_a_report_says_that_it_estimates(trace):
    run = trace(scenario("sizes"), sample="512K")
    report = run.report()
    assert (report["sampled"], report["sample_bytes"]) == (True, 512 << 10)
    assert report.totals["unmatched_frees"] is None
    text = decode("report", run.trace).stdout
    assert "estimates" in text and "+/-" in text


def drawn(trace):
    """The sizes that draw() had sampled, by thread."""
    sizes = collections.defaultdict(set)
    for event in events(trace):
        if event["kind"] == "allocate" and event["size"] > 1000:
            sizes[event["tid"]].add(event["size"])
    return list(sizes.values())


def assert_independent(draws):
    """A block's chance is under an eighth, so two draws share few, and not all."""
    assert len(draws) == 4 and all(len(sizes) > 120 for sizes in draws)
    for one, other in itertools.combinations(draws, 2):
        assert len(one & other) < len(one) / 3


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.parametrize("command", ["threads", "children", "programs"])
def test_threads_and_children_draw_independently(trace, command, seed):
    words = scenario(command)
    if command == "programs":
        words = ["sh", "-c", 'for i in 1 2 3 4; do "$0" alone; done', words[0]]
    run = trace(words, sample=INTERVAL, seed=seed, only="sampled")
    assert_independent([sizes for path in run.traces for sizes in drawn(path)])


def test_a_seed_repeats_the_draw_and_nothing_else_does(trace):
    def draw(seed):
        return drawn(trace(scenario("alone"), sample=INTERVAL, seed=seed).trace)[0]

    assert draw(0) == draw(0)
    assert_independent([draw(0), draw(1), draw(None), draw("random")])


@pytest.mark.parametrize("preload", [[], ["libjemalloc.so.2"]])
def test_realloc_under_sampling_leaves_nothing_behind(trace, preload):
    options = {"preload": [LIBRARY, *preload]}
    truth = trace(scenario("resizes"), **options).report().allocated_by("regrown")
    report = trace(scenario("resizes"), sample="2K", **options).report()
    assert report.allocated_by("regrown")["live_blocks"] == 0
    for figure in ("allocations", "allocated_bytes"):
        value, margin = estimate(report, "regrown", figure)
        assert abs(value - truth[figure]) < 3 * margin < truth[figure] / 10


def test_only_the_frees_of_sampled_blocks_are_recorded(new_puppet):
    puppet = new_puppet(sample=1000)
    puppet.do("keep 100000 100", "drop 100000")
    kinds = collections.Counter(event["kind"] for event in events(puppet.trace))
    assert 8000 < kinds["allocate"] == kinds["free"] < 11000


def test_a_quiet_sampled_program_still_has_its_rss_followed(new_puppet):
    puppet = new_puppet(sample="1T")
    for _ in range(4):
        time.sleep(0.11)  # The least time between two samples of RSS.
        puppet.do("keep 1 10")
    assert sum(event["kind"] == "rss" for event in events(puppet.trace)) >= 4

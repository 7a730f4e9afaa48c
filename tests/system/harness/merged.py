"""A run's merged answers, held against those of its traces."""

import base64
import gzip
import json
import re

from .decoder import decode, decode_json


def page_section(page, name):
    """A section of the data in what `heapscribe html` wrote."""
    data = re.search(r'id="data">(.*?)</script>', page, re.S)[1]
    lines = gzip.decompress(base64.b64decode(data)).decode().split("\n")
    return next(json.loads(line[len(name):]) for line in lines if line.startswith(f"{name} "))


def assert_merged_is_the_sum(folder):
    lines = decode("report", "--json", "--top", "1", folder).stdout.splitlines()
    parts = [json.loads(line)["totals"] for line in lines]
    merged = decode_json("report", "--merge", "--top", "1", folder)
    totals = merged["totals"]
    assert len(merged["processes"]) == len(parts)
    for figure in ("allocations", "allocated_bytes", "live_bytes", "live_blocks", "temporary",
                   "unmatched_frees", "mapped_live_bytes"):
        if totals[figure] is not None:
            assert totals[figure] == sum(part[figure] for part in parts), figure

    peaks = [part["peak_bytes"] for part in parts]
    assert max(peaks) <= totals["peak_bytes"] <= totals["allocated_bytes"]
    for rows in (merged["processes"], merged["programs"]):
        assert sum(row["peak_bytes"] for row in rows) == totals["peak_bytes"]

    cells = page_section(decode("html", folder).stdout, "profile")["cells"]
    assert sum(cells["allocated_bytes"]) == totals["allocated_bytes"]
    assert sum(cells["live_bytes"]) + sum(cells["left_bytes"]) == totals["live_bytes"]

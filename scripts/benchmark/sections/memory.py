"""What the tracer adds to the program's resident memory."""

from .. import measure
from ..context import Bench
from ..measure import Command
from ..programs import compile_c
from ..results import Table

MB = 1_000_000


def run(bench: Bench) -> None:
    table = Table("The tracer's memory: peak RSS in MB", "", "untraced", "traced", "added",
                  "allowed")
    cases = [(workload.name, bench.command(workload), 1)
             for workload in bench.workloads if not workload.threaded]
    cases += [(f"churn, {threads}",
               Command([compile_c("churn", bench.folder), str(threads), "12800000"]), threads)
              for threads in (1, 8, 64)]

    shares = {}
    for name, plain, threads in cases:
        plain_mb = measure.peak_rss_bytes(plain) / MB
        traced_mb = measure.peak_rss_bytes(bench.heapscribe.tracing(plain, bench.scratch)) / MB
        added_mb, allowed_mb = traced_mb - plain_mb, 8 + threads
        table.row(name, f"{plain_mb:.1f}", f"{traced_mb:.1f}", f"{added_mb:.1f}", str(allowed_mb))
        shares[name] = added_mb / allowed_mb
    bench.targets.each_at_most(1, "tracer's memory over 8 MB plus 1 MB a thread", shares)

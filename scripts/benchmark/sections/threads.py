"""Whether an event costs more when more threads make them."""

from .. import measure
from ..context import Bench
from ..measure import Command
from ..programs import compile_c
from ..results import Table

ALLOCATIONS = 6_400_000


def run(bench: Bench) -> None:
    table = Table("Threads that do nothing but allocate and free: CPU ns per event",
                  "threads", "untraced", "traced", "added")
    counts = [1, 2, 4, 8, 16, 32, 64]
    commands = []
    for count in counts:
        plain = Command([compile_c("churn", bench.folder), str(count), str(ALLOCATIONS)])
        commands += [plain, bench.heapscribe.tracing(plain, bench.scratch)]
    ns = [usage.cpu_seconds * 1e9 / (2 * ALLOCATIONS)
          for usage in measure.interleaved(commands, bench.rounds)]

    added = []
    for count, plain_ns, traced_ns in zip(counts, ns[0::2], ns[1::2]):
        added.append(traced_ns - plain_ns)
        table.row(str(count), f"{plain_ns:.1f}", f"{traced_ns:.1f}", f"{added[-1]:.1f}")
    if min(added) <= 0:
        raise measure.BenchError("the machine is too noisy for this section; try more --rounds")
    bench.targets.at_most(2, "dearest event over cheapest, 1 to 64 threads",
                          max(added) / min(added))

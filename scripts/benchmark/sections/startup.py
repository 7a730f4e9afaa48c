"""What each process pays for starting and ending."""

import statistics

from .. import generated, measure
from ..context import Bench
from ..measure import Command
from ..results import Table


def run(bench: Bench) -> None:
    table = Table("Start-up and exit: wall time", "", "untraced", "traced", "difference")

    true = Command(["/bin/true"])
    commands = [true, bench.heapscribe.tracing(true, bench.scratch)]
    samples = [[measure.run(command).wall_seconds * 1e3 for command in commands]
               for _ in range(100 * bench.rounds)]
    plain_ms, traced_ms = (statistics.median(column) for column in zip(*samples))
    table.row("/bin/true", f"{plain_ms:.2f} ms", f"{traced_ms:.2f} ms",
              f"{traced_ms - plain_ms:+.2f} ms")
    bench.targets.at_most(1.5, "ms added to /bin/true", traced_ms - plain_ms)

    make = Command(["make", "-s", "-B", "-j2", "-C", generated.make_project(bench.folder, 200)])
    plain, traced = measure.interleaved([make, bench.heapscribe.tracing(make, bench.scratch)],
                                        bench.rounds)
    slowdown = traced.wall_seconds / plain.wall_seconds
    table.row("make -j2", f"{plain.wall_seconds:.2f} s", f"{traced.wall_seconds:.2f} s",
              f"{slowdown:.2f} x")
    bench.targets.at_most(1.12, "slowdown of make -j2 on 200 small files", slowdown)

"""How long attaching and detaching hold up a Redis server that is under load."""

import json
import re
import statistics
import subprocess

from ..context import Bench
from ..measure import BenchError, Command, Running, output_of
from ..redis import HOST, free_port, server_program, wait_for_port
from ..results import Table


def attach_ms(bench: Bench, pid: int) -> float:
    words = [str(bench.heapscribe.decoder), "attach", "--background", "-o",
             str(bench.folder / "attached.hst"), str(pid)]
    said = subprocess.run(words, capture_output=True, text=True).stderr
    pause = re.search(r"a pause of ([\d.]+) ms", said)
    if not pause:
        raise BenchError(said.strip())
    return float(pause[1])


def detach_ms(bench: Bench, pid: int) -> float:
    answer = output_of(bench.heapscribe.decoder, "ctl", "--json", str(pid), "detach")
    return float(json.loads(answer)["pause_us"]) / 1000


def pauses_of_new_server(bench: Bench, cycles: int) -> list[tuple[float, float]]:
    port = free_port()
    server = Command([server_program(bench.folder), "--bind", HOST, "--port", str(port),
                      "--save", "", "--dir", bench.folder])
    load = Command(["redis-benchmark", "-h", HOST, "-p", str(port), "-q", "-l", "-r", "100000",
                    "-c", "8", "-t", "set,get"])
    with Running(server) as running:
        wait_for_port(port)
        pid = running.process.pid
        with Running(load):
            return [(attach_ms(bench, pid), detach_ms(bench, pid)) for _ in range(cycles)]


def run(bench: Bench) -> None:
    servers = [pauses_of_new_server(bench, 10) for _ in range(4 * bench.rounds)]
    rows = {
        "first attach": [cycles[0][0] for cycles in servers],
        "later attach": [pause for cycles in servers for pause, _ in cycles[1:]],
        "detach": [pause for cycles in servers for _, pause in cycles],
    }
    table = Table("Attaching to redis under load: the longest that a thread is held up, in ms",
                  "", "median", "longest")
    for name, pauses in rows.items():
        table.row(name, f"{statistics.median(pauses):.1f}", f"{max(pauses):.1f}")
        bench.targets.at_most(10, f"median pause of redis in ms, {name}", statistics.median(pauses))

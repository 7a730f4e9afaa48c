"""What Python's frames cost, beside memray. Both jobs and memray come from conda-forge."""

import os
import subprocess
from pathlib import Path

from .. import measure
from ..context import Bench
from ..measure import BenchError, Command
from ..programs import INPUTS, Workload
from ..results import Table, formatted
from ..tools import writing_into
from .cpu import LEAST_ADDED_SHARE

PACKAGES = ["python=3.12", "numpy", "pandas", "memray"]
JOBS = ["numpy", "pandas"]


def _install(prefix: Path) -> Path:
    if not (prefix / "bin/memray").exists():
        try:
            # The user's environment says how to reach the channel.
            subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
                            *PACKAGES], env=os.environ, check=True)
        except (FileNotFoundError, subprocess.CalledProcessError) as error:
            raise BenchError(f"the section 'python' needs micromamba, to install "
                             f"{', '.join(PACKAGES)}: {error}") from None
    return prefix / "bin/python"


def _slowdowns(bench: Bench, python: Path, job: str, sees_objects: bool) -> list[float]:
    script = INPUTS / f"py_{job}.py"
    variables = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    plain = Command([python, script], variables)
    measure.run(plain)  # The first run compiles the packages.

    def memray(*flags: str) -> Command:
        objects = ["--trace-python-allocators"] if sees_objects else []
        return writing_into(bench.scratch, Command(
            [python, "-m", "memray", "run", "-q", "-o", bench.scratch / "memray", *objects, *flags,
             script], variables))

    ours = plain.with_env(PYTHONMALLOC="malloc") if sees_objects else plain
    return bench.slowdowns(Workload(job, lambda _: plain), [
        bench.heapscribe.tracing(ours, bench.scratch), memray(), memray("--native")])


def run(bench: Bench) -> None:
    python = _install(bench.heapscribe.build / "bench-python")
    table = Table("Python: CPU time over the untraced; with objects, memray has "
                  "--trace-python-allocators", "", "heapscribe", "memray", "memray\n--native")
    over_plain, over_native = {}, {}
    for sees_objects in False, True:
        for job in JOBS:
            label = f"{job}, objects" if sees_objects else job
            slowdowns = _slowdowns(bench, python, job, sees_objects)
            table.row(label, *formatted(slowdowns, [".2f"] * 3))
            ours, plain, native = (max(each - 1, LEAST_ADDED_SHARE) for each in slowdowns)
            over_plain[label], over_native[label] = ours / plain, ours / native
    bench.targets.each_at_most(1, "our added CPU over memray's", over_plain)
    bench.targets.each_at_most(1 / 3, "our added CPU over that of memray --native", over_native)

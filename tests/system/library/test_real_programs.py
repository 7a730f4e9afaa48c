"""Real tools and runtimes do their work traced, and each of their processes gives a trace."""

import pytest

from benchmark.generated import make_project
from harness import PROGRAMS

from .support import by_program

SCRIPTS = PROGRAMS / "library"


def test_git(tracer):
    script = """
        git init -q -b main origin && cd origin
        for i in 1 2; do seq $i 5000 >file; git add file; git commit -q -m $i; done
        git gc -q && git clone -q --no-local . ../copy && git -C ../copy log --stat
    """
    identity = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in
                {"NAME": "test", "EMAIL": "test@example.org", "DATE": "1700000000 +0000"}.items()}
    run = tracer.run_unharmed(["sh", "-ec", script], env=identity)
    assert run.stdout.count("1 file changed") == 2
    assert len(by_program(run.folder)["git"]) >= 10


def test_make_with_gcc(trace, tmp_path):
    objects = []
    for name, preload in ("untraced", {"preload": []}), ("traced", {}):
        (tmp_path / name).mkdir()
        project = make_project(tmp_path / name, 4)
        run = trace(["make", "-s", "-j4", "CC=gcc"], cwd=project, **preload)
        assert run.stderr == ""
        objects.append({path.name: path.read_bytes() for path in project.glob("*.o")})
    assert objects[0] == objects[1] and len(objects[0]) == 4
    programs = by_program(run.folder)
    # A newer gcc calls it by a name such as x86_64-linux-gnu-as.
    [assembler] = [name for name in programs if name.split("-")[-1] == "as"]
    assert [len(programs[name]) for name in ("make", "cc1", assembler)] == [1, 4, 4]


def test_ldd(trace):
    def libraries(run):
        return {line.split()[0] for line in run.stdout.splitlines()}

    run = trace(["ldd", "/usr/bin/git"])
    assert run.stderr == ""
    assert libraries(run) > libraries(trace(["ldd", "/usr/bin/git"], preload=[]))
    assert by_program(run.folder)


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow),
                                    pytest.param("forkserver", marks=pytest.mark.slow)])
def test_python_with_multiprocessing(tracer, method):
    run = tracer.run_unharmed(["/usr/bin/python3", SCRIPTS / "pool.py", method],
                              env={"PYTHONMALLOC": "malloc"})
    assert run.stdout == "719120\n"
    assert len(by_program(run.folder)["python3"]) >= 3


@pytest.mark.slow
def test_node(tracer):
    script = """
        const { Worker } = require("worker_threads");
        const work = `let n = 0;
            for (let i = 0; i < 2e5; i++)
                n += Buffer.alloc(100 + JSON.stringify({ i }).length).length;
            console.log(n);`;
        eval(work);
        new Worker(work, { eval: true }).on("exit", () =>
            console.log(require("child_process").execSync("/bin/echo child").toString()));
    """
    run = tracer.run_unharmed(["node", "-e", script])
    assert "child" in run.stdout
    assert max(report.totals["allocations"] for report in by_program(run.folder)["node"]) > 400_000


@pytest.mark.slow
def test_java(tracer):
    run = tracer.run_unharmed(["java", "-XX:-UsePerfData", SCRIPTS / "Buffers.java"])
    assert run.stdout == "20000000\n"
    assert max(report.totals["allocations"] for report in by_program(run.folder)["java"]) > 20_000

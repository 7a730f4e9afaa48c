"""OpenMP, MPI and programs with pools of threads."""

from .rows import Row, check, each

# An MPI launcher listens on every interface, so it gets a network with only a loopback.
NO_NETWORK = "bwrap --dev-bind / / --unshare-net --die-with-parent"
NUMBERS = "seq 300000 >numbers"


@each(
    Row("libgomp", "./squares", before="gcc -fopenmp squares.c -o squares", quick=True),
    Row("libomp", "./squares", before="clang -fopenmp squares.c -o squares"),
    Row("mpich", f"{NO_NETWORK} mpiexec.mpich -host 127.0.0.1 -n 2 ./ranks", "sum 1500000",
        before="mpif90.mpich ranks.f90 -o ranks", program="ranks", as_nobody=True),
    Row("openmpi", f"{NO_NETWORK} mpiexec.openmpi --oversubscribe -n 2 ./ranks", "sum 1500000",
        before="mpif90.openmpi ranks.f90 -o ranks", program="ranks", as_nobody=True),
    Row("sort", "sort --parallel=4 -r -o sorted numbers", "99999", before=NUMBERS,
        after="head -n 1 sorted; cksum sorted"),
    Row("xz", "xz -1 -T4 --block-size=200K numbers", "300000", before=NUMBERS,
        after="cksum numbers.xz; xzcat numbers.xz | tail -n 1"),
    Row("zstd", "zstd -q -T4 -B512K numbers", "300000", before=NUMBERS,
        after="cksum numbers.zst; zstdcat numbers.zst | tail -n 1"),
    Row("ripgrep", r"rg -j4 -c '^(1|2)\d+7$' -g numbers", "numbers:", before=NUMBERS,
        conda="ripgrep"),
)
def test_a_parallel_program_is_unharmed(row):
    check(row)

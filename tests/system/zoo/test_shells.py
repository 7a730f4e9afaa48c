"""Shells fork, exec, juggle descriptors and allocate around their signal handlers."""

from .rows import Row, check, each

BOURNE = """trap 'echo squares' USR1
    exec 3>list 9>&1
    square() { echo $(($1 * $1 % 101)); }
    i=0
    while [ $i -lt 500 ]; do square $i >&3; i=$((i + 1)); done &
    wait
    printf '%s ' "$(sort -u list | wc -l)" >&9
    kill -USR1 $$
    true"""
FISH = """for i in (seq 500); math "$i * $i % 101"; end | sort -u | count | read n
    echo $n squares"""
CSH = """foreach i (`seq 500`)
        @ square = ( $i * $i ) % 101
        echo $square >>list
    end
    echo `sort -u list | wc -l` squares
"""


@each(
    Row("bash", ["bash", "-c", BOURNE], quick=True),
    Row("dash", ["dash", "-c", BOURNE]),
    Row("zsh", ["zsh", "-fc", BOURNE]),
    Row("ksh", ["ksh93", "-c", BOURNE]),
    Row("mksh", ["mksh", "-c", BOURNE]),
    Row("busybox", ["busybox", "sh", "-c", BOURNE]),
    Row("fish", ["fish", "--no-config", "-c", FISH]),
    Row("tcsh", "tcsh -f squares.csh", files={"squares.csh": CSH}),
    Row("nushell", ["nu", "-nc", '0..500 | par-each { $in ** 2 mod 101 } | uniq | length '
                    '| $"($in) squares"'], conda="nushell"),
)
def test_a_shell_is_unharmed(row):
    check(row)

"""Compilers and linkers make the same file, traced or not, and it works."""

import os

from .rows import Row, check, each

RUN_IT = "./squares && cksum squares"
RUSTUP = {name: os.environ.get(name) for name in ("HOME", "RUSTUP_HOME")}
ASSEMBLY = "%assign i 0\n%rep 2000\nlabel%[i]: dd i * i % 101\n%assign i i + 1\n%endrep\n"
GRAMMAR = "%token N\n%left '+'\n%left '*'\n%%\ne: N | e '+' e | e '*' e | '(' e ')';\n"


@each(
    Row("gcc", "gcc -O2 squares.c -o squares", program="cc1", after=RUN_IT, quick=True),
    Row("g++", "g++ -O1 squares.cpp -o squares", program="cc1plus", after=RUN_IT),
    Row("gfortran", "gfortran -O2 squares.f90 -o squares", program="f951", after=RUN_IT),
    Row("clang", "clang++ -O1 squares.cpp -o squares", after=RUN_IT),
    Row("tcc", "tcc -run squares.c"),
    # This is Debian's, or rustup's proxy.
    Row("rustc", "rustc squares.rs", after=RUN_IT, env=RUSTUP),
    # The Rust project's own build has jemalloc inside.
    Row("rustc-with-jemalloc", "rustc squares.rs", after=RUN_IT, conda="rust"),
    Row("go", "go build -trimpath squares.go", before="go build -trimpath -o warm squares.go",
        program="cc1", after=RUN_IT),
    Row("javac", "javac -J-XX:-UsePerfData Squares.java",
        after="java -XX:-UsePerfData Squares && cksum Squares.class"),
    Row("mcs", "mcs Squares.cs", program="mono", after="mono Squares.exe"),
    Row("ocamlopt", "ocamlopt squares.ml -o squares", after="./squares"),
    Row("nasm", "nasm table.asm", " 8000 table", files={"table.asm": ASSEMBLY},
        after="cksum table"),
    Row("bison", "bison sums.y", "yyparse", files={"sums.y": GRAMMAR}, after="cat sums.tab.c"),
    Row("gold", "gcc -fuse-ld=gold squares.o -o squares", before="gcc -c squares.c",
        program="ld.gold", after=RUN_IT),
    # It has mimalloc inside.
    Row("mold", "gcc -fuse-ld=mold -Wl,--no-fork squares.o -o squares", before="gcc -c squares.c",
        program="ld.mold", after=RUN_IT),
)
def test_a_compiler_is_unharmed(row):
    check(row)

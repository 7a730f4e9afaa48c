"""The words for compile_program that link an allocator into the executable."""

import fcntl
from pathlib import Path

from harness import BUILD, compile_program, run
from suites.catalog import fetch_source


def mimalloc_source():
    """Debian has no static mimalloc, so the first call fetches its source."""
    folder = BUILD / "mimalloc"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "source").exists():
            fetch_source("mimalloc", ["libmimalloc-dev"], folder)
    return folder / "source"


def mimalloc(*flags):
    source = mimalloc_source()
    return compile_program(source / "src/static.c", "-c", "-O2", "-foptimize-sibling-calls",
                           "-DNDEBUG", f"-I{source}/include", *flags, name="mimalloc.o")


def archive(name):
    return Path(run(["gcc", f"-print-file-name=lib{name}.a"]).stdout.strip()).resolve()


def linked_in(allocator):
    if allocator == "mimalloc":
        return [mimalloc("-DMI_MALLOC_OVERRIDE"), "-lstdc++"]
    name = {"jemalloc": "jemalloc_pic", "tcmalloc": "tcmalloc_minimal"}[allocator]
    return [archive(name), "-lstdc++", "-lm"]


def jemalloc_with_prefix(prefix, folder):
    """As if configured with --with-jemalloc-prefix. The program's malloc stays glibc's."""
    public = """malloc calloc realloc free posix_memalign aligned_alloc memalign valloc pvalloc
        mallocx rallocx xallocx sallocx dallocx sdallocx nallocx malloc_usable_size""".split()
    renamed = folder / "libprefixed.a"
    run(["objcopy", *(f"--redefine-sym={name}={prefix}{name}" for name in public),
         archive("jemalloc_pic"), renamed])
    return [f"-DPREFIX={prefix}", renamed, "-lm"]

"""What the library brings into a program: each name here displaces the program's own."""

import re

from harness import RELEASE_LIBRARY as LIBRARY, run

ALLOCATION = """aligned_alloc calloc free free_aligned_sized free_sized malloc memalign
    posix_memalign pvalloc realloc reallocarray valloc"""
OPERATORS = """_Znwm _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t
    _Znam _ZnamRKSt9nothrow_t _ZnamSt11align_val_t _ZnamSt11align_val_tRKSt9nothrow_t
    _ZdlPv _ZdlPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t
    _ZdaPv _ZdaPvRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvSt11align_val_tRKSt9nothrow_t
    _ZdlPvm _ZdlPvmSt11align_val_t _ZdaPvm _ZdaPvmSt11align_val_t"""
MAPPINGS = "dlclose mmap mmap64 mremap munmap"
DESCRIPTORS = "close close_range closefrom dup dup2 dup3 fcntl fcntl64"
SANDBOXES = "prctl syscall posix_spawn posix_spawnp"
BEFORE_PROC_IS_KEPT = "chroot pthread_create seteuid setresuid setreuid setuid"
ENDINGS = """_Exit _exit daemon quick_exit
    execl execle execlp execv execve execveat execvp execvpe fexecve"""
HEADER = "heapscribe_entry"
ATTACHING = "heapscribe_attachment"

# No function is among them, since a program could replace it.
IMPORTS = {
    "_r_debug": "the loader's list of modules, in which everything else is looked up",
    "__libc_stack_end": "the arguments and variables, before libc has started",
    "environ": "to hand variables down to children",
    "__environ": "the linker's other name for that",
}
# Its references to its own hooks, which lead to an allocator that is ahead of it.
OWN_REFERENCES = {"malloc", "aligned_alloc", "realloc", "free",
                  "calloc"}  # zstd's, for contexts that it is never asked to allocate.


def test_the_library_exports_its_hooks_and_nothing_else():
    groups = [ALLOCATION, OPERATORS, MAPPINGS, DESCRIPTORS, SANDBOXES, BEFORE_PROC_IS_KEPT,
              ENDINGS, HEADER, ATTACHING]
    exported = run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY]).stdout
    names = {name.split("@")[0] for name in exported.split() if not name.startswith("GLIBC_")}
    assert names == set(" ".join(groups).split())


def test_the_library_imports_a_few_variables_and_no_function():
    imported = run(["nm", "--dynamic", "--undefined-only", "--format=just-symbols", LIBRARY]).stdout
    assert {name.split("@")[0] for name in imported.split()} - set(IMPORTS) == set()

    relocations = run(["readelf", "--relocs", "--wide", LIBRARY]).stdout
    bound = set(re.findall(r"R_\w+ +[0-9a-f]{16} (\w+)\S* \+", relocations))
    assert "_r_debug" in bound
    assert bound - set(IMPORTS) - OWN_REFERENCES == set()


def test_the_library_needs_libc_alone():
    dynamic = run(["readelf", "--dynamic", LIBRARY]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert not re.search("RPATH|RUNPATH|TEXTREL", dynamic)
    assert re.search(r"\(FLAGS_1\).* NOW NODELETE", dynamic)


def test_the_library_asks_for_no_executable_stack():
    segments = run(["readelf", "--program-headers", "--wide", LIBRARY]).stdout
    assert re.search(r"GNU_STACK.* RW +0x", segments)

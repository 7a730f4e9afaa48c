"""What the library brings into a program: each name here displaces the program's own."""

import re

from harness import LIBRARY, run

ALLOCATION = """aligned_alloc calloc free free_aligned_sized free_sized malloc memalign
    posix_memalign pvalloc realloc reallocarray valloc"""
OTHER_ALLOCATORS = """dallocx mallocx rallocx sdallocx xallocx
    mi_calloc mi_free mi_free_size mi_malloc mi_malloc_aligned mi_realloc mi_zalloc
    tc_calloc tc_free tc_free_sized tc_malloc tc_memalign tc_realloc"""
OPERATORS = """_Znwm _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t
    _Znam _ZnamRKSt9nothrow_t _ZnamSt11align_val_t _ZnamSt11align_val_tRKSt9nothrow_t
    _ZdlPv _ZdlPvRKSt9nothrow_t _ZdlPvSt11align_val_t _ZdlPvSt11align_val_tRKSt9nothrow_t
    _ZdaPv _ZdaPvRKSt9nothrow_t _ZdaPvSt11align_val_t _ZdaPvSt11align_val_tRKSt9nothrow_t
    _ZdlPvm _ZdlPvmSt11align_val_t _ZdaPvm _ZdaPvmSt11align_val_t"""
MAPPINGS = "dlclose mmap mmap64 mremap munmap"
DESCRIPTORS = "close close_range closefrom dup2 dup3"
FOR_LIBUNWIND = "pipe2 mincore"
ENDINGS = """_Exit _exit daemon quick_exit
    execl execle execlp execv execve execveat execvp execvpe fexecve"""
HEADER = "heapscribe_entry"


def test_the_library_exports_its_hooks_and_nothing_else():
    groups = [ALLOCATION, OTHER_ALLOCATORS, OPERATORS, MAPPINGS, DESCRIPTORS, FOR_LIBUNWIND,
              ENDINGS, HEADER]
    exported = run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY]).stdout
    assert set(exported.split()) == set(" ".join(groups).split())


def test_the_library_needs_libc_alone():
    dynamic = run(["readelf", "--dynamic", LIBRARY]).stdout
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    assert not re.search("RPATH|RUNPATH|TEXTREL", dynamic)
    assert re.search(r"\(FLAGS_1\).* NOW NODELETE", dynamic)


def test_the_library_asks_for_no_executable_stack():
    segments = run(["readelf", "--program-headers", "--wide", LIBRARY]).stdout
    assert re.search(r"GNU_STACK.* RW +0x", segments)

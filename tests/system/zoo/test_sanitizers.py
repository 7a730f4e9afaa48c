"""A program that was built with a sanitizer runs, and the sanitizer still finds its faults."""

from .rows import BUSY_ALLOCATIONS, BUSY_OUTPUT, Row, check, each


def sanitized(compiler, sanitizer, fault="", finding=BUSY_OUTPUT, **options):
    # clang links the runtime, and so its malloc, into the executable. UBSan's has no malloc.
    own_malloc = compiler == "clang++" and sanitizer != "undefined"
    if fault:
        # A report has addresses and pids in it, so only its summary is compared.
        variable = f"{sanitizer[0].upper()}SAN_OPTIONS"
        options.update(env={variable: "log_path=found:exitcode=9"}, status=9, ends_unseen=True,
                       after="grep -h SUMMARY found.* | sort -u")
    return Row(f"{compiler}-{sanitizer}-{fault or 'clean'}", f"./busy {fault}", finding,
               before=f"{compiler} -std=c++17 -g -fsanitize={sanitizer} busy.cpp -o busy",
               allocations=BUSY_ALLOCATIONS, own_malloc=own_malloc, **options)


@each(
    sanitized("g++", "address", quick=True),
    sanitized("g++", "address", "overflow", "heap-buffer-overflow"),
    sanitized("g++", "thread", quick=True),
    sanitized("g++", "thread", "race", "data race"),
    sanitized("g++", "leak"),
    sanitized("g++", "leak", "leak", "17284 byte(s) leaked in 4 allocation(s)"),
    sanitized("g++", "undefined"),
    sanitized("clang++", "address"),
    sanitized("clang++", "thread"),
    sanitized("clang++", "memory"),
    sanitized("clang++", "undefined"),
)
def test_a_sanitized_program_is_unharmed(row):
    check(row)

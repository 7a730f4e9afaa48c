#include "preload/record/clock.h"

#include <string.h>
#include <time.h>

#include "preload/base/arch.h"
#include "preload/base/seccomp.h"
#include "preload/base/symbols.h"

enum {
	NS_PER_SECOND = 1000000000
};

static const uint64_t unfound_word = NS_PER_SECOND;
const volatile uint64_t *hs_tick_word = &unfound_word;

static uint64_t start_ns;
static const volatile uint64_t *kernel_page;

static int (*vdso_clock)(clockid_t clock, struct timespec *now);
static atomic_bool keeps_to_ticks;

void hs_clock_keep_to_ticks(void)
{
	keeps_to_ticks = true;
}

/* For a fine clock the vDSO may read the processor's counter, or make the system call after all. */
static struct timespec read_clock(clockid_t clock)
{
	struct timespec now = { 0 };
	if (keeps_to_ticks || !hs_seccomp_allows(HS_CALL(SYS_clock_gettime, clock, &now)))
		clock = clock == CLOCK_MONOTONIC  ? CLOCK_MONOTONIC_COARSE
		        : clock == CLOCK_REALTIME ? CLOCK_REALTIME_COARSE
		                                  : clock;
	if (vdso_clock)
		vdso_clock(clock, &now);
	else
		hs_syscall_raw(HS_CALL(SYS_clock_gettime, clock, &now));
	return now;
}

static uint64_t read_clock_ns(clockid_t clock)
{
	struct timespec now = read_clock(clock);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The page's layout is the kernel's own affair, so the word is known by its value. */
static const volatile uint64_t *find_tick_word(void)
{
	/* A tick may come between asking and looking. */
	for (int attempt = 0; kernel_page && attempt < 3; attempt++) {
		struct timespec now = read_clock(CLOCK_MONOTONIC_COARSE);
		for (size_t i = 1; now.tv_nsec && i < HS_MIN_PAGE_BYTES / sizeof(uint64_t); i++) {
			if (kernel_page[i] == (uint64_t)now.tv_nsec &&
			    kernel_page[i - 1] == (uint64_t)now.tv_sec)
				return &kernel_page[i];
		}
	}
	return &unfound_word;
}

bool hs_clock_look_at_area(const struct hs_area *area)
{
	if (!kernel_page && strcmp(area->name, "[vvar]") == 0 &&
	    hs_sys_is_readable(area->range.start)) {
		kernel_page = (const volatile uint64_t *)area->range.start;
		hs_tick_word = find_tick_word();
	}
	return !kernel_page;
}

uint64_t hs_clock_start(void)
{
	if (!vdso_clock) {
		const struct hs_dynamic_symbols vdso =
			hs_symbols_of(hs_module_with_soname("linux-vdso.so.1"));
		vdso_clock = hs_symbols_address(&vdso, HS_VDSO_CLOCK);
	}
	/* A forked child looks again: in a new time namespace, the page is another. */
	hs_tick_word = find_tick_word();

	start_ns = read_clock_ns(CLOCK_MONOTONIC);
	return read_clock_ns(CLOCK_REALTIME);
}

uint64_t hs_clock_tick(void)
{
	if (hs_tick_word != &unfound_word)
		return *hs_tick_word;
	return (uint64_t)read_clock(CLOCK_MONOTONIC_COARSE).tv_nsec;
}

uint64_t hs_clock_now_us(void)
{
	uint64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
	return now_ns > start_ns ? (now_ns - start_ns) / 1000 : 0;
}

int64_t hs_clock_unix_seconds(void)
{
	return read_clock(CLOCK_REALTIME_COARSE).tv_sec;
}

#include "preload/process/stale_pointers.h"

#include "preload/base/symbols.h"
#include "preload/modules/next.h"
#include "preload/process/environment.h"

enum {
	PAGES_AT_ONCE = 256,
	MOST_CLEARED_BYTES = 16 * HS_MIB, /* Larger blocks are seldom used memory. */
	LOWEST_POINTER = 64 * HS_KIB,
	POINTER_BITS = 48,
};

bool hs_clears_stale_pointers;

static size_t (*usable_size)(void *block);
static bool may_ask_mincore;

void hs_stale_pointers_start(void)
{
	const struct hs_settings *settings = &hs_environment.settings;
	if (settings->sample_bytes || !(settings->snapshot_at_exit || settings->signal) ||
	    hs_allocator.is_ahead || hs_allocator.is_sanitizer || !hs_allocator.module)
		return;
	const struct hs_dynamic_symbols symbols = hs_symbols_of(hs_allocator.module);
	usable_size = hs_symbols_address(&symbols, "malloc_usable_size");
	/* systemd's usual filter for services kills a process that makes that call. */
	may_ask_mincore = hs_syscall(SYS_prctl, PR_GET_SECCOMP) == 0;
	hs_clears_stale_pointers = true;
}

size_t hs_usable_size(void *block)
{
	return usable_size ? usable_size(block) : SIZE_MAX;
}

/* Other words stay, such as the patterns with which an allocator fills blocks for debugging. */
static void clear_words(uint64_t start, uint64_t end)
{
	for (uint64_t *word = (uint64_t *)hs_align_up(start, sizeof(*word));
	     (uintptr_t)(word + 1) <= end; word++) {
		if (*word >= LOWEST_POINTER && !(*word >> POINTER_BITS))
			*word = 0;
	}
}

/* A page that is not resident holds nothing, and to read it would make it seem used. */
void hs_clear_range(uint64_t start, uint64_t end)
{
	end = HS_MIN(end, start + MOST_CLEARED_BYTES);
	uint64_t page = end - start > HS_PAGE_BYTES ? hs_align_up(start, HS_PAGE_BYTES) : end;
	clear_words(start, page);

	for (uint8_t is_resident[PAGES_AT_ONCE]; page < end && may_ask_mincore;) {
		const uint64_t size = HS_MIN(end - page, PAGES_AT_ONCE * HS_PAGE_BYTES);
		if (hs_syscall(SYS_mincore, page, size, is_resident) < 0)
			return;
		for (size_t i = 0; i * HS_PAGE_BYTES < size; i++, page += HS_PAGE_BYTES) {
			if (is_resident[i] & 1)
				clear_words(page, HS_MIN(page + HS_PAGE_BYTES, end));
		}
	}
}

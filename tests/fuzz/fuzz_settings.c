/* Any text as the value of each setting. */
#include <string.h>

#include "common/record.h"
#include "common/settings.h"
#include "decoder/base/memory.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	hs_auto_free char *text = memcpy(hs_alloc(size + 1, 1), data, size);
	struct hs_settings settings = hs_settings_default();

	for (size_t i = 0; i < hs_setting_count; i++) {
		uint8_t before[sizeof(settings)];
		memcpy(before, &settings, sizeof(settings));
		if (!hs_setting_table[i].parse(&settings, text))
			FUZZ_CHECK(memcmp(before, (uint8_t *)&settings, sizeof(before)) == 0);
	}
	FUZZ_CHECK(settings.depth >= 1 && settings.depth <= HS_MAX_DEPTH);
	FUZZ_CHECK(settings.max_size_bytes <= INT64_MAX);
	return 0;
}

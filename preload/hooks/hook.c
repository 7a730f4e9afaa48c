#include "preload/hooks/hook.h"

void hs_traced_free(void *block, enum hs_function function)
{
	if (!block)
		return;
	block = hs_record_free(block, function, HS_FRAME);
	hs_next.free(block);
	HS_KEEP_FRAME();
}

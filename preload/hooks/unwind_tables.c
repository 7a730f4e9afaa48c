#include "preload/hooks/unwind_tables.h"

#include "preload/hooks/hook.h"
#include "preload/stack/rule_table.h"

enum {
	REGISTER,
	DEREGISTER,
	HOOK_COUNT
};

static struct hs_redirection hooks[HOOK_COUNT];

static void follow_table(const void *table, bool is_added, const struct hs_hook_frame *frame)
{
	struct hs_recorder *recorder = hs_recorder_enter(frame);
	if (recorder) {
		hs_rule_table_follow_table(&recorder->lane, table, is_added);
		hs_recorder_leave(recorder);
	}
}

static void register_frame(void *table)
{
	follow_table(table, true, HS_FRAME);
	((void (*)(void *))hooks[REGISTER].real)(table);
}

static void deregister_frame(void *table)
{
	follow_table(table, false, HS_FRAME);
	((void (*)(void *))hooks[DEREGISTER].real)(table);
}

static struct hs_redirection hooks[HOOK_COUNT] = {
	[REGISTER] = { .name = "__register_frame", .hook = register_frame },
	[DEREGISTER] = { .name = "__deregister_frame", .hook = deregister_frame },
};

void hs_unwind_tables_start(void)
{
	bool has_any = false;
	for (const struct link_map *module = hs_own_module(); (module = module->l_next);)
		has_any |= hs_redirect(module, hooks, HOOK_COUNT);
	if (has_any)
		hs_redirect_bound_references(hooks, HOOK_COUNT);
}

void hs_unwind_tables_after_load(const struct link_map *module)
{
	hs_redirect(module, hooks, HOOK_COUNT);
}

void hs_unwind_tables_after_unload(struct hs_address_range module)
{
	hs_redirect_forget(module, hooks, HOOK_COUNT);
}

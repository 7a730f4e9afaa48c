#include "preload/stack/rule_cache.h"

#include "preload/modules/tree_cache.h"

enum {
	MAX_RULES = 32768,
	SLOTS = 4096
};

static struct batch {
	uint32_t check; /* Of all that follows. */
	uint32_t count;
	struct hs_identity identity;
	struct {
		uint32_t offset; /* Of the return address, from the module's start. */
		struct hs_rule rule;
	} rules[MAX_RULES];
} batch;

static uint64_t place_of(const struct hs_loaded_module *module)
{
	uint64_t slot = module->note.identity.crc32 % SLOTS;
	return HS_TREE_CACHE_RULES_AT + slot * hs_align_up(sizeof(batch), HS_MIN_PAGE_BYTES);
}

static size_t batch_bytes(void)
{
	return offsetof(struct batch, rules) + batch.count * sizeof(batch.rules[0]);
}

static uint32_t batch_check(void)
{
	return hs_crc32(&batch.count, batch_bytes() - offsetof(struct batch, count));
}

static bool read_batch(const struct hs_loaded_module *module)
{
	const struct hs_identity *identity = &module->note.identity;
	return identity->has_crc &&
	       hs_tree_cache_read(&batch, offsetof(struct batch, rules), place_of(module)) &&
	       batch.count > 0 && batch.count <= MAX_RULES &&
	       hs_tree_cache_read(&batch, batch_bytes(), place_of(module)) &&
	       batch.count <= MAX_RULES && batch.check == batch_check() &&
	       batch.identity.crc32 == identity->crc32 &&
	       batch.identity.file_bytes == identity->file_bytes &&
	       hs_build_id_equal(&identity->build_id, &batch.identity.build_id);
}

size_t hs_rule_cache_load(const struct hs_loaded_module *module)
{
	return read_batch(module) ? batch.count : 0;
}

void hs_rule_cache_for_each(const struct hs_loaded_module *module,
                            void (*adopt)(uint64_t return_address, struct hs_rule rule))
{
	for (uint32_t i = 0; i < batch.count; i++)
		adopt(module->note.start + batch.rules[i].offset, batch.rules[i].rule);
}

void hs_rule_cache_begin(void)
{
	batch.count = 0;
}

void hs_rule_cache_add(const struct hs_loaded_module *module, uint64_t return_address,
                       struct hs_rule rule)
{
	uint64_t offset = return_address - module->note.start;
	if (batch.count == MAX_RULES || offset > UINT32_MAX)
		return;
	batch.rules[batch.count].offset = (uint32_t)offset;
	batch.rules[batch.count++].rule = rule;
}

void hs_rule_cache_store(const struct hs_loaded_module *module)
{
	if (!module->note.identity.has_crc)
		return;
	batch.identity = module->note.identity;
	batch.check = batch_check();
	hs_tree_cache_write(&batch, batch_bytes(), place_of(module));
}

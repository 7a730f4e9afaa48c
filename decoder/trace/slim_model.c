#include "decoder/trace/slim_model.h"

enum {
	MEMBER_BITS = 20,
	ALIGNMENT_BITS = 4,
};

/* No real block has this bit, so made-up addresses never meet those that a child inherited. */
#define MADE_UP ((uint64_t)1 << 63)

static uint64_t address_of(const struct hs_cohort *cohort, uint32_t member)
{
	return MADE_UP | (cohort->serial << MEMBER_BITS | member) << ALIGNMENT_BITS;
}

uint64_t hs_slim_model_add(struct hs_slim_model *model, uint32_t class_id, bool solitary)
{
	struct hs_slim_class *class = &model->classes.items[class_id];
	if (solitary || class->open_epoch != model->epoch ||
	    class->cohorts.items[class->cohorts.count - 1].end >> MEMBER_BITS)
		hs_vector_push(&class->cohorts, { .serial = model->cohort_count++ });
	class->open_epoch = solitary ? 0 : model->epoch;
	model->latest_class = class_id;

	struct hs_cohort *cohort = &class->cohorts.items[class->cohorts.count - 1];
	return address_of(cohort, cohort->end++);
}

static bool is_empty(const struct hs_cohort *cohort)
{
	return cohort->first == cohort->end;
}

static void drop_empty_cohorts(struct hs_slim_class *class)
{
	uint32_t kept = 0;
	const uint32_t cursor = class->cursor;
	for (size_t i = 0; i < class->cohorts.count; i++) {
		if (i == cursor)
			class->cursor = kept;
		if (!is_empty(&class->cohorts.items[i]))
			class->cohorts.items[kept++] = class->cohorts.items[i];
	}
	class->cohorts.count = kept;
	class->empty_count = 0;
}

uint64_t hs_slim_class_take(struct hs_slim_class *class, size_t index, bool newest)
{
	struct hs_cohort *cohorts = class->cohorts.items;
	uint64_t address =
		address_of(&cohorts[index], newest ? --cohorts[index].end : cohorts[index].first++);
	if (!newest)
		class->cursor = (uint32_t)index;

	class->empty_count += is_empty(&cohorts[index]);
	while (class->cohorts.count > 0 && is_empty(&cohorts[class->cohorts.count - 1])) {
		class->cohorts.count--;
		class->empty_count--;
		class->open_epoch = 0;
	}
	if (class->empty_count > class->cohorts.count / 2)
		drop_empty_cohorts(class);
	return address;
}

size_t hs_slim_class_find(const struct hs_slim_class *class, uint64_t address)
{
	const uint64_t serial = (address & ~MADE_UP) >> (MEMBER_BITS + ALIGNMENT_BITS);
	size_t low = 0;
	for (size_t high = class->cohorts.count - 1; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (class->cohorts.items[middle].serial < serial)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool hs_slim_class_holds(const struct hs_slim_class *class, uint64_t address)
{
	if (class->cohorts.count == 0)
		return false;
	const struct hs_cohort *cohort = &class->cohorts.items[hs_slim_class_find(class, address)];
	return !is_empty(cohort) && address >= address_of(cohort, cohort->first) &&
	       address <= address_of(cohort, cohort->end - 1);
}

void hs_slim_model_free(struct hs_slim_model *model)
{
	hs_vector_for_each(class, &model->classes)
		hs_vector_free(&class->cohorts);
	hs_vector_free(&model->classes);
}

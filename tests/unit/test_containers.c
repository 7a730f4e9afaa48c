#include "decoder/base/hash_map.h"
#include "decoder/base/string_pool.h"
#include "decoder/base/vector.h"
#include "tests/unit/unit.h"

UNIT_TEST(vector_keeps_its_items_as_it_grows)
{
	HS_VECTOR(int) numbers = { 0 };
	for (int i = 0; i < 1000; i++)
		hs_vector_push(&numbers, i);

	int expected = 0;
	hs_vector_for_each(number, &numbers)
		assert_int_equal(*number, expected++);
	assert_int_equal(expected, 1000);
	assert_int_equal(*hs_vector_at_grown(&numbers, 5000), 0);
	assert_int_equal(numbers.count, 5001);
	hs_vector_free(&numbers);
}

UNIT_TEST(hash_map_agrees_with_an_array)
{
	enum {
		KEYS = 3000
	};
	static uint64_t model[KEYS];
	struct hs_hash_map map = { 0 };
	uint64_t seed = 1;

	for (int step = 0; step < 50000; step++) {
		uint64_t key = unit_random(&seed) % KEYS;
		const uint64_t *found = hs_hash_map_find(&map, key);
		assert_int_equal(found ? *found : 0, model[key]);
		if (unit_random(&seed) % 3 == 0) {
			assert_int_equal(hs_hash_map_remove(&map, key), model[key] != 0);
			model[key] = 0;
		} else {
			++*hs_hash_map_put(&map, key, NULL);
			model[key]++;
		}
	}
	hs_hash_map_free(&map);
}

UNIT_TEST(equal_strings_are_pooled_once)
{
	struct hs_string_pool pool = { 0 };
	const char *first = hs_string_pool_add(&pool, "malloc");

	assert_ptr_equal(hs_string_pool_add_bytes(&pool, "malloc_trim", 6), first);
	assert_string_equal(hs_string_pool_add(&pool, "free"), "free");
	assert_null(hs_string_pool_add(&pool, NULL));
	hs_string_pool_free(&pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vector_keeps_its_items_as_it_grows),
		cmocka_unit_test(hash_map_agrees_with_an_array),
		cmocka_unit_test(equal_strings_are_pooled_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

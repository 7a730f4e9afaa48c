#include <signal.h>
#include <string.h>

#include "common/settings.h"
#include "tests/unit/unit.h"

static bool set(struct hs_settings *settings, const char *flag, const char *value)
{
	size_t i = 0;
	while (strcmp(hs_setting_table[i].flag, flag) != 0)
		assert_true(++i < hs_setting_count);
	return hs_setting_table[i].parse(settings, value);
}

static void expect_size(const char *text, uint64_t expected)
{
	uint64_t bytes;
	assert_true(hs_parse_size(text, &bytes));
	assert_int_equal(bytes, expected);
}

UNIT_TEST(sizes_take_units_in_any_case_and_fractions)
{
	expect_size("0", 0);
	expect_size("4096 B", 4096);
	expect_size("512K", 512 << 10);
	expect_size("2kb", 2048);
	expect_size(" 3 MiB\r\n", 3 << 20);
	expect_size("1.5G", (uint64_t)3 << 29);
	expect_size("1t", (uint64_t)1 << 40);

	const char *const bad[] = { "",     "K",   "-1",  "1.5",       "1.K",
		                    "0x10", "1KK", "1 2", "99999999T", "18446744073709551616" };
	for (size_t i = 0; i < HS_COUNT_OF(bad); i++) {
		uint64_t bytes;
		assert_false(hs_parse_size(bad[i], &bytes));
	}
}

UNIT_TEST(switches_take_four_spellings)
{
	const char *const words[] = { "0", "1", "No", "YES", " off", "On\n", "false", "True" };
	bool value;
	for (size_t i = 0; i < HS_COUNT_OF(words); i++) {
		assert_true(hs_parse_switch(words[i], &value));
		assert_int_equal(value, i % 2);
	}
	assert_false(hs_parse_switch("", &value));
	assert_false(hs_parse_switch("10", &value));
	assert_false(hs_parse_switch("none", &value));
}

UNIT_TEST(every_default_parses)
{
	struct hs_settings settings = hs_settings_default();
	assert_string_equal(settings.output, "heapscribe.%e.%p.hst");
	assert_int_equal(settings.depth, 256);
	assert_int_equal(settings.log, HS_LOG_WARN);
	assert_true(settings.follow && settings.mmap && !settings.only && !settings.contents);
	for (size_t i = 0; i < hs_setting_count; i++)
		assert_true(hs_setting_table[i].parse(&settings, hs_setting_table[i].default_text));
}

UNIT_TEST(signals_go_by_name_or_number)
{
	const struct {
		const char *text;
		int number;
	} good[] = { { "USR2", SIGUSR2 }, { "sigusr1", SIGUSR1 },      { "1", SIGHUP },
		     { "none", 0 },       { "RTMIN+3", SIGRTMIN + 3 }, { "SIGRTMIN", SIGRTMIN } };
	struct hs_settings settings = { 0 };
	for (size_t i = 0; i < HS_COUNT_OF(good); i++) {
		assert_true(set(&settings, "signal", good[i].text));
		assert_int_equal(settings.signal, good[i].number);
	}
}

UNIT_TEST(a_bad_value_changes_nothing)
{
	const char *const bad[][2] = {
		{ "output", "" },     { "output", "fd:x" }, { "depth", "0" },
		{ "depth", "4097" },  { "sample", "2T" },   { "snapshot", "always" },
		{ "signal", "KILL" }, { "signal", "11" },   { "signal", "RTMIN+99" },
		{ "max-size", "1K" }, { "log", "loud" },    { "follow", "maybe" },
	};
	struct hs_settings settings = hs_settings_default();
	uint8_t before[sizeof(settings)];
	memcpy(before, &settings, sizeof(settings));
	for (size_t i = 0; i < HS_COUNT_OF(bad); i++) {
		assert_false(set(&settings, bad[i][0], bad[i][1]));
		assert_memory_equal(&settings, before, sizeof(settings));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_take_units_in_any_case_and_fractions),
		cmocka_unit_test(switches_take_four_spellings),
		cmocka_unit_test(every_default_parses),
		cmocka_unit_test(signals_go_by_name_or_number),
		cmocka_unit_test(a_bad_value_changes_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

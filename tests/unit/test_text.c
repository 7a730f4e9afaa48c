/* Names, patterns and the escaping of users' text. */
#include "decoder/analysis/suppressions.h"
#include "decoder/base/units.h"
#include "decoder/output/escape.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/printer.h"
#include "decoder/query/moment.h"
#include "decoder/stacks/short_name.h"
#include "tests/unit/unit.h"

static void assert_made(char *made, const char *expected)
{
	assert_string_equal(made, expected);
	free(made);
}

UNIT_TEST(short_names_keep_only_scopes_and_function)
{
	static const char *const cases[][2] = {
		{ "plain_c", "plain_c" },
		{ "void std::vector<int, std::allocator<int> >::push<int const&>(int const&)",
		  "std::vector::push" },
		{ "std::__cxx11::basic_string<char>::size[abi:cxx11]() const",
		  "std::basic_string::size" },
		{ "(anonymous namespace)::load(void (*)(int)) [clone .cold]", "load" },
		{ "main::{lambda(int)#1}::operator()(int) const", "main::{lambda#1}::operator()" },
		{ "f() const::{unnamed type#1}::g()", "f::{unnamed type#1}::g" },
		{ "std::operator+<char, std::allocator<char> >", "std::operator+" },
		{ "std::ostream& std::operator<< <char>(std::ostream&)", "std::operator<<" },
		{ "Pool::operator new[](unsigned long)", "Pool::operator new[]" },
		{ "Box<int>::operator->()", "Box::operator->" },
		{ "operator_table(int)", "operator_table" },
		{ "<alloc::vec::Vec<T> as core::clone::Clone>::clone", "alloc::vec::Vec::clone" },
		{ "<&str as alloc::string::ToString>::to_string",
		  "alloc::string::ToString::to_string" },
		{ "core::ptr::drop::<fn() -> u8>", "core::ptr::drop" },
		{ "unbalanced<int", "unbalanced<int" },
		{ "()", "()" },
	};
	for (size_t i = 0; i < HS_COUNT_OF(cases); i++)
		assert_made(hs_short_name(cases[i][0]), cases[i][1]);
}

UNIT_TEST(no_name_is_overrun)
{
	static const char *const pieces[] = { "<", ">",    "(",        ")",      "[",   "]",
		                              "{", "}",    " ",        "::",     "&",   "a",
		                              "-", " as ", "operator", " const", "mut " };
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		char name[128] = "";
		char *end = name;
		for (uint64_t count = unit_random(&seed) % 12; count; count--)
			end = stpcpy(end, pieces[unit_random(&seed) % HS_COUNT_OF(pieces)]);
		hs_auto_free char *exact = hs_strdup(name);
		hs_auto_free char *shortened = hs_short_name(exact);
		/* Only a built-in type of Rust gains anything: the name of its module. */
		assert_true(strlen(shortened) <= strlen(name) + strlen("std::slice"));
	}
}

UNIT_TEST(suppressions_match_as_leak_sanitizers_do)
{
	assert_true(hs_suppression_matches("cache", "my_cache_add"));
	assert_true(hs_suppression_matches("^my*add$", "my_add_add"));
	assert_true(hs_suppression_matches("*", "anything"));
	assert_true(hs_suppression_matches("a[0]", "a[0]"));
	assert_false(hs_suppression_matches("^cache", "my_cache"));
	assert_false(hs_suppression_matches("cache$", "cache_add"));
	assert_false(hs_suppression_matches("^ab*ba$", "aba"));
	assert_false(hs_suppression_matches("^a$", "aa"));
}

UNIT_TEST(durations_have_units_and_nothing_else)
{
	static const char *const bad[] = {
		"", "s", "-1s", "1e3", "0x10", "2.5.1s", "inf", "1 year"
	};
	uint64_t time_us;

	assert_true(hs_parse_duration("2.5s", &time_us) && time_us == 2500000);
	assert_true(hs_parse_duration("10 MIN", &time_us) && time_us == 600000000);
	for (size_t i = 0; i < HS_COUNT_OF(bad); i++)
		assert_false(hs_parse_duration(bad[i], &time_us));
}

UNIT_TEST(rounding_never_misleads)
{
	assert_string_equal(HS_SIZE(1023), "1023 B");
	assert_string_equal(HS_SIZE(HS_MIB - 1), "1.00 MiB");
	assert_string_equal(HS_SIZE(UINT64_MAX), "16.0 EiB");
	assert_string_equal(HS_SIZE_CHANGE(INT64_MIN), "-8.00 EiB");
	assert_string_equal(HS_COUNT(UINT64_MAX), "18,446,744,073,709,551,615");
	assert_string_equal(HS_PERCENT(999, 1000), ">99%");
	assert_string_equal(HS_PERCENT(1, 100000), "<0.1%");
}

UNIT_TEST(text_is_escaped_cut_and_quoted)
{
	assert_made(hs_escape("é\n\x1b\xc2\x9b\xed\xa0\x80"),
	            "é\\x0a\\x1b\\xc2\\x9b\\xed\\xa0\\x80");
	assert_made(hs_escape_to_fit("abcdefghij", 7), "ab...ij");
	assert_made(hs_escape_to_fit("日本語日本語", 8), "日...語");
	assert_made(hs_shell_quote("a/b.hst"), "a/b.hst");
	assert_made(hs_shell_quote("it's $x"), "'it'\\''s $x'");
	assert_made(hs_shell_quote("'\n\\"), "$'\\'\\x0a\\\\'");
}

UNIT_TEST(print_escapes_and_pads_strings_by_columns)
{
	char *text;
	size_t size;
	const struct hs_printer out = { .file = open_memstream(&text, &size), .width = 80 };

	assert_int_equal(
		hs_print(&out, "%5.1f%%\n%-4s|%*s|%03zu%c", 2.25, "日", 5, "\n", (size_t)7, 'x'),
		15);
	assert_int_equal(fclose(out.file), 0);
	assert_made(text, "  2.2%\n日  | \\x0a|007x");
}

UNIT_TEST(json_is_valid_whatever_the_bytes)
{
	char *text;
	size_t size;
	struct hs_json json = { .file = open_memstream(&text, &size) };

	hs_json_begin_document(&json);
	hs_json_begin_array(&json, "a");
	hs_json_string(&json, NULL, "\"\\\n</\xc0\xaf<é");
	hs_json_address(&json, NULL, 0);
	hs_json_double(&json, NULL, __builtin_inf());
	hs_json_end_array(&json);
	hs_json_uint(&json, "b", UINT64_MAX);
	hs_json_end_document(&json);
	assert_int_equal(fclose(json.file), 0);
	assert_made(
		text,
		"{\"schema\":1,\"a\":[\"\\\"\\\\\\u000a\\u003c/\\ufffd\\ufffd<é\",\"0x0\",null],"
		"\"b\":18446744073709551615}\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_names_keep_only_scopes_and_function),
		cmocka_unit_test(no_name_is_overrun),
		cmocka_unit_test(suppressions_match_as_leak_sanitizers_do),
		cmocka_unit_test(durations_have_units_and_nothing_else),
		cmocka_unit_test(rounding_never_misleads),
		cmocka_unit_test(text_is_escaped_cut_and_quoted),
		cmocka_unit_test(print_escapes_and_pads_strings_by_columns),
		cmocka_unit_test(json_is_valid_whatever_the_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

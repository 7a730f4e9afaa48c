/* Rust's names, from the symbol to what a report shows. */
#include <string.h>

#include "decoder/base/memory.h"
#include "decoder/stacks/short_name.h"
#include "decoder/stacks/wrappers.h"
#include "decoder/symbols/demangle.h"
#include "tests/unit/unit.h"

static void assert_shortened(const char *function, const char *expected)
{
	hs_auto_free char *name = hs_short_name(function);
	assert_string_equal(name, expected);
}

static void assert_all_shortened(const char *const cases[][2], size_t count)
{
	struct hs_string_pool pool = { 0 };
	for (size_t i = 0; i < count; i++)
		assert_shortened(hs_demangle(&pool, cases[i][0]), cases[i][1]);
	hs_string_pool_free(&pool);
}

UNIT_TEST(legacy_symbols_are_shortened)
{
	static const char *const cases[][2] = {
		/* <[alloc::vec::Vec<u8>; 2] as names::Fill>::fill */
		{ "_ZN78_$LT$$u5b$alloc..vec..Vec$LT$u8$GT$$u3b$$u20$2$u5d$$u20$as$u20$names..F"
		  "ill$GT$4fill17h138118db96f4ccbbE",
		  "names::Fill::fill" },
		/* <(u8,) as more::Fill>::fill */
		{ "_ZN44_$LT$$LP$u8$C$$RP$$u20$as$u20$more..Fill$GT$4fill17h1784cced9c6c317fE",
		  "more::Fill::fill" },
		/* <&mut alloc::string::String as more::Fill>::fill */
		{ "_ZN64_$LT$$RF$mut$u20$alloc..string..String$u20$as$u20$more..Fill$GT$4fill17"
		  "h3fae22829cb6624bE",
		  "more::Fill::fill" },
		/* <fn(u8) .> alloc::vec::Vec<u8> as more::Fill>::fill */
		{ "_ZN83_$LT$fn$LP$u8$RP$$u20$.$GT$$u20$alloc..vec..Vec$LT$u8$GT$$u20$as$u20$mo"
		  "re..Fill$GT$4fill17h8aa22e7ae313f028E",
		  "more::Fill::fill" },
		/* <dyn more::O>::own */
		{ "_ZN24_$LT$dyn$u20$more..O$GT$3own17h47faa856b2f6b41bE", "more::O::own" },
		/* <names::Cache<_> as names::Fill>::fill */
		{ "_ZN53_$LT$names..Cache$LT$_$GT$$u20$as$u20$names..Fill$GT$4fill17h385111a95c"
		  "b0341fE",
		  "names::Cache::fill" },
		/* names::Cache<_>::more */
		{ "_ZN5names14Cache$LT$_$GT$4more17hb371940c61de7de7E", "names::Cache::more" },
		/* alloc::slice::<impl [T]>::sort_by::{{closure}} */
		{ "_ZN5alloc5slice29_$LT$impl$u20$$u5b$T$u5d$$GT$7sort_by28_$u7b$$u7b$closure$u"
		  "7d$$u7d$17h777c5e76517aa845E",
		  "std::slice::sort_by::{closure}" },
		/* core::ptr::const_ptr::<impl *const T>::is_aligned_to */
		{ "_ZN4core3ptr9const_ptr33_$LT$impl$u20$$BP$const$u20$T$GT$13is_aligned_to17ha"
		  "1a49776654b5471E",
		  "std::ptr::is_aligned_to" },
		/* core::cmp::impls::<impl core::cmp::PartialEq for u32>::eq */
		{ "_ZN4core3cmp5impls54_$LT$impl$u20$core..cmp..PartialEq$u20$for$u20$u32$GT$2e"
		  "q17h3c7396c774a7fef6E",
		  "core::cmp::PartialEq::eq" },
		/* <T as alloc::slice::<impl [T]>::to_vec_in::ConvertVec>::to_vec */
		{ "_ZN87_$LT$T$u20$as$u20$alloc..slice..$LT$impl$u20$$u5b$T$u5d$$GT$..to_vec_in"
		  "..ConvertVec$GT$6to_vec17h0658f3850585d909E",
		  "std::slice::to_vec_in::ConvertVec::to_vec" },
		/* core::ops::function::FnOnce::call_once{{vtable.shim}} */
		{ "_ZN4core3ops8function6FnOnce40call_once$u7b$$u7b$vtable.shim$u7d$$u7d$17h805"
		  "033d78f148eb9E",
		  "core::ops::function::FnOnce::call_once" },
		/* more::größe::füllen */
		{ "_ZN4more13gr$uf6$$udf$e10f$ufc$llen17h2a5e4bd9b35b3463E",
		  "more::größe::füllen" },
	};
	assert_all_shortened(cases, HS_COUNT_OF(cases));
}

UNIT_TEST(v0_symbols_are_shortened)
{
	static const char *const cases[][2] = {
		/* <[u8]>::to_vec */
		{ "_RNvMNtCslNYArtu3iFV_5alloc5sliceSh6to_vecCs4T4zK9Otvt5_5names",
		  "std::slice::to_vec" },
		/* <[(u32, alloc::string::String)]>::sort_by::<more::main::{closure#2}> */
		{ "_RINvMNtCslNYArtu3iFV_5alloc5sliceSTmNtNtB5_6string6StringE7sort_byNCNvCs60f"
		  "BPC9gAID_4more4mains0_0EB16_",
		  "std::slice::sort_by" },
		/* <(alloc::vec::Vec<u8>, u8) as names::Fill>::fill */
		{ "_RNvXs1_Cs4T4zK9Otvt5_5namesTINtNtCslNYArtu3iFV_5alloc3vec3VechEhENtB5_4Fill"
		  "4fill",
		  "names::Fill::fill" },
		/* <[[u8; 2]; 3] as more::Fill>::fill */
		{ "_RNvXsg_Cs60fBPC9gAID_4moreAAhj2_j3_NtB5_4Fill4fill", "more::Fill::fill" },
		/* <*const u8 as more::Fill>::fill */
		{ "_RNvXs3_Cs60fBPC9gAID_4morePhNtB5_4Fill4fill", "more::Fill::fill" },
		/* <for<'a> fn(&'a u8) -> &'a u8 as more::Fill>::fill */
		{ "_RNvXse_Cs60fBPC9gAID_4moreFG_RL0_hERL0_hNtB5_4Fill4fill", "more::Fill::fill" },
		/* <unsafe extern "C" fn(i32) as more::Fill>::fill::{closure#0} */
		{ "_RNCNvXs6_Cs60fBPC9gAID_4moreFUKClEuNtB7_4Fill4fill0B7_",
		  "more::Fill::fill::{closure#0}" },
		/* <dyn core::fmt::Debug + core::marker::Send as more::Fill>::fill */
		{ "_RNvXs4_Cs60fBPC9gAID_4moreDNtNtCsgEmfK2I1SDS_4core3fmt5DebugNtNtBt_6marker4"
		  "SendEL_NtB5_4Fill4fill",
		  "more::Fill::fill" },
		/* <dyn more::O>::own */
		{ "_RNvMs_Cs60fBPC9gAID_4moreDNtB4_1OEL_3own", "more::O::own" },
		/* <more::S<'>', true, -3> as more::Fill>::fill */
		{ "_RNvXsb_Cs60fBPC9gAID_4moreINtB5_1SKc3e_Kb1_Kln3_ENtB5_4Fill4fill",
		  "more::S::fill" },
		/* <names::Cache<1000>>::more */
		{ "_RNvMs_Cs4T4zK9Otvt5_5namesINtB4_5CacheKj3e8_E4moreB4_", "names::Cache::more" },
		/* <*const ()>::is_aligned_to */
		{ "_RNvMNtNtCsgEmfK2I1SDS_4core3ptr9const_ptrPu13is_aligned_toCs4T4zK9Otvt5_5na"
		  "mes",
		  "std::ptr::is_aligned_to" },
		/* <more::main::{closure#1} as
		   core::ops::function::FnOnce<()>>::call_once::{shim:vtable#0} */
		{ "_RNSNvYNCNvCs60fBPC9gAID_4more4mains_0INtNtNtCsgEmfK2I1SDS_4core3ops8functio"
		  "n6FnOnceuE9call_once6vtableB8_",
		  "core::ops::function::FnOnce::call_once" },
		/* more::größe::operator::<u8> */
		{ "_RINvNtCs60fBPC9gAID_4moreu9gre_6ka8i8operatorhEB4_", "more::größe::operator" },
	};
	assert_all_shortened(cases, HS_COUNT_OF(cases));
}

UNIT_TEST(names_made_of_dwarf_scopes_are_shortened)
{
	assert_shortened("alloc::vec::{impl#1}::push<u8, alloc::alloc::Global>",
	                 "alloc::vec::push");
	assert_shortened("app::{impl#0}::run::{async_fn#0}<fn() -> u8>", "app::run::{async_fn#0}");
	assert_shortened("{closure#0}<(u32, [u8; 2]), app::main::{closure_env#1}>", "{closure#0}");
	assert_shortened("to_vec<u8, alloc::alloc::Global>", "to_vec");
}

static bool is_skipped(const char *function)
{
	hs_auto_free char *name = hs_short_name(function);
	return hs_is_wrapper(&(struct hs_wrappers){ .common = true }, function, name);
}

UNIT_TEST(only_the_standard_librarys_code_is_a_wrapper)
{
	assert_true(is_skipped("<[app::Row]>::to_vec"));
	assert_true(is_skipped("<str>::repeat"));
	assert_true(is_skipped("<app::Row as <[_]>::to_vec_in::ConvertVec>::to_vec"));
	assert_true(is_skipped("<app::Row as alloc::string::ToString>::to_string"));
	assert_true(
		is_skipped("<app::Row as alloc::vec::spec_from_elem::SpecFromElem>::from_elem"));
	assert_false(is_skipped("<app::Row as core::clone::Clone>::clone"));
	assert_false(is_skipped("<alloc::vec::Vec<u8> as app::Fill>::fill"));
	assert_false(is_skipped(
		"app::<impl core::convert::From<app::Row> for alloc::string::String>::from"));
}

UNIT_TEST(the_standard_library_is_known_by_its_files_too)
{
	const struct hs_wrappers common = { .common = true }, none = { 0 };
	assert_true(hs_is_wrappers_file(&common, "/rustc/59807616e/library/alloc/src/alloc.rs"));
	assert_true(hs_is_wrappers_file(&common, "/rust/deps/hashbrown-0.16.1/src/raw/mod.rs"));
	assert_false(hs_is_wrappers_file(&none, "/rustc/59807616e/library/alloc/src/alloc.rs"));
	assert_false(hs_is_wrappers_file(&common, "/home/me/library/core/src/table.c"));
	assert_false(hs_is_wrappers_file(&common, "src/alloc.rs"));
	assert_false(hs_is_wrappers_file(&common, NULL));
}

UNIT_TEST(endless_nesting_is_given_up_on)
{
	const size_t depth = 100000;
	hs_auto_free char *name = hs_alloc(2 * depth + sizeof("::f"), 1);
	memset(name, '<', depth);
	memset(name + depth, '>', depth);
	memcpy(name + 2 * depth, "::f", sizeof("::f"));
	assert_shortened(name, "std::f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(legacy_symbols_are_shortened),
		cmocka_unit_test(v0_symbols_are_shortened),
		cmocka_unit_test(names_made_of_dwarf_scopes_are_shortened),
		cmocka_unit_test(only_the_standard_librarys_code_is_a_wrapper),
		cmocka_unit_test(the_standard_library_is_known_by_its_files_too),
		cmocka_unit_test(endless_nesting_is_given_up_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

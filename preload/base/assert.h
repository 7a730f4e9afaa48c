/* preload/base/assert.h: invariants, which the debug build checks and a release does not. */
#pragma once

#ifdef HS_DEBUG
/* Prints the condition and its place, and kills the process. */
_Noreturn void hs_assertion_failed(const char *text);

#define HS_QUOTE(text) #text
#define HS_PLACE(line) __FILE__ ":" HS_QUOTE(line)
#define HS_ASSERT(condition) \
	((condition) ? (void)0 : hs_assertion_failed(HS_PLACE(__LINE__) ": " #condition))
/* For a statement that only keeps what an assertion will look at. */
#define HS_IF_DEBUG(...) __VA_ARGS__
#else
#define HS_ASSERT(condition) ((void)0)
#define HS_IF_DEBUG(...)
#endif

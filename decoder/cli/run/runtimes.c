#include "decoder/cli/run/runtimes.h"

#include "decoder/base/memory.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/run/environment.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct runtime {
	const char *const *programs;
	const char *const *flags;
	const char *const *variables; /* These may hold flags too. */
	const char *benefit;
} runtimes[] = {
	{ WORDS("node", "nodejs"), WORDS("--perf-basic-prof", "--interpreted-frames-native-stack"),
	  WORDS("NODE_OPTIONS"), "JavaScript's functions in stacks" },
	/* Its map is written at exit, so an address must never have held another method. */
	{ WORDS("java"),
	  WORDS("-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
	        "-XX:+DumpPerfMapAtExit", "-XX:-MethodFlushing"),
	  WORDS("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"),
	  "whole stacks with Java's methods" },
};

/* Of the two debugging allocators, the one that checks the same but does not pool. */
static void expose_python_objects(void)
{
	const char *chosen = getenv("PYTHONMALLOC");
	hs_set_variable("PYTHONMALLOC",
	                chosen && strstr(chosen, "debug") ? "malloc_debug" : "malloc");
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words != NULL;
}

static bool is_given(const struct runtime *runtime, const char *flag, const char *const *arguments)
{
	for (const char *const *name = runtime->variables; *name; name++) {
		const char *value = getenv(*name);
		if (value && strstr(value, flag))
			return true;
	}
	return is_among(flag, arguments);
}

static void advise(const struct runtime *runtime, const char *const *arguments)
{
	hs_auto_free char *lacking = hs_strdup("");
	for (const char *const *flag = runtime->flags; *flag; flag++) {
		if (is_given(runtime, *flag, arguments))
			continue;
		hs_auto_free char *before = lacking;
		lacking = hs_format("%s %s", before, *flag);
	}
	if (*lacking)
		hs_print_note("for %s, give %s%s", runtime->benefit, runtime->programs[0], lacking);
}

void hs_runtimes_prepare(const struct hs_settings *settings, const char *path,
                         const char *const *arguments)
{
	if (settings->python == HS_PYTHON_OBJECTS)
		expose_python_objects();

	for (size_t i = 0; i < HS_COUNT_OF(runtimes) && settings->log != HS_LOG_QUIET; i++) {
		if (is_among(basename(path), runtimes[i].programs))
			advise(&runtimes[i], arguments);
	}
}

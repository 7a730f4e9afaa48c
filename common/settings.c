#include "common/settings.h"

#include <signal.h>
#include <string.h>

#include "common/record.h"

/* No <ctype.h> or strtoul here: the library parses before the locale is set up. */

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Moves past `word`, which is in lower case, if the text starts with it. */
static bool take_word(const char **text, const char *word)
{
	const char *next = *text;
	for (; *word; word++, next++) {
		if (*word != (*next >= 'A' && *next <= 'Z' ? *next - 'A' + 'a' : *next))
			return false;
	}
	*text = next;
	return true;
}

static bool is_word(const char *text, const char *word)
{
	text = skip_space(text);
	return take_word(&text, word) && !*skip_space(text);
}

static bool take_number(const char **text, uint64_t *number)
{
	if (!is_digit(**text))
		return false;
	for (*number = 0; is_digit(**text); ++*text) {
		if (__builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, (uint64_t)(**text - '0'), number))
			return false;
	}
	return true;
}

static bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	text = skip_space(text);
	return take_number(&text, number) && !*skip_space(text) && *number >= least &&
	       *number <= most;
}

bool hs_parse_switch(const char *text, bool *value)
{
	static const char *const words[] = { "0", "1", "no", "yes", "off", "on", "false", "true" };

	for (size_t i = 0; i < HS_COUNT_OF(words); i++) {
		if (is_word(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

/* Gives the unit's size in bytes. */
static uint64_t take_unit(const char **text)
{
	static const char *const prefixes[] = { "k", "m", "g", "t" };

	for (size_t i = 0; i < HS_COUNT_OF(prefixes); i++) {
		if (take_word(text, prefixes[i])) {
			if (!take_word(text, "ib"))
				take_word(text, "b");
			return (uint64_t)1 << 10 * (i + 1);
		}
	}
	take_word(text, "b");
	return 1;
}

bool hs_parse_size(const char *text, uint64_t *bytes)
{
	uint64_t whole;
	text = skip_space(text);
	if (!take_number(&text, &whole))
		return false;

	uint64_t millionths = 0;
	if (take_word(&text, ".")) {
		if (!is_digit(*text))
			return false;
		for (uint64_t weight = 100000; is_digit(*text); text++, weight /= 10)
			millionths += weight * (uint64_t)(*text - '0');
	}

	text = skip_space(text);
	uint64_t unit = take_unit(&text);
	if (*skip_space(text) || whole >= (uint64_t)INT64_MAX / unit || (unit == 1 && millionths))
		return false;
	*bytes = whole * unit + millionths * unit / 1000000;
	return true;
}

static bool parse_output(struct hs_settings *settings, const char *value)
{
	uint64_t fd;
	if (!*value ||
	    (strncmp(value, "fd:", 3) == 0 && !parse_number(value + 3, 0, INT32_MAX, &fd)))
		return false;
	settings->output = value;
	return true;
}

static bool parse_follow(struct hs_settings *settings, const char *value)
{
	return hs_parse_switch(value, &settings->follow);
}

static bool parse_only(struct hs_settings *settings, const char *value)
{
	settings->only = *value && strcmp(value, "*") != 0 ? value : NULL;
	return true;
}

static bool parse_depth(struct hs_settings *settings, const char *value)
{
	uint64_t depth;
	if (!parse_number(value, 1, HS_MAX_DEPTH, &depth))
		return false;
	settings->depth = (uint32_t)depth;
	return true;
}

static bool parse_free_depth(struct hs_settings *settings, const char *value)
{
	uint64_t depth;
	if (!parse_number(value, 1, HS_MAX_DEPTH, &depth))
		return false;
	settings->free_depth = (uint32_t)depth;
	return true;
}

static bool parse_sample(struct hs_settings *settings, const char *value)
{
	uint64_t bytes;
	if (!hs_parse_size(value, &bytes) || bytes > (uint64_t)1 << 40)
		return false;
	settings->sample_bytes = bytes;
	return true;
}

static bool parse_seed(struct hs_settings *settings, const char *value)
{
	uint64_t seed = 0;
	bool is_random = is_word(value, "random");
	if (!is_random && !parse_number(value, 0, UINT64_MAX, &seed))
		return false;
	settings->has_seed = !is_random;
	settings->seed = seed;
	return true;
}

static bool parse_mmap(struct hs_settings *settings, const char *value)
{
	return hs_parse_switch(value, &settings->mmap);
}

static bool parse_python(struct hs_settings *settings, const char *value)
{
	static const char *const modes[] = {
		[HS_PYTHON_OFF] = "off",
		[HS_PYTHON_FRAMES] = "frames",
		[HS_PYTHON_OBJECTS] = "objects",
	};

	for (size_t i = 0; i < HS_COUNT_OF(modes); i++) {
		if (is_word(value, modes[i])) {
			settings->python = (enum hs_python_mode)i;
			return true;
		}
	}
	return false;
}

static bool parse_snapshot(struct hs_settings *settings, const char *value)
{
	if (!is_word(value, "exit") && !is_word(value, "none"))
		return false;
	settings->snapshot_at_exit = is_word(value, "exit");
	return true;
}

static bool parse_contents(struct hs_settings *settings, const char *value)
{
	return hs_parse_switch(value, &settings->contents);
}

/* Only signals that report no fault and that a program can do without. */
static int signal_named(const char *name)
{
	static const struct {
		const char *name;
		int number;
	} signals[] = {
		{ "usr1", SIGUSR1 },     { "usr2", SIGUSR2 }, { "hup", SIGHUP },
		{ "int", SIGINT },       { "quit", SIGQUIT }, { "term", SIGTERM },
		{ "alrm", SIGALRM },     { "urg", SIGURG },   { "prof", SIGPROF },
		{ "vtalrm", SIGVTALRM }, { "pwr", SIGPWR },   { "winch", SIGWINCH },
	};
	const uint64_t first_realtime = (uint64_t)SIGRTMIN;
	const uint64_t last_realtime = (uint64_t)SIGRTMAX;
	uint64_t number = 0;
	bool is_number = parse_number(name, 1, last_realtime, &number);

	name = skip_space(name);
	take_word(&name, "sig");
	for (size_t i = 0; i < HS_COUNT_OF(signals); i++) {
		if (is_number ? number == (uint64_t)signals[i].number
		              : is_word(name, signals[i].name))
			return signals[i].number;
	}
	if (is_number)
		return number >= first_realtime ? (int)number : 0;
	if (is_word(name, "rtmin"))
		return (int)first_realtime;
	if (take_word(&name, "rtmin+") &&
	    parse_number(name, 0, last_realtime - first_realtime, &number))
		return (int)(first_realtime + number);
	return 0;
}

static bool parse_signal(struct hs_settings *settings, const char *value)
{
	int number = signal_named(value);
	if (!number && !is_word(value, "none"))
		return false;
	settings->signal = number;
	return true;
}

static bool parse_patch(struct hs_settings *settings, const char *value)
{
	return hs_parse_switch(value, &settings->patch);
}

static bool parse_paused(struct hs_settings *settings, const char *value)
{
	return hs_parse_switch(value, &settings->paused);
}

static bool parse_max_size(struct hs_settings *settings, const char *value)
{
	uint64_t bytes = 0;
	if (!is_word(value, "none") && !hs_parse_size(value, &bytes))
		return false;
	if (bytes && bytes < 64 * HS_KIB)
		return false;
	settings->max_size_bytes = bytes;
	return true;
}

static bool parse_keep(struct hs_settings *settings, const char *value)
{
	uint64_t bytes = 0;
	if (!is_word(value, "all") && (!hs_parse_size(value, &bytes) || bytes < HS_MIB))
		return false;
	settings->keep_bytes = HS_MIN(bytes, (uint64_t)1 << 50);
	return true;
}

static bool parse_log(struct hs_settings *settings, const char *value)
{
	static const char *const levels[] = {
		[HS_LOG_QUIET] = "quiet",
		[HS_LOG_WARN] = "warn",
		[HS_LOG_DEBUG] = "debug",
	};

	for (size_t i = 0; i < HS_COUNT_OF(levels); i++) {
		if (is_word(value, levels[i])) {
			settings->log = (enum hs_log_level)i;
			return true;
		}
	}
	return false;
}

#define A_SWITCH "1 or 0 (or yes/no, on/off, true/false)"

const struct hs_setting hs_setting_table[] = {
	{ "HEAPSCRIBE_OUTPUT", "output", "PATH", "heapscribe.%e.%p.hst",
	  "a path (%e program, %p pid, %h host, %t time), a directory, a FIFO, fd:N or null",
	  "a path, a directory, a FIFO, fd:N or null", parse_output },
	{ "HEAPSCRIBE_FOLLOW", "follow", NULL, "1", "trace child processes too", A_SWITCH,
	  parse_follow },
	{ "HEAPSCRIBE_ONLY", "only", "GLOB", "*", "trace only programs whose name matches",
	  "a glob", parse_only },
	{ "HEAPSCRIBE_DEPTH", "depth", "N", "256", "frames kept of each stack",
	  "a number from 1 to 4096", parse_depth },
	{ "HEAPSCRIBE_FREE_DEPTH", "free-depth", "N", "1",
	  "frames kept of each free; 'run' makes it 16 if asked for snapshots",
	  "a number from 1 to 4096", parse_free_depth },
	{ "HEAPSCRIBE_SAMPLE", "sample", "SIZE", "0",
	  "mean bytes between sampled blocks; 0 records every block",
	  "a size up to 1T, such as 512K, or 0", parse_sample },
	{ "HEAPSCRIBE_SEED", "seed", "N", "random", "makes the choice of sampled blocks repeatable",
	  "a whole number, or random", parse_seed },
	{ "HEAPSCRIBE_MMAP", "mmap", NULL, "1", "record the program's own mappings", A_SWITCH,
	  parse_mmap },
	{ "HEAPSCRIBE_PYTHON", "python", "MODE", "frames",
	  "frames: Python's functions in stacks; objects: its small objects too; off",
	  "off, frames or objects", parse_python },
	{ "HEAPSCRIBE_SNAPSHOT", "snapshot", "WHEN", "none",
	  "exit: record the pointer graph at exit", "exit or none", parse_snapshot },
	{ "HEAPSCRIBE_CONTENTS", "contents", NULL, "0", "snapshots hold the blocks' bytes too",
	  A_SWITCH, parse_contents },
	{ "HEAPSCRIBE_SIGNAL", "signal", "NAME", "none",
	  "a signal that takes a snapshot and sets a mark",
	  "a signal that the program can spare, such as USR2 or RTMIN+3, or none", parse_signal },
	{ "HEAPSCRIBE_PATCH", "patch", NULL, "1",
	  "trace an allocator that preloading cannot reach, by patching its entries", A_SWITCH,
	  parse_patch },
	{ "HEAPSCRIBE_PAUSED", "paused", NULL, "0", "record no new blocks until resumed", A_SWITCH,
	  parse_paused },
	{ "HEAPSCRIBE_MAX_SIZE", "max-size", "SIZE", "none", "stop recording at this file size",
	  "a size of at least 64K, such as 2G, or none", parse_max_size },
	{ "HEAPSCRIBE_KEEP", "keep", "SIZE", "all",
	  "sum up old events, so that each trace stays within this size; not with LD_PRELOAD alone",
	  "a size of at least 1M, such as 64M, or all", parse_keep },
	{ "HEAPSCRIBE_LOG", "log", "LEVEL", "warn", "what the library prints: quiet, warn or debug",
	  "quiet, warn or debug", parse_log },
};

const size_t hs_setting_count = HS_COUNT_OF(hs_setting_table);

struct hs_settings hs_settings_default(void)
{
	struct hs_settings settings = { 0 };
	for (size_t i = 0; i < hs_setting_count; i++)
		hs_setting_table[i].parse(&settings, hs_setting_table[i].default_text);
	return settings;
}

#include "preload/process/environment.h"

#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "preload/base/first_stack.h"
#include "preload/base/libc.h"
#include "preload/base/log.h"
#include "preload/base/pages.h"
#include "preload/base/proc.h"

#define ROOT_PREFIX HS_ROOT_VARIABLE "="

enum {
	MAX_ARGUMENT_BYTES = HS_MIB
};

struct hs_environment hs_environment;

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *hs_variable_value(const char *variable, const char *name)
{
	return starts_with(variable, name) && variable[strlen(name)] == '='
	               ? variable + strlen(name) + 1
	               : NULL;
}

static const char *value_among(char **variables, const char *name)
{
	const char *value = NULL;
	for (; *variables && !value; variables++)
		value = hs_variable_value(*variables, name);
	return value;
}

const char *hs_environment_first_value(const char *name)
{
	/* An executable's own copy of this is empty until the loader has relocated it. */
	return __libc_stack_end ? value_among(hs_first_variables(), name) : NULL;
}

/* Servers overwrite their environment to change what ps shows. */
static const char *copy_of(const char *text)
{
	char *copy = hs_pages_take(strlen(text) + 1);
	return copy ? memcpy(copy, text, strlen(text) + 1) : text;
}

static void read_variable(const char *variable, bool warns)
{
	for (const struct hs_setting *setting = hs_setting_table;
	     setting < hs_setting_table + hs_setting_count; setting++) {
		const char *value = hs_variable_value(variable, setting->variable);
		if (!value)
			continue;
		if (*value &&
		    !setting->parse(&hs_environment.settings, warns ? copy_of(value) : value) &&
		    warns && hs_environment.is_first_image)
			hs_log_warn("ignoring %s: it must be %s. Using the default, %s.", variable,
			            setting->expected, setting->default_text);
		return;
	}
	if (warns && hs_environment.is_first_image &&
	    !hs_variable_value(variable, HS_ROOT_VARIABLE) &&
	    !hs_variable_value(variable, HS_FILTERS_VARIABLE))
		hs_log_warn("ignoring %.*s: there is no such setting. 'heapscribe run --help' "
		            "lists them.",
		            (int)strcspn(variable, "="), variable);
}

static void read_settings(char **variables, bool warns)
{
	hs_environment.settings = hs_settings_default();
	for (; *variables; variables++) {
		if (starts_with(*variables, HS_VARIABLE_PREFIX))
			read_variable(*variables, warns);
	}
}

uint64_t hs_random_seed(void)
{
	uint64_t seed = 0;
	if (hs_syscall(SYS_getrandom, &seed, sizeof(seed), GRND_NONBLOCK) == sizeof(seed))
		return seed;
	struct timespec now = { 0 };
	hs_syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
	return hs_mix(hs_mix((uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec) ^
	              (uint64_t)hs_sys_gettid());
}

static uint64_t take_root_field(const char **root, unsigned base)
{
	uint64_t number = hs_proc_number(root, base);
	*root += **root == ':' || **root == '@';
	return number;
}

static void read_root(char **variables)
{
	const char *root = value_among(variables, HS_ROOT_VARIABLE);
	root = root ? root : "";

	struct hs_environment *environment = &hs_environment;
	environment->run_id = take_root_field(&root, 16);
	environment->first_pid = (pid_t)take_root_field(&root, 10);
	environment->tree_cache_fd = (int)take_root_field(&root, 10);
	environment->tree_cache_pid = (pid_t)take_root_field(&root, 10);
	environment->is_first_image = !environment->first_pid;

	char directory[PATH_MAX];
	if (environment->is_first_image) {
		environment->run_id = environment->run_id ? environment->run_id : hs_random_seed();
		environment->first_pid = hs_sys_getpid();
		bool is_known = hs_syscall(SYS_getcwd, directory, sizeof(directory)) > 0 &&
		                directory[0] == '/';
		root = is_known ? directory : "";
	}
	hs_libc.snprintf(environment->first_directory, sizeof(environment->first_directory), "%s",
	                 root);
}

void hs_environment_copy_arguments(void)
{
	size_t size = 0;
	for (char **argument = hs_first_arguments(); *argument; argument++)
		size += strlen(*argument) + 1;
	size = HS_MIN(size, MAX_ARGUMENT_BYTES);

	char *copy = hs_pages_take(size);
	if (!copy)
		return;
	hs_environment.arguments = (struct hs_text){ copy, size };
	for (char **argument = hs_first_arguments(); size; argument++) {
		size_t length = HS_MIN(strlen(*argument), size - 1);
		memcpy(copy, *argument, length);
		copy += length + 1;
		size -= length + 1;
	}
}

/* As ps has it: a script goes by its own name, not its interpreter's. */
static void name_program(void)
{
	struct hs_environment *environment = &hs_environment;
	const char *started_as = (const char *)hs_auxiliary_value(AT_EXECFN);
	started_as = started_as ? started_as : "";

	if (hs_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", environment->executable,
	               sizeof(environment->executable) - 1) <= 0)
		hs_libc.snprintf(environment->executable, sizeof(environment->executable), "%s",
		                 started_as);
	if (!*started_as || starts_with(started_as, "/proc/") ||
	    starts_with(started_as, "/dev/fd/"))
		started_as = environment->executable;
	hs_libc.snprintf(environment->program, sizeof(environment->program), "%.*s", NAME_MAX,
	                 basename(started_as));
}

void hs_environment_read(void)
{
	char **variables = environ ? environ : hs_first_variables();

	/* The first pass only finds out how much the second may say. */
	read_settings(variables, false);
	hs_log_start(hs_environment.settings.log);
	read_root(variables);
	read_settings(variables, true);
	if (hs_environment.settings.keep_bytes && !value_among(variables, HS_ROOT_VARIABLE))
		hs_log_warn("HEAPSCRIBE_KEEP bounds no trace with LD_PRELOAD alone. Start the "
		            "program with 'heapscribe run', which sums up the old events.");
	name_program();
}

bool hs_environment_selects_program(void)
{
	const struct hs_environment *environment = &hs_environment;
	const char *glob = environment->settings.only;
	return !glob || hs_libc.fnmatch(glob, environment->program, 0) == 0 ||
	       hs_libc.fnmatch(glob, basename(environment->executable), 0) == 0 ||
	       (strchr(glob, '/') && hs_libc.fnmatch(glob, environment->executable, 0) == 0);
}

/* Not putenv: that allocates, and shells define their own. */
void hs_environment_put(char *variable)
{
	if (!environ)
		return;
	size_t prefix_length = strcspn(variable, "=") + 1;
	size_t count = 0;
	for (; environ[count]; count++) {
		if (strncmp(environ[count], variable, prefix_length) == 0) {
			environ[count] = variable;
			return;
		}
	}

	/* Some runtimes find the auxiliary vector by walking off the end of the environment. */
	size_t tail_words = 1;
	if (environ == hs_first_variables() && hs_first_variables()[count + 1]) {
		while (environ[count + tail_words])
			tail_words += 2;
		tail_words += 2;
	}
	char **longer = hs_pages_take((count + 1 + tail_words) * sizeof(*longer));
	if (!longer)
		return;
	memcpy((void *)longer, (void *)environ, count * sizeof(*longer));
	longer[count] = variable;
	memcpy((void *)(longer + count + 1), (void *)(environ + count),
	       tail_words * sizeof(*longer));
	environ = longer;
}

void hs_environment_hand_down(void)
{
	static char variable[sizeof(ROOT_PREFIX) + 64 + PATH_MAX];
	const struct hs_environment *environment = &hs_environment;
	if (!environment->first_pid || environment->first_pid != hs_sys_getpid())
		return;
	hs_libc.snprintf(variable, sizeof(variable), ROOT_PREFIX "%" PRIx64 ":%d:%d@%d:%s",
	                 environment->run_id, environment->first_pid, environment->tree_cache_fd,
	                 environment->tree_cache_pid, environment->first_directory);
	hs_environment_put(variable);
}

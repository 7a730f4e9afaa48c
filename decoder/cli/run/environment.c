#include "decoder/cli/run/environment.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "common/settings.h"
#include "decoder/base/hash_map.h"
#include "decoder/cli/library.h"

/* What separates the entries of LD_PRELOAD, or starts a token. It has no way to quote them. */
#define SPECIAL_TO_LOADER " :$"

static bool output_flag_given;

void hs_set_variable(const char *name, const char *value)
{
	if (setenv(name, value, true) != 0)
		hs_out_of_memory();
}

static bool parse_setting(const struct hs_option *option, const char *value, struct hs_error *err)
{
	const struct hs_setting *setting = option->target;
	struct hs_settings scratch = { 0 };

	if (!setting->parse(&scratch, value))
		return hs_fail(err, "It must be %s.", setting->expected);
	hs_set_variable(setting->variable,
	                scratch.output && strcmp(value, "-") == 0 ? "fd:1" : value);
	return true;
}

static struct hs_option option_for(const struct hs_setting *setting)
{
	bool is_output = strcmp(setting->flag, "output") == 0;
	char *summary;
	if (setting->placeholder)
		summary = hs_format("%s (default: %s)", setting->summary, setting->default_text);
	else if (strcmp(setting->default_text, "1") == 0)
		summary = hs_format("%s; this is on unless you give --no-%s", setting->summary,
		                    setting->flag);
	else
		summary = hs_strdup(setting->summary);

	return (struct hs_option){
		.name = setting->flag,
		.letter = is_output ? 'o' : 0,
		.placeholder = setting->placeholder,
		.summary = summary,
		.parse = parse_setting,
		.target = (void *)setting,
		.given = is_output ? &output_flag_given : NULL,
	};
}

const struct hs_option *hs_setting_options(void)
{
	static struct hs_option *options;

	if (!options) {
		options = hs_alloc(hs_setting_count + 1, sizeof(*options));
		for (size_t i = 0; i < hs_setting_count; i++)
			options[i] = option_for(&hs_setting_table[i]);
	}
	return options;
}

bool hs_output_flag_given(void)
{
	return output_flag_given;
}

/* Others may pass through it, for a server that drops its privileges, but must not change it. */
static bool make_own_folder(const char *path)
{
	struct stat status;
	if (mkdir(path, 0711) != 0 && errno != EEXIST)
		return false;
	errno = EPERM;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link is kept, because a daemon may start children long after we have gone. */
static char *link_with_plain_name(const char *library, struct hs_error *err)
{
	const char *temporary = getenv("TMPDIR");
	if (!temporary || *temporary != '/' || strpbrk(temporary, SPECIAL_TO_LOADER))
		temporary = "/tmp";

	hs_auto_free char *folder = hs_format("%s/heapscribe-%u", temporary, geteuid());
	char *link = hs_format("%s/libheapscribe-%016" PRIx64 ".so", folder,
	                       hs_hash_bytes(library, strlen(library)));
	if (make_own_folder(folder) && (symlink(library, link) == 0 || errno == EEXIST))
		return link;

	hs_fail(err,
	        "cannot preload '%s'\n"
	        "LD_PRELOAD cannot carry a space, colon or dollar, and making a link in '%s' "
	        "failed: %s.\n"
	        "Set TMPDIR to a folder of your own, or move heapscribe to a plainer path.",
	        library, folder, strerror(errno));
	free(link);
	return NULL;
}

uint64_t hs_new_run_id(void)
{
	uint64_t id;
	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = hs_mix(hs_mix((uint64_t)time(NULL)) ^ (uint64_t)getpid());
	return id | 1;
}

/* It stays open until we end, and spares the program a descriptor. 0 if there is none. */
static int create_tree_cache(uint64_t run_id)
{
	hs_auto_free char *name = hs_format(HS_TREE_CACHE_NAME, run_id);
	int fd = memfd_create(name, MFD_CLOEXEC);
	return fd > 0 && fchmod(fd, 0600) == 0 ? fd : 0;
}

bool hs_environment_prepare(uint64_t *run_id, struct hs_error *err)
{
	hs_auto_free char *library = hs_library_find(err);
	if (library && strpbrk(library, SPECIAL_TO_LOADER)) {
		hs_auto_free char *awkward = library;
		library = link_with_plain_name(awkward, err);
	}
	if (!library)
		return false;

	const char *others = getenv("LD_PRELOAD");
	hs_auto_free char *preload =
		others && *others ? hs_format("%s:%s", library, others) : hs_strdup(library);
	hs_set_variable("LD_PRELOAD", preload);

	*run_id = hs_new_run_id();
	hs_auto_free char *root =
		hs_format("%" PRIx64 ":0:%d@%d:", *run_id, create_tree_cache(*run_id), getpid());
	hs_set_variable(HS_ROOT_VARIABLE, root);
	return true;
}

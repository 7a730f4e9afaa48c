#include "preload/modules/crc_cache.h"

#include <string.h>
#include <time.h>

#include "common/crc.h"
#include "preload/modules/tree_cache.h"
#include "preload/record/clock.h"

/* A file that changed this lately could change again within the same timestamp. */
enum {
	SLOTS = 4096,
	SETTLING_SECONDS = 2
};

struct entry {
	struct key {
		uint64_t device;
		uint64_t inode;
		int64_t size;
		struct timespec modified;
		struct timespec changed;
	} key;
	uint32_t file_crc;
	uint32_t check; /* Two processes may write one slot at once. */
};

static struct entry entry_for(const struct stat *file, uint32_t file_crc)
{
	struct entry entry = {
		.key = { file->st_dev, file->st_ino, file->st_size, file->st_mtim, file->st_ctim },
		.file_crc = file_crc,
	};
	entry.check = hs_crc32(&entry, offsetof(struct entry, check));
	return entry;
}

static uint64_t offset_for(const struct stat *file)
{
	return hs_mix(hs_mix(file->st_dev) ^ file->st_ino) % SLOTS * sizeof(struct entry);
}

bool hs_crc_cache_find(const struct stat *file, struct hs_identity *identity)
{
	struct entry found;
	if (!hs_tree_cache_read(&found, sizeof(found), offset_for(file)))
		return false;

	const struct entry expected = entry_for(file, found.file_crc);
	if (memcmp(&found, &expected, sizeof(found)) != 0)
		return false;
	identity->has_crc = true;
	identity->crc32 = found.file_crc;
	identity->file_bytes = (uint64_t)file->st_size;
	return true;
}

void hs_crc_cache_add(const struct stat *file, const struct hs_identity *identity)
{
	if (file->st_ctim.tv_sec + SETTLING_SECONDS >= hs_clock_unix_seconds() ||
	    identity->file_bytes != (uint64_t)file->st_size)
		return;

	struct entry entry = entry_for(file, identity->crc32);
	hs_tree_cache_write(&entry, sizeof(entry), offset_for(file));
}

/* decoder/base/same_file.h: whether two names or descriptors lead to one file. */
#pragma once

#include <sys/stat.h>

#include "common/base.h"

static inline bool hs_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

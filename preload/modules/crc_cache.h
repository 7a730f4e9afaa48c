/* preload/modules/crc_cache.h: files' CRCs in the tree cache, which must be open. */
#pragma once

#include "common/identity.h"
#include "preload/base/sys.h"

/* Fills in the CRC and the size if a file with this very status has been read before. */
bool hs_crc_cache_find(const struct stat *file, struct hs_identity *identity);
void hs_crc_cache_add(const struct stat *file, const struct hs_identity *identity);

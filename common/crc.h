/* common/crc.h: the CRC-32 of zlib, for blocks and for whole files. */
#pragma once

#include "common/base.h"

/* `crc` is that of the bytes before these, or 0. */
uint32_t hs_crc32_continue(uint32_t crc, const void *bytes, size_t size);

static inline uint32_t hs_crc32(const void *bytes, size_t size)
{
	return hs_crc32_continue(0, bytes, size);
}

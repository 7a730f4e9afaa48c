/* decoder/trace/status.h: how an attempt to read a part of a trace went. */
#pragma once

enum hs_block_status {
	HS_BLOCK_READ,
	HS_BLOCK_NO_MORE,     /* The input ends, for now, between two blocks. */
	HS_BLOCK_CUT,         /* It ends inside one. */
	HS_BLOCK_DAMAGED,     /* A checksum or a limit fails. */
	HS_BLOCK_OVERWRITTEN, /* A bounded trace has used that place again. */
	HS_BLOCK_READ_ERROR   /* See errno. */
};

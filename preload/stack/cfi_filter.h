/*
 * preload/stack/cfi_filter.h: hides an opcode of the unwind data from libunwind.
 *
 * Before 1.7 it gives up at the one that says that a return address is signed. We take signatures
 * off anyway, so it is shown a no-op instead.
 */
#pragma once

#include "preload/base/sys.h"

/*
 * `word` was read from `address`, and is given back with each instruction `opcode` of `program`
 * turned into a no-op. That opcode has no operands, and all of `program` can be read.
 */
uint64_t hs_cfi_hide(struct hs_range program, uint8_t opcode, uint64_t address, uint64_t word);

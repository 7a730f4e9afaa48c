#include "preload/stack/cfi_filter.h"

#include <string.h>

enum {
	CFA_NOP = 0x00,
	/* With one of these in its top two bits, an opcode's other bits are an operand. */
	CFA_PACKED_BITS = 0xc0,
	CFA_OFFSET = 0x80,
};

/* By opcode, from DWARF 5, 7.24. A digit is so many bytes, n a LEB128, b a block after its size. */
static const char operands[0x40][3] = {
	[0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",  [0x07] = "n",
	[0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",  [0x0f] = "b",
	[0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn", [0x15] = "nn",
	[0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn",
};

static const char *operands_of(uint8_t opcode)
{
	if (opcode & CFA_PACKED_BITS)
		return (opcode & CFA_PACKED_BITS) == CFA_OFFSET ? "n" : "";
	return operands[opcode];
}

static uint64_t skip_operand(char kind, uint64_t at, uint64_t end)
{
	if (kind != 'n' && kind != 'b')
		return at + (uint64_t)(kind - '0');

	uint32_t number = 0;
	for (unsigned shift = 0; at < end; shift += 7) {
		uint8_t byte = *(const uint8_t *)at++;
		number |= shift < 32 ? (uint32_t)(byte & 0x7f) << shift : 0;
		if (byte < 0x80)
			break;
	}
	return kind == 'b' ? at + number : at;
}

uint64_t hs_cfi_hide(struct hs_range program, uint8_t opcode, uint64_t address, uint64_t word)
{
	uint8_t *bytes = (uint8_t *)&word;
	if (!memchr(bytes, opcode, sizeof(word)))
		return word;

	/* Only reading from the start tells an opcode from an operand. */
	uint64_t end = HS_MIN(program.start + program.size, address + sizeof(word));
	for (uint64_t at = program.start; at < end;) {
		uint8_t found = *(const uint8_t *)at;
		if (found == opcode && at >= address)
			bytes[at - address] = CFA_NOP;
		at++;
		for (const char *kind = operands_of(found); *kind; kind++)
			at = skip_operand(*kind, at, end);
	}
	return word;
}

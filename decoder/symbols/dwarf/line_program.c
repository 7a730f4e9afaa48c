#include "decoder/symbols/dwarf/line_program.h"

#include "decoder/symbols/dwarf/compat.h"

struct hs_line_program hs_line_program_at(struct hs_bytes table)
{
	uint64_t length = hs_bytes_fixed(&table, 4);
	size_t offset_bytes = length == UINT32_MAX ? 8 : 4;
	struct hs_bytes rest =
		hs_bytes_take(&table, offset_bytes == 8 ? hs_bytes_fixed(&table, 8) : length);
	uint64_t version = hs_bytes_fixed(&rest, 2);
	hs_bytes_take(&rest, version >= 5 ? 2 : 0); /* The sizes of an address and a selector. */

	struct hs_bytes header = hs_bytes_take(&rest, hs_bytes_fixed(&rest, offset_bytes));
	hs_bytes_take(&header, version >= 4 ? 5 : 4); /* Up to and including line_range. */
	uint64_t first_special_opcode = hs_bytes_fixed(&header, 1);
	return (struct hs_line_program){
		.instructions = rest,
		.operand_counts = hs_bytes_take(&header, first_special_opcode - 1),
	};
}

/* Says whether the instruction makes a row. */
static bool step(struct hs_line_program *program)
{
	struct hs_bytes *rest = &program->instructions;
	uint64_t opcode = hs_bytes_fixed(rest, 1);
	if (opcode > program->operand_counts.size)
		return true;
	if (opcode == 0) {
		struct hs_bytes extended = hs_bytes_take(rest, hs_bytes_uleb128(rest));
		program->ends_sequence = hs_bytes_fixed(&extended, 1) == DW_LNE_end_sequence;
		return program->ends_sequence;
	}
	if (opcode == DW_LNS_fixed_advance_pc) {
		hs_bytes_take(rest, 2);
		return false;
	}
	for (uint64_t left = hs_bytes_item(&program->operand_counts, opcode - 1, 1); left > 0;
	     left--)
		hs_bytes_uleb128(rest);
	program->has_set_file |= opcode == DW_LNS_set_file;
	return opcode == DW_LNS_copy;
}

bool hs_line_program_next_row(struct hs_line_program *program)
{
	if (program->ends_sequence)
		program->has_set_file = program->ends_sequence = false;
	while (program->instructions.size > 0 && !program->operand_counts.failed) {
		if (step(program))
			return true;
	}
	return false;
}

#include "common/cfi.h"

#include "common/cfi_reader.h"

/* How a pointer is encoded (DW_EH_PE_*): a format, and what it counts from. */
enum {
	FORMAT_BITS = 0x0f,
	FORMAT_ULEB = 0x01,
	FORMAT_2_BYTES = 0x02,
	FORMAT_4_BYTES = 0x03,
	FORMAT_IS_SIGNED = 0x08,
	ORIGIN_BITS = 0x70,
	FROM_ITSELF = 0x10,
	FROM_HEADER = 0x30,
};

/* DW_CFA_*. The first three have an operand in their low six bits. */
enum {
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
	CFA_OPERAND_BITS = 0x3f,

	CFA_NOP = 0x00,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
	CFA_AARCH64_NEGATE_RA_STATE,
	CFA_GNU_ARGS_SIZE,
	CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
};

/* Compilers remember one state at a time. */
enum {
	MAX_REMEMBERED_ROWS = 8
};

enum {
	/* A longer entry is taken for whatever follows a table that lacks its end. */
	MAX_ENTRY_BYTES = HS_MIB,
	PROBE_BYTES = 4096, /* The smallest page. */
};

/* The start of .eh_frame_hdr, in the one encoding that linkers write. */
struct search_header {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t eh_frame;
	uint32_t count;
	struct search_entry {
		int32_t function; /* Both count from the header. */
		int32_t fde;
	} entries[];
};

/* What the descriptions of many functions (FDEs) have in common. */
struct cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint8_t pointer_encoding;
	bool has_augmentation_data;
	struct hs_cfi_reader program;
};

struct machine {
	struct cie cie;
	uint64_t location;
	struct hs_cfi_row *row;
	struct hs_cfi_row initial;
	struct hs_cfi_row remembered[MAX_REMEMBERED_ROWS];
	size_t remembered_count;
};

/* The last function that starts at or before the address. 0 if there is no table. */
static uint64_t find_fde(const struct hs_cfi_module *module, uint64_t address)
{
	uint64_t header_at = module->eh_frame_header;
	struct hs_address_range segment = module->readable_at(module->context, header_at);
	const struct search_header *header = (const struct search_header *)header_at;

	if (!hs_range_holds(segment, header_at + sizeof(*header)) || header_at % sizeof(int32_t) ||
	    header->version != 1 ||
	    header->table_encoding != (FROM_HEADER | FORMAT_IS_SIGNED | FORMAT_4_BYTES) ||
	    (header->pointer_encoding & FORMAT_BITS & ~FORMAT_IS_SIGNED) != FORMAT_4_BYTES ||
	    header->count_encoding != FORMAT_4_BYTES || header->count == 0)
		return 0;
	const struct search_entry *entry = header->entries;
	if (!hs_range_holds(segment, (uintptr_t)(entry + header->count) - 1))
		return 0;

	for (size_t count = header->count; count > 1; count -= count / 2) {
		if (entry[count / 2].function <= (int64_t)(address - header_at))
			entry += count / 2;
	}
	return header_at + (uint64_t)(int64_t)entry->fde;
}

/* A reader of a CIE or an FDE, after its length. It fails unless all of that is `readable`. */
static struct hs_cfi_reader open_entry(struct hs_address_range readable, uint64_t address)
{
	uint64_t end = hs_range_holds(readable, address) ? readable.start + readable.size : address;
	struct hs_cfi_reader rest = { address, end, false };
	uint64_t length = hs_cfi_unsigned(&rest, 4);
	return hs_cfi_take(&rest, length == UINT32_MAX ? hs_cfi_unsigned(&rest, 8) : length);
}

static uint64_t read_number(struct hs_cfi_reader *reader, uint8_t encoding)
{
	bool is_signed = encoding & FORMAT_IS_SIGNED;
	unsigned format = encoding & FORMAT_BITS & ~FORMAT_IS_SIGNED;
	if (format == FORMAT_ULEB)
		return hs_cfi_leb128(reader, is_signed);
	unsigned size = format == FORMAT_2_BYTES ? 2 : format == FORMAT_4_BYTES ? 4 : 8;
	return is_signed ? (uint64_t)hs_cfi_signed(reader, size) : hs_cfi_unsigned(reader, size);
}

static uint64_t read_pointer(struct hs_cfi_reader *reader, uint8_t encoding)
{
	uint64_t origin = encoding & ORIGIN_BITS ? reader->at : 0;
	reader->has_failed |= origin && (encoding & ORIGIN_BITS) != FROM_ITSELF;
	return origin + read_number(reader, encoding);
}

/* Each letter after the 'z' says what comes next in `data`. Those that have none come last. */
static void read_augmentation(struct hs_cfi_reader letters, struct hs_cfi_reader data,
                              struct machine *machine)
{
	while (letters.at < letters.end) {
		uint64_t letter = hs_cfi_unsigned(&letters, 1);
		if (letter == 'R')
			machine->cie.pointer_encoding = (uint8_t)hs_cfi_unsigned(&data, 1);
		else if (letter == 'P')
			read_number(&data, (uint8_t)hs_cfi_unsigned(&data, 1));
		else if (letter == 'L')
			hs_cfi_take(&data, 1);
		else if (letter == 'S')
			machine->row->is_signal_frame = true;
	}
}

static bool read_cie(struct hs_cfi_reader reader, struct machine *machine)
{
	struct cie *cie = &machine->cie;
	bool is_cie = hs_cfi_unsigned(&reader, 4) == 0;
	uint64_t version = hs_cfi_unsigned(&reader, 1);
	struct hs_cfi_reader letters = reader;
	while (hs_cfi_unsigned(&reader, 1))
		continue;
	letters.end = reader.at;
	uint64_t first_letter = hs_cfi_unsigned(&letters, 1);

	*cie = (struct cie){ .has_augmentation_data = first_letter == 'z' };
	cie->code_alignment = hs_cfi_uleb(&reader);
	cie->data_alignment = hs_cfi_sleb(&reader);
	uint64_t return_register =
		version == 1 ? hs_cfi_unsigned(&reader, 1) : hs_cfi_uleb(&reader);
	machine->row->return_register = (uint32_t)return_register;
	if (cie->has_augmentation_data)
		read_augmentation(letters, hs_cfi_take(&reader, hs_cfi_uleb(&reader)), machine);
	cie->program = reader;

	return is_cie && (version == 1 || version == 3) && !reader.has_failed &&
	       (!first_letter || cie->has_augmentation_data) &&
	       return_register < HS_CFI_REGISTER_COUNT;
}

static struct hs_address_range read_expression(struct hs_cfi_reader *program)
{
	const struct hs_cfi_reader block = hs_cfi_take(program, hs_cfi_uleb(program));
	return (struct hs_address_range){ block.at, block.end - block.at };
}

static uint32_t read_register(struct hs_cfi_reader *program)
{
	uint64_t number = hs_cfi_uleb(program);
	return (uint32_t)HS_MIN(number, (uint64_t)UINT32_MAX);
}

static int64_t read_offset(const struct machine *machine, struct hs_cfi_reader *program,
                           bool is_signed)
{
	return (int64_t)(hs_cfi_leb128(program, is_signed) * (uint64_t)machine->cie.data_alignment);
}

/* For an instruction whose first operand, a register's number, has been read. */
static void define_register(struct machine *machine, unsigned opcode, uint32_t number,
                            struct hs_cfi_reader *program)
{
	struct hs_cfi_rule rule = { 0 };
	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		rule.kind = HS_CFI_OFFSET;
		rule.offset = read_offset(machine, program, opcode == CFA_OFFSET_EXTENDED_SF);
		break;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		rule.kind = HS_CFI_OFFSET;
		rule.offset = (int64_t)(0 - (uint64_t)read_offset(machine, program, false));
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		rule.kind = HS_CFI_VAL_OFFSET;
		rule.offset = read_offset(machine, program, opcode == CFA_VAL_OFFSET_SF);
		break;
	case CFA_REGISTER:
		rule.kind = HS_CFI_REGISTER;
		rule.number = read_register(program);
		break;
	case CFA_EXPRESSION:
	case CFA_VAL_EXPRESSION:
		rule.kind = opcode == CFA_EXPRESSION ? HS_CFI_EXPRESSION : HS_CFI_VAL_EXPRESSION;
		rule.expression = read_expression(program);
		break;
	case CFA_RESTORE_EXTENDED:
		rule = machine->initial.registers[number % HS_CFI_REGISTER_COUNT];
		break;
	case CFA_UNDEFINED:
		rule.kind = HS_CFI_UNDEFINED;
		break;
	case CFA_SAME_VALUE:
		break;
	default:
		program->has_failed = true;
	}
	/* The others are vector registers, which no walk needs. */
	if (number < HS_CFI_REGISTER_COUNT)
		machine->row->registers[number] = rule;
}

static void define_cfa(struct machine *machine, unsigned opcode, struct hs_cfi_reader *program)
{
	struct hs_cfi_rule *cfa = &machine->row->cfa;
	if (opcode == CFA_DEF_CFA_EXPRESSION) {
		cfa->kind = HS_CFI_VAL_EXPRESSION;
		cfa->expression = read_expression(program);
	}
	if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER) {
		cfa->kind = HS_CFI_REGISTER;
		cfa->number = read_register(program);
	}
	if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
		cfa->offset = (int64_t)hs_cfi_uleb(program);
	if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
		cfa->offset = read_offset(machine, program, true);
}

static void execute(struct machine *machine, unsigned opcode, struct hs_cfi_reader *program)
{
	switch (opcode > CFA_OPERAND_BITS ? opcode & ~CFA_OPERAND_BITS : opcode) {
	case CFA_ADVANCE_LOC:
		machine->location += (opcode & CFA_OPERAND_BITS) * machine->cie.code_alignment;
		break;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		machine->location += hs_cfi_unsigned(program, 1U << (opcode - CFA_ADVANCE_LOC1)) *
		                     machine->cie.code_alignment;
		break;
	case CFA_SET_LOC:
		machine->location = read_pointer(program, machine->cie.pointer_encoding);
		break;
	case CFA_OFFSET:
		define_register(machine, CFA_OFFSET_EXTENDED, opcode & CFA_OPERAND_BITS, program);
		break;
	case CFA_RESTORE:
		define_register(machine, CFA_RESTORE_EXTENDED, opcode & CFA_OPERAND_BITS, program);
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
	case CFA_DEF_CFA_OFFSET:
	case CFA_DEF_CFA_OFFSET_SF:
	case CFA_DEF_CFA_EXPRESSION:
		define_cfa(machine, opcode, program);
		break;
	case CFA_REMEMBER_STATE:
		program->has_failed |= machine->remembered_count == MAX_REMEMBERED_ROWS;
		if (!program->has_failed)
			machine->remembered[machine->remembered_count++] = *machine->row;
		break;
	case CFA_RESTORE_STATE:
		program->has_failed |= machine->remembered_count == 0;
		if (!program->has_failed)
			*machine->row = machine->remembered[--machine->remembered_count];
		break;
	case CFA_GNU_ARGS_SIZE:
		hs_cfi_uleb(program);
		break;
	case CFA_NOP:
	/* Signatures are taken off every return address, whether or not it has one. */
	case CFA_AARCH64_NEGATE_RA_STATE:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		break;
	default:
		define_register(machine, opcode, read_register(program), program);
	}
}

static bool run(struct machine *machine, struct hs_cfi_reader program, uint64_t address)
{
	while (!program.has_failed && program.at < program.end && machine->location <= address)
		execute(machine, (unsigned)hs_cfi_unsigned(&program, 1), &program);
	return !program.has_failed;
}

/* Leaves `fde` after the extent of its function, which it gives; empty if that cannot be read. */
static struct hs_address_range open_function(struct hs_address_range readable,
                                             struct hs_cfi_reader *fde, struct machine *machine)
{
	uint64_t cie_at = fde->at;
	uint64_t distance = hs_cfi_unsigned(fde, 4);
	*machine->row = (struct hs_cfi_row){ .cfa.kind = HS_CFI_UNDEFINED };
	if (!distance || !read_cie(open_entry(readable, cie_at - distance), machine))
		return (struct hs_address_range){ 0 };

	uint64_t start = read_pointer(fde, machine->cie.pointer_encoding);
	return (struct hs_address_range){ start, read_number(fde, machine->cie.pointer_encoding) };
}

/* False too if the FDE is of another function. */
static bool run_fde(struct hs_address_range readable, struct hs_cfi_reader fde, uint64_t address,
                    struct hs_cfi_row *row)
{
	struct machine machine;
	machine.row = row;
	const struct hs_address_range function = open_function(readable, &fde, &machine);
	if (!hs_range_holds(function, address))
		return false;
	if (machine.cie.has_augmentation_data)
		hs_cfi_take(&fde, hs_cfi_uleb(&fde));

	row->function = function;
	machine.location = function.start;
	machine.initial = (struct hs_cfi_row){ .cfa.kind = HS_CFI_UNDEFINED };
	machine.remembered_count = 0;
	if (!run(&machine, machine.cie.program, address))
		return false;
	machine.initial = *row;
	return run(&machine, fde, address);
}

bool hs_cfi_find_row(const struct hs_cfi_module *module, uint64_t address, struct hs_cfi_row *row)
{
	uint64_t fde = find_fde(module, address);
	const struct hs_address_range segment = module->readable_at(module->context, fde);
	return run_fde(segment, open_entry(segment, fde), address, row);
}

/* A compiler describes that part right after its function. No call could start in such a frame. */
struct hs_address_range hs_cfi_cold_part(const struct hs_cfi_module *module, uint64_t function)
{
	struct hs_cfi_row at_call, row;
	struct machine machine;
	machine.row = &row;
	uint64_t fde = find_fde(module, function);
	const struct hs_address_range segment = module->readable_at(module->context, fde);
	const struct hs_cfi_reader own = open_entry(segment, fde),
				   next = open_entry(segment, own.end);

	struct hs_cfi_reader header = next;
	const struct hs_address_range part = open_function(segment, &header, &machine);
	bool starts_in_frame =
		run_fde(segment, own, function, &at_call) &&
		run_fde(segment, next, part.start, &row) &&
		(row.cfa.number != at_call.cfa.number || row.cfa.offset != at_call.cfa.offset);
	return starts_in_frame ? part : (struct hs_address_range){ 0 };
}

/* The entries of a table that has no index, and whose length only its last entry tells. */
struct table_reader {
	hs_cfi_probe *probe;
	struct hs_address_range readable;
	uint64_t next;
};

static struct table_reader open_table(uint64_t table, hs_cfi_probe *probe)
{
	return (struct table_reader){ probe, { hs_align_down(table, PROBE_BYTES), 0 }, table };
}

/* Takes in further pages until `end`, or one that cannot be read. Says whether it got there. */
static bool probe_up_to(struct table_reader *table, uint64_t end)
{
	struct hs_address_range *readable = &table->readable;
	while (readable->start + readable->size < end) {
		if (!table->probe(readable->start + readable->size))
			return false;
		readable->size += PROBE_BYTES;
	}
	return true;
}

static bool next_entry(struct table_reader *table, struct hs_cfi_reader *entry)
{
	struct hs_cfi_reader length = { table->next, table->next + sizeof(uint32_t), false };
	if (!probe_up_to(table, length.end))
		return false;
	uint64_t size = hs_cfi_unsigned(&length, sizeof(uint32_t));
	if (!size || size > MAX_ENTRY_BYTES || !probe_up_to(table, length.end + size))
		return false;
	*entry = open_entry(table->readable, table->next);
	table->next = entry->end;
	return true;
}

bool hs_cfi_find_row_in_table(uint64_t table, hs_cfi_probe *probe, uint64_t address,
                              struct hs_cfi_row *row)
{
	struct table_reader reader = open_table(table, probe);
	for (struct hs_cfi_reader entry; next_entry(&reader, &entry);) {
		if (run_fde(reader.readable, entry, address, row))
			return true;
	}
	return false;
}

struct hs_address_range hs_cfi_table_extent(uint64_t table, hs_cfi_probe *probe)
{
	struct hs_cfi_row row;
	struct machine machine;
	machine.row = &row;
	uint64_t low = UINT64_MAX, high = 0;

	struct table_reader reader = open_table(table, probe);
	for (struct hs_cfi_reader entry; next_entry(&reader, &entry);) {
		const struct hs_address_range function =
			open_function(reader.readable, &entry, &machine);
		if (function.size) {
			low = HS_MIN(low, function.start);
			high = HS_MAX(high, function.start + function.size);
		}
	}
	return (struct hs_address_range){ low, low < high ? high - low : 0 };
}

/*
 * compare_decoders FILE...: holds the library's instruction decoder and trampolines to Zydis, on
 * every function of these ELF files. It prints each disagreement, and then the counts.
 */
#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/patch/trampoline.h"
#include "preload/patch/x86_instruction.h"

static ZydisDecoder decoder;
static unsigned long functions, accepted, instructions, disagreements;

struct known {
	ZydisDecodedInstruction is;
	uint64_t target; /* Of a relative branch or a rip-relative operand, or 0. */
	bool is_branch;
};

/* The bytes at `code` are taken to lie at `address`. */
static bool ask_zydis(const void *code, size_t size, uint64_t address, struct known *known)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	*known = (struct known){ 0 };
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &known->is, operands)))
		return false;
	for (int i = 0; i < known->is.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		bool is_branch =
			operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		if (is_branch || (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		                  operand->mem.base == ZYDIS_REGISTER_RIP)) {
			ZydisCalcAbsoluteAddress(&known->is, operand, address, &known->target);
			known->is_branch = is_branch;
		}
	}
	return true;
}

static bool agrees(const struct hs_instruction *ours, const struct known *known, uint64_t address)
{
	bool is_branch =
		ours->kind >= HS_INSTRUCTION_JUMP && ours->kind <= HS_INSTRUCTION_RARE_JUMP;
	uint64_t target = is_branch || ours->displacement_at
	                          ? address + ours->length + (uint64_t)(int64_t)ours->distance
	                          : 0;
	return ours->length == known->is.length && is_branch == known->is_branch &&
	       target == known->target;
}

/* Hand-written functions hold tables, so this ends at the first bytes that either rejects. */
static bool bodies_agree(struct hs_address_range function)
{
	struct hs_instruction ours;
	struct known known;
	for (uint64_t at = function.start, end = at + function.size; at < end; at += ours.length) {
		if (!hs_instruction_decode((const uint8_t *)at, end - at, &ours) ||
		    !ask_zydis((const void *)at, end - at, at, &known))
			break;
		instructions++;
		if (!agrees(&ours, &known, at))
			return false;
	}
	return true;
}

static bool next_moved(const struct hs_patch *patch, size_t *offset, struct known *moved)
{
	bool is_known = ask_zydis(patch->trampoline + *offset, HS_TRAMPOLINE_BYTES - *offset,
	                          patch->trampoline_at + *offset, moved);
	*offset += moved->is.length;
	return is_known;
}

/* A call becomes a push of its return address, and a jump. */
static bool pushes(const struct hs_patch *patch, size_t *offset, uint64_t return_address)
{
	struct known push;
	return next_moved(patch, offset, &push) && push.is.mnemonic == ZYDIS_MNEMONIC_PUSH &&
	       push.target - patch->trampoline_at <= HS_TRAMPOLINE_BYTES - sizeof(uint64_t) &&
	       memcmp(patch->trampoline + (push.target - patch->trampoline_at), &return_address,
	              sizeof(return_address)) == 0;
}

/* It must do what the displaced instructions did, and then go on behind them. */
static bool trampoline_agrees(const struct hs_patch *patch, uint64_t end)
{
	size_t offset = HS_TRAMPOLINE_REAL_AT;
	uint64_t at = patch->address;
	struct known first, moved;
	for (; at < end && at < patch->address + patch->size; at += first.is.length) {
		if (!ask_zydis((const void *)at, end - at, at, &first))
			return false;
		bool is_call = first.is.mnemonic == ZYDIS_MNEMONIC_CALL;
		if (is_call && !pushes(patch, &offset, at + first.is.length))
			return false;
		const uint8_t *bytes = patch->trampoline + offset;
		if (!next_moved(patch, &offset, &moved) || moved.target != first.target ||
		    moved.is.mnemonic != (is_call ? ZYDIS_MNEMONIC_JMP : first.is.mnemonic) ||
		    (!first.target && memcmp(bytes, (const void *)at, first.is.length) != 0))
			return false;
	}
	return next_moved(patch, &offset, &moved) && moved.is.mnemonic == ZYDIS_MNEMONIC_JMP &&
	       moved.target == at;
}

static bool function_agrees(struct hs_address_range function)
{
	struct hs_patch patch = { .trampoline_at = function.start - 100 * HS_MIB };
	const struct hs_diversion diversion = { function, &patch, 1 };
	functions++;
	if (hs_trampoline_build(&patch, &diversion))
		return bodies_agree(function);
	accepted++;
	return bodies_agree(function) && trampoline_agrees(&patch, function.start + function.size);
}

static void compare_symbols(const char *path, const char *file, const Elf64_Shdr *sections,
                            const Elf64_Shdr *table)
{
	const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
	for (const Elf64_Sym *at = symbols; at < symbols + table->sh_size / sizeof(*at); at++) {
		if (ELF64_ST_TYPE(at->st_info) != STT_FUNC || !at->st_size || !at->st_shndx ||
		    at->st_shndx >= SHN_LORESERVE || sections[at->st_shndx].sh_type != SHT_PROGBITS)
			continue;
		const Elf64_Shdr *home = &sections[at->st_shndx];
		uint64_t start = (uintptr_t)file + home->sh_offset + (at->st_value - home->sh_addr);
		if (!function_agrees((struct hs_address_range){ start, at->st_size })) {
			printf("%s: %s\n", path,
			       file + sections[table->sh_link].sh_offset + at->st_name);
			disagreements++;
		}
	}
}

static void compare_file(const char *path)
{
	struct stat status;
	int fd = open(path, O_RDONLY);
	if (fd < 0 || fstat(fd, &status) != 0)
		return;
	char *file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (file == MAP_FAILED)
		return;

	const Elf64_Ehdr *header = (const void *)file;
	if (memcmp(file, ELFMAG, SELFMAG) == 0 && header->e_machine == EM_X86_64) {
		const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);
		for (const Elf64_Shdr *at = sections; at < sections + header->e_shnum; at++) {
			if (at->sh_type == SHT_DYNSYM || at->sh_type == SHT_SYMTAB)
				compare_symbols(path, file, sections, at);
		}
	}
	munmap(file, status.st_size);
}

int main(int argc, char **argv)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 1; i < argc; i++)
		compare_file(argv[i]);
	printf("%lu functions, %lu accepted, %lu instructions, %lu disagreements\n", functions,
	       accepted, instructions, disagreements);
	return disagreements != 0;
}

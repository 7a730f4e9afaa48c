#include "preload/patch/x86_instruction.h"

#include <string.h>

enum {
	MAX_LENGTH = 15,
	REX_W = 8,
};

/*
 * What follows each opcode, sixteen to a line.
 *
 *   .  nothing              m  ModRM                      x  not decoded
 *   b  an 8-bit immediate   B  ModRM, and that            p  it is a prefix
 *   z  one of 16 or 32 bits Z  ModRM, and that            *  another map follows
 *   w  one of 16 bits       t  ModRM, and b for `test`    j  an 8-bit distance
 *   v  one of any size      T  ModRM, and z for `test`    J  a 32-bit distance
 *   a  an absolute address  e  the 24 bits of `enter`
 */
static const char first_map[] = "mmmmbzxxmmmmbzx*"
				"mmmmbzxxmmmmbzxx"
				"mmmmbzpxmmmmbzpx"
				"mmmmbzpxmmmmbzpx"
				"xxxxxxxxxxxxxxxx"
				"................"
				"xx*mppppzZbB...."
				"jjjjjjjjjjjjjjjj"
				"BZxBmmmmmmmmmmmm"
				"..........x....."
				"aaaa....bz......"
				"bbbbbbbbvvvvvvvv"
				"BBw.**BZe.w..bx."
				"mmmmxxx.mmmmmmmm"
				"jjjjbbbbJJxj...."
				"p.pp..tT......mm";

/* After 0F. */
static const char second_map[] = "mmmmx.....x.xm.x"
				 "mmmmmmmmmmmmmmmm"
				 "xxxxxxxxmmmmmmmm"
				 "......x.*x*xxxxx"
				 "mmmmmmmmmmmmmmmm"
				 "mmmmmmmmmmmmmmmm"
				 "mmmmmmmmmmmmmmmm"
				 "BBBBmmm.xxxxmmmm"
				 "JJJJJJJJJJJJJJJJ"
				 "mmmmmmmmmmmmmmmm"
				 "...mBmxx...mBmmm"
				 "mmmmmmmmmmBmmmmm"
				 "mmBmBBBm........"
				 "mmmmmmmmmmmmmmmm"
				 "mmmmmmmmmmmmmmmm"
				 "mmmmmmmmmmmmmmmx";

struct decoding {
	uint8_t bytes[2 * MAX_LENGTH +
	              2]; /* Zero beyond the code, so that no read needs a check. */
	size_t at;
	bool has_operand_prefix;
	bool has_address_prefix;
	uint8_t rex;
	unsigned map; /* 0 for the first, 1 after 0F, and so on, as VEX counts them. */
	uint8_t opcode;
	uint8_t modrm;
};

static void read_prefixes(struct decoding *in)
{
	for (; in->at < MAX_LENGTH && first_map[in->bytes[in->at]] == 'p'; in->at++) {
		in->has_operand_prefix |= in->bytes[in->at] == 0x66;
		in->has_address_prefix |= in->bytes[in->at] == 0x67;
	}
	if ((in->bytes[in->at] & 0xf0) == 0x40)
		in->rex = in->bytes[in->at++];
}

/* For VEX and EVEX, which name the map in their first bytes. */
static char read_vector_opcode(struct decoding *in, uint8_t escape)
{
	in->map = escape == 0xc5 ? 1 : in->bytes[in->at] & (escape == 0xc4 ? 0x1f : 0x07);
	in->at += escape == 0xc5 ? 1 : escape == 0xc4 ? 2 : 3;
	in->opcode = in->bytes[in->at++];
	if (in->map == 1 && in->opcode == 0x77)
		return '.';
	if (in->map == 3 || (in->map == 1 && second_map[in->opcode] == 'B'))
		return 'B';
	return in->map == 1 || in->map == 2 || in->map == 5 || in->map == 6 ? 'm' : 'x';
}

/* Gives the opcode's letter. */
static char read_opcode(struct decoding *in)
{
	in->opcode = in->bytes[in->at++];
	if (first_map[in->opcode] != '*')
		return first_map[in->opcode];
	if (in->opcode != 0x0f)
		return read_vector_opcode(in, in->opcode);

	in->map = 1;
	in->opcode = in->bytes[in->at++];
	if (second_map[in->opcode] != '*')
		return second_map[in->opcode];
	in->map = in->opcode == 0x38 ? 2 : 3;
	in->opcode = in->bytes[in->at++];
	return in->map == 2 ? 'm' : 'B';
}

static int32_t number_at(const uint8_t *bytes, size_t size)
{
	int32_t number = (int8_t)bytes[0]; /* NOLINT(bugprone-signed-char-misuse,cert-str34-c) */
	if (size == sizeof(number))
		memcpy(&number, bytes, sizeof(number));
	return number;
}

static void read_modrm(struct decoding *in, struct hs_instruction *result)
{
	in->modrm = in->bytes[in->at++];
	unsigned mode = in->modrm >> 6, base = in->modrm & 7;
	if (mode == 3)
		return;
	if (base == 4) {
		base = in->bytes[in->at++] & 7;
	} else if (mode == 0 && base == 5) {
		result->displacement_at = (uint8_t)in->at;
		result->distance = number_at(in->bytes + in->at, 4);
	}
	in->at += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
}

static unsigned extension_of(const struct decoding *in)
{
	return in->modrm >> 3 & 7;
}

static size_t immediate_bytes(const struct decoding *in, char letter)
{
	size_t sized = in->has_operand_prefix && !(in->rex & REX_W) ? 2 : 4;
	switch (letter) {
	case 'b':
	case 'B':
	case 'j':
		return 1;
	case 'z':
	case 'Z':
	case 'J':
		return sized;
	case 't':
		return extension_of(in) < 2 ? 1 : 0;
	case 'T':
		return extension_of(in) < 2 ? sized : 0;
	case 'v':
		return in->rex & REX_W ? 8 : sized;
	case 'a':
		return in->has_address_prefix ? 4 : 8;
	case 'w':
		return 2;
	case 'e':
		return 3;
	default:
		return 0;
	}
}

static enum hs_instruction_kind kind_of(const struct decoding *in, char letter)
{
	if (in->map == 1 && letter == 'J')
		return HS_INSTRUCTION_CONDITIONAL_JUMP;
	if (in->map == 1 && in->opcode == 0x05)
		return HS_INSTRUCTION_WAITING;
	if (in->map)
		return in->map == 1 && in->opcode == 0x1f ? HS_INSTRUCTION_PADDING
		                                          : HS_INSTRUCTION_PLAIN;

	if (in->opcode == 0xe8)
		return HS_INSTRUCTION_CALL;
	if (in->opcode == 0xe9 || in->opcode == 0xeb)
		return HS_INSTRUCTION_JUMP;
	if (letter == 'j' && in->opcode < 0x80)
		return HS_INSTRUCTION_CONDITIONAL_JUMP;
	if (letter == 'j' || (in->opcode == 0xc7 && in->modrm == 0xf8))
		return HS_INSTRUCTION_RARE_JUMP;
	if (in->opcode == 0xff && (extension_of(in) == 2 || extension_of(in) == 3))
		return HS_INSTRUCTION_WAITING;
	/* With F3 before it, 90 is `pause`; with REX, an exchange. */
	bool is_nop = in->opcode == 0x90 && !in->rex && in->bytes[0] != 0xf3;
	return is_nop || in->opcode == 0xcc ? HS_INSTRUCTION_PADDING : HS_INSTRUCTION_PLAIN;
}

bool hs_instruction_decode(const uint8_t *code, size_t available, struct hs_instruction *result)
{
	struct decoding in = { 0 };
	available = HS_MIN(available, (size_t)MAX_LENGTH);
	memcpy(in.bytes, code, available);
	*result = (struct hs_instruction){ 0 };

	read_prefixes(&in);
	char letter = read_opcode(&in);
	if (strchr("mBZtT", letter))
		read_modrm(&in, result);
	/* 8F is also the escape of AMD's XOP. An operand that counts from eip is never seen. */
	if (letter == 'x' || letter == 'p' || (!in.map && in.opcode == 0x8f && extension_of(&in)) ||
	    (result->displacement_at && in.has_address_prefix))
		return false;

	size_t size = immediate_bytes(&in, letter);
	result->kind = kind_of(&in, letter);
	if (result->kind >= HS_INSTRUCTION_JUMP && result->kind <= HS_INSTRUCTION_RARE_JUMP) {
		/* Intel and AMD disagree on a distance of 16 bits. */
		if (size == 2)
			return false;
		result->distance = number_at(in.bytes + in.at, size);
		result->condition = in.opcode & 0x0f;
	}
	result->length = (uint8_t)(in.at + size);
	return result->length <= available;
}

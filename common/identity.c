#include "common/identity.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/crc.h"

static long read_at(int fd, void *buffer, size_t bytes, uint64_t offset)
{
	long got;
	do
		got = pread(fd, buffer, bytes, (off_t)offset);
	while (got < 0 && errno == EINTR);
	return got;
}

bool hs_identity_checksum_file(struct hs_identity *identity, int fd, void *scratch,
                               size_t scratch_bytes)
{
	uint32_t crc = 0;
	uint64_t offset = 0;
	long got;

	while ((got = read_at(fd, scratch, scratch_bytes, offset)) > 0) {
		crc = hs_crc32_continue(crc, scratch, (size_t)got);
		offset += (uint64_t)got;
	}
	if (got < 0)
		return false;

	identity->has_crc = true;
	identity->crc32 = crc;
	identity->file_bytes = offset;
	return true;
}

bool hs_build_id_from_notes(struct hs_build_id *id, const void *notes, size_t notes_bytes,
                            size_t alignment)
{
	const uint8_t *bytes = notes;
	alignment = alignment == 8 ? 8 : 4;

	for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= notes_bytes;) {
		Elf64_Nhdr note;
		memcpy(&note, bytes + at, sizeof(note));
		uint64_t name_at = at + sizeof(note);
		uint64_t value_at = hs_align_up(name_at + note.n_namesz, alignment);
		if (value_at + note.n_descsz > notes_bytes)
			return false;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 &&
		    note.n_descsz > 0 && note.n_descsz <= HS_BUILD_ID_MAX_BYTES) {
			id->size = (uint8_t)note.n_descsz;
			memcpy(id->bytes, bytes + value_at, note.n_descsz);
			return true;
		}
		at = hs_align_up(value_at + note.n_descsz, alignment);
	}
	return false;
}

bool hs_build_id_from_file(struct hs_build_id *id, int fd)
{
	Elf64_Ehdr header;
	if (read_at(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;

	Elf64_Phdr segments[32];
	for (unsigned i = 0; i < header.e_phnum && header.e_phentsize == sizeof(*segments); i++) {
		size_t batch_bytes =
			HS_MIN(header.e_phnum - i, HS_COUNT_OF(segments)) * sizeof(*segments);
		if (i % HS_COUNT_OF(segments) == 0 &&
		    read_at(fd, segments, batch_bytes, header.e_phoff + i * sizeof(*segments)) !=
		            (long)batch_bytes)
			return false;
		const Elf64_Phdr segment = segments[i % HS_COUNT_OF(segments)];
		if (segment.p_type != PT_NOTE)
			continue;

		uint8_t notes[1024];
		long got = read_at(fd, notes, HS_MIN(segment.p_filesz, sizeof(notes)),
		                   segment.p_offset);
		if (got > 0 && hs_build_id_from_notes(id, notes, (size_t)got, segment.p_align))
			return true;
	}
	return false;
}

bool hs_build_id_equal(const struct hs_build_id *a, const struct hs_build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

#include "decoder/symbols/elf_file.h"

#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "decoder/symbols/paths.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
	/* The most that deflate can achieve. Real sections shrink less than 20 times. */
	MAX_COMPRESSION_RATIO = 1032,
	MINI_DEBUG_INFO_MAX_BYTES = 256 << 20,
};

static void add_section(struct hs_elf_file *file, Elf_Scn *handle, size_t names_index)
{
	struct hs_elf_section section = { .handle = handle };
	if (gelf_getshdr(handle, &section.header))
		section.name = elf_strptr(file->elf, names_index, section.header.sh_name);
	if (!section.name) {
		file->damaged = true;
		return;
	}

	const GElf_Shdr *header = &section.header;
	if (header->sh_flags & SHF_EXECINSTR)
		hs_range_index_add(&file->code, header->sh_addr, header->sh_addr + header->sh_size,
		                   0);
	if (header->sh_type == SHT_NOBITS || header->sh_size == 0)
		return;

	hs_vector_push(&file->sections, section);
	if (header->sh_type == SHT_NOTE && file->build_id.size == 0) {
		struct hs_bytes notes =
			hs_elf_section_contents(&file->sections.items[file->sections.count - 1]);
		hs_build_id_from_notes(&file->build_id, notes.data, notes.size,
		                       header->sh_addralign);
	}
}

static struct hs_elf_file *adopt(Elf *elf, const char *path)
{
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB) {
		elf_end(elf);
		return NULL;
	}

	struct hs_elf_file *file = hs_new(struct hs_elf_file);
	file->path = hs_strdup(path);
	file->elf = elf;
	size_t names_index;
	if (elf_getshdrstrndx(elf, &names_index) == 0) {
		for (Elf_Scn *handle = NULL; (handle = elf_nextscn(elf, handle));)
			add_section(file, handle, names_index);
	}
	file->damaged |= header.e_shoff != 0 && file->sections.count == 0;
	return file;
}

struct hs_elf_file *hs_elf_file_open(int fd, const char *path)
{
	elf_version(EV_CURRENT);
	errno = 0;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!elf && errno == ENOMEM)
		hs_out_of_memory();
	/* Without the descriptor, a process of thousands of modules meets no limit. */
	if (elf && elf_cntl(elf, ELF_C_FDREAD) != 0) {
		elf_end(elf);
		return NULL;
	}
	struct hs_elf_file *file = adopt(elf, path);
	if (file && file->build_id.size == 0)
		hs_build_id_from_file(&file->build_id, fd);
	return file;
}

struct hs_elf_file *hs_elf_file_open_path(const char *path)
{
	struct stat status;
	hs_auto_close int fd = hs_open_regular_file(path, &status);
	return fd < 0 ? NULL : hs_elf_file_open(fd, path);
}

static void *decompress_xz(struct hs_bytes packed, size_t *size)
{
	for (size_t room = packed.size * 8 + HS_KIB; room <= MINI_DEBUG_INFO_MAX_BYTES; room *= 2) {
		void *image = hs_alloc(room, 1);
		uint64_t memory_limit = MINI_DEBUG_INFO_MAX_BYTES;
		size_t consumed = 0;
		*size = 0;
		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &consumed,
		                                  packed.size, image, size, room);
		if (result == LZMA_OK)
			return image;
		free(image);
		if (result != LZMA_BUF_ERROR)
			break;
	}
	return NULL;
}

struct hs_elf_file *hs_elf_file_open_mini_debug_info(struct hs_elf_file *file)
{
	struct hs_bytes packed =
		hs_elf_section_contents(hs_elf_file_section(file, ".gnu_debugdata"));
	size_t size;
	void *image = packed.failed ? NULL : decompress_xz(packed, &size);
	struct hs_elf_file *mini = image ? adopt(elf_memory(image, size), file->path) : NULL;
	if (mini)
		mini->image = image;
	else
		free(image);
	return mini;
}

void hs_elf_file_close(struct hs_elf_file *file)
{
	if (!file)
		return;
	hs_vector_for_each(section, &file->sections)
		free(section->inflated);
	hs_vector_free(&file->sections);
	hs_range_index_free(&file->code);
	elf_end(file->elf);
	free(file->image);
	free(file->path);
	free(file);
}

static bool has_gnu_compression(const struct hs_elf_section *section)
{
	return strncmp(section->name, ".zdebug_", strlen(".zdebug_")) == 0;
}

struct hs_elf_section *hs_elf_file_section(const struct hs_elf_file *file, const char *name)
{
	hs_vector_for_each(section, &file->sections) {
		if (strcmp(section->name, name) == 0 ||
		    (has_gnu_compression(section) && strcmp(section->name + 2, name + 1) == 0))
			return section;
	}
	return NULL;
}

struct stored_section {
	struct hs_bytes bytes;
	uint32_t compression; /* 0: none. */
	uint64_t plain_bytes;
};

static struct stored_section locate(const struct hs_elf_section *section)
{
	const Elf_Data *data = section ? elf_rawdata(section->handle, NULL) : NULL;
	if (!data || !data->d_buf)
		return (struct stored_section){ .bytes.failed = true };

	struct stored_section stored = { .bytes = { .data = data->d_buf, .size = data->d_size },
		                         .plain_bytes = data->d_size };
	if (section->header.sh_flags & SHF_COMPRESSED) {
		stored.compression = (uint32_t)hs_bytes_fixed(&stored.bytes, 8);
		stored.plain_bytes = hs_bytes_fixed(&stored.bytes, 8);
		hs_bytes_take(&stored.bytes, 8);
		stored.bytes.failed |= stored.compression == 0;
	} else if (has_gnu_compression(section)) {
		hs_bytes_take(&stored.bytes, strlen("ZLIB"));
		stored.compression = ELFCOMPRESS_ZLIB;
		stored.plain_bytes = __builtin_bswap64(hs_bytes_fixed(&stored.bytes, 8));
	}
	if (stored.bytes.failed || stored.plain_bytes / MAX_COMPRESSION_RATIO > stored.bytes.size)
		return (struct stored_section){ .bytes.failed = true };
	return stored;
}

uint64_t hs_elf_section_size(const struct hs_elf_section *section)
{
	return locate(section).plain_bytes;
}

/* Done here because libdeflate is faster than zlib, and older libelf and libdwarf lack zstd. */
static bool decompress(const struct stored_section *stored, uint8_t *plain)
{
	if (stored->compression == COMPRESSION_ZSTD)
		return ZSTD_decompress(plain, stored->plain_bytes, stored->bytes.data,
		                       stored->bytes.size) == stored->plain_bytes;
	if (stored->compression != ELFCOMPRESS_ZLIB)
		return false;

	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	if (!decompressor)
		hs_out_of_memory();
	enum libdeflate_result result =
		libdeflate_zlib_decompress(decompressor, stored->bytes.data, stored->bytes.size,
	                                   plain, stored->plain_bytes, NULL);
	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS;
}

struct hs_bytes hs_elf_section_contents(struct hs_elf_section *section)
{
	struct stored_section stored = locate(section);
	if (stored.compression == 0)
		return stored.bytes;

	if (!section->inflated) {
		/* The size is the file's claim, so failing to get that much is the file's fault. */
		uint8_t *plain = calloc(stored.plain_bytes + 1, 1);
		if (!plain || !decompress(&stored, plain)) {
			free(plain);
			section->handle = NULL; /* So that it is not tried again. */
			return (struct hs_bytes){ .failed = true };
		}
		section->inflated = plain;
	}
	return (struct hs_bytes){ .data = section->inflated, .size = stored.plain_bytes };
}

bool hs_elf_file_has_code_at(struct hs_elf_file *file, uint64_t address)
{
	return hs_range_index_find(&file->code, address, NULL) != NULL;
}

const char *hs_elf_file_supplement_record(struct hs_elf_file *file, struct hs_bytes *checksum)
{
	struct hs_bytes record = hs_elf_section_contents(hs_elf_file_section(file, ".debug_sup"));
	hs_bytes_take(&record, 3); /* The version, and whether this is the supplement. */
	const char *path = hs_bytes_string(&record);
	*checksum = hs_bytes_take(&record, hs_bytes_uleb128(&record));
	return record.failed ? NULL : path;
}

char *hs_build_id_format(const struct hs_build_id *id, char text[HS_BUILD_ID_TEXT_BYTES])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

/*
 * pprof's profile.proto, gzipped. A protocol buffer's fields may come in any order, so strings,
 * functions and locations are appended as they are met.
 */
#include <inttypes.h>
#include <libdeflate.h>

#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"
#include "decoder/output/export/frames.h"
#include "decoder/output/export/protobuf.h"
#include "decoder/output/process.h"

/* The numbers of the fields. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	LOCATION_LINE = 4,
};

enum {
	GZIP_LEVEL = 6
};

struct sample {
	uint32_t node;
	struct hs_weight allocated;
	struct hs_weight live;
};

struct pprof {
	const struct hs_export_options *options;
	struct hs_byte_buffer profile;

	struct hs_numbering strings;
	/* These three number texts that are made of all that tells one from another. */
	struct hs_numbering mappings;
	struct hs_numbering functions;
	struct hs_numbering locations;
	HS_VECTOR(uint64_t) bias_by_mapping;

	struct hs_merged_stacks stacks;
	struct hs_hash_map sample_by_node;
	HS_VECTOR(struct sample) samples;

	size_t trace_count;
	uint64_t start_unix_ns;
	uint64_t end_unix_ns;
	uint64_t period_bytes; /* The coarsest. */

	struct hs_hash_map location_by_step; /* Of the present trace. */
};

static uint32_t string_index(struct pprof *pprof, const char *text)
{
	if (!text || !*text)
		return 0;

	bool added;
	uint32_t index = hs_number_of(&pprof->strings, text, &added);
	if (added) {
		hs_auto_free char *escaped = hs_escape(text);
		hs_proto_bytes(&pprof->profile, PROFILE_STRING, escaped, strlen(escaped));
	}
	return index;
}

static void put_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
	uint64_t fields[2];
	fields[0] = string_index(pprof, type);
	fields[1] = string_index(pprof, unit);
	hs_proto_numbers(&pprof->profile, field, fields, HS_COUNT_OF(fields));
}

static void put_string(struct pprof *pprof, unsigned field, const char *text)
{
	hs_proto_number(&pprof->profile, field, string_index(pprof, text));
}

static void *open_pprof(const struct hs_export_options *options)
{
	struct pprof *pprof = hs_new(struct pprof);
	pprof->options = options;
	pprof->start_unix_ns = UINT64_MAX;

	hs_proto_bytes(&pprof->profile, PROFILE_STRING, "", 0);
	/* Those of Go's heap profiles, by which profilers know one. */
	put_type(pprof, PROFILE_SAMPLE_TYPE, "alloc_objects", "count");
	put_type(pprof, PROFILE_SAMPLE_TYPE, "alloc_space", "bytes");
	put_type(pprof, PROFILE_SAMPLE_TYPE, "inuse_objects", "count");
	put_type(pprof, PROFILE_SAMPLE_TYPE, "inuse_space", "bytes");
	put_type(pprof, PROFILE_PERIOD_TYPE, "space", "bytes");
	put_string(pprof, PROFILE_DEFAULT_SAMPLE_TYPE, "inuse_space");
	return pprof;
}

static uint32_t build_id_index(struct pprof *pprof, const struct hs_build_id *id)
{
	char hex[2 * HS_BUILD_ID_MAX_BYTES + 1] = "";
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return string_index(pprof, hex);
}

static struct hs_module_load first_load(const struct hs_modules *modules, uint32_t module)
{
	hs_vector_for_each(load, &modules->loads) {
		if (load->module == module)
			return *load;
	}
	return (struct hs_module_load){ 0 };
}

/* A file stays where the first trace had it, so that all traces agree on its addresses. */
static uint32_t mapping_id(struct pprof *pprof, const struct hs_modules *modules, uint32_t module)
{
	const struct hs_module *file = modules->files.items[module];
	uint32_t path = string_index(pprof, file->path);
	uint32_t build_id = build_id_index(pprof, &file->identity.build_id);
	hs_auto_free char *key = hs_format("%x %x %x", path, build_id, file->identity.crc32);

	bool added;
	uint32_t id = hs_number_of(&pprof->mappings, key, &added);
	if (added) {
		struct hs_module_load load = first_load(modules, module);
		/* It claims to have all names, or pprof would take them from a file unproved. */
		const uint64_t fields[] = { id,   load.start, load.start + load.size,
			                    0,    path,       build_id,
			                    true, true,       true,
			                    true };
		hs_proto_numbers(&pprof->profile, PROFILE_MAPPING, fields, HS_COUNT_OF(fields));
		*hs_vector_at_grown(&pprof->bias_by_mapping, id) = load.bias;
	}
	return id;
}

static uint32_t function_id(struct pprof *pprof, struct hs_names *names,
                            const struct hs_frame *frame)
{
	hs_auto_free char *shown = hs_export_name(names, frame, pprof->options->full_names);
	uint32_t name = string_index(pprof, shown);
	uint32_t full_name = string_index(pprof, frame->function);
	uint32_t file = string_index(pprof, frame->file);
	hs_auto_free char *key = hs_format("%x %x %x", name, full_name, file);

	bool added;
	uint32_t id = hs_number_of(&pprof->functions, key, &added);
	if (added) {
		/* pprof shortens a name that equals the system's, which --full-names is not to let
		 * it. */
		bool omits_full_name = pprof->options->full_names;
		const uint64_t fields[] = { id, name, omits_full_name ? 0 : full_name, file };
		hs_proto_numbers(&pprof->profile, PROFILE_FUNCTION, fields, HS_COUNT_OF(fields));
	}
	return id;
}

static uint32_t location_id(struct pprof *pprof, struct hs_names *names, struct hs_step step)
{
	struct hs_location place = hs_location_get(&names->replay->stacks, step.location);
	uint32_t mapping = 0;
	uint64_t address = place.offset ? place.offset - 1 : 0; /* Within the call. */
	if (step.location != HS_NO_LOCATION && place.module != HS_NO_MODULE) {
		mapping = mapping_id(pprof, &names->replay->modules, place.module);
		address += *hs_vector_at_grown(&pprof->bias_by_mapping, mapping);
	}

	struct hs_byte_buffer lines = { 0 };
	for (size_t i = 0; i < hs_step_frame_count(names, step); i++) {
		struct hs_frame frame = hs_step_frame(names, step, i);
		const uint64_t fields[] = { function_id(pprof, names, &frame), frame.line };
		hs_proto_numbers(&lines, LOCATION_LINE, fields, HS_COUNT_OF(fields));
	}

	/* The lines count too: two processes may have generated different code at one address. */
	hs_auto_free char *key = hs_format("%x %" PRIx64 " %" PRIx64, mapping, address,
	                                   hs_hash_bytes(lines.items, lines.count));
	bool added;
	uint32_t id = hs_number_of(&pprof->locations, key, &added);
	if (added) {
		const uint64_t fields[] = { id, mapping, address };
		struct hs_byte_buffer location = hs_proto_of_numbers(fields, HS_COUNT_OF(fields));
		hs_buffer_bytes(&location, lines.items, lines.count);
		hs_proto_message(&pprof->profile, PROFILE_LOCATION, &location);
	}
	hs_vector_free(&lines);
	return id;
}

static struct sample *sample_of(struct pprof *pprof, struct hs_names *names, const hs_steps *steps)
{
	uint32_t node = 0;
	for (size_t i = steps->count; i-- > 0;) {
		struct hs_step step = steps->items[i];
		uint64_t *location =
			hs_hash_map_put(&pprof->location_by_step, hs_step_key(step), NULL);
		if (!*location)
			*location = location_id(pprof, names, step);
		node = hs_merged_child(&pprof->stacks, node, (uint32_t)*location);
	}

	uint64_t *number = hs_hash_map_put(&pprof->sample_by_node, node, NULL);
	if (!*number) {
		hs_vector_push(&pprof->samples, { .node = node });
		*number = pprof->samples.count;
	}
	return &pprof->samples.items[*number - 1];
}

static void add_process(struct pprof *pprof, const struct hs_export_trace *trace)
{
	const struct hs_replay *replay = trace->names->replay;
	uint64_t start_ns = replay->process->start_unix_ns;

	pprof->start_unix_ns = HS_MIN(pprof->start_unix_ns, start_ns + trace->from.time_us * 1000);
	pprof->end_unix_ns = HS_MAX(pprof->end_unix_ns, start_ns + trace->to.time_us * 1000);
	pprof->period_bytes = HS_MAX(pprof->period_bytes, replay->process->sample_bytes);
	if (pprof->trace_count++ == 0) {
		hs_auto_free char *command = hs_command_text(replay->process);
		hs_auto_free char *comment = hs_format("Command: %s", command);
		put_string(pprof, PROFILE_COMMENT, comment);
	}

	/* The first mapping is taken for the program. */
	hs_vector_for_each(load, &replay->modules.loads) {
		if (replay->modules.files.items[load->module]->role == HS_MODULE_EXECUTABLE)
			mapping_id(pprof, &replay->modules, load->module);
	}
}

static void add_trace(void *writer, struct hs_export_trace *trace)
{
	struct pprof *pprof = writer;
	hs_steps steps = { 0 };

	add_process(pprof, trace);
	hs_vector_for_each(site, &trace->sites.list) {
		hs_steps_of(&steps, trace->names, site->stack);
		struct sample *sample = sample_of(pprof, trace->names, &steps);
		sample->allocated.blocks += site->figures.allocations;
		sample->allocated.bytes += site->figures.allocated_bytes;
		sample->live.blocks += site->figures.live_blocks;
		sample->live.bytes += site->figures.live_bytes;
	}
	hs_vector_free(&steps);
	hs_hash_map_free(&pprof->location_by_step);
	pprof->location_by_step = (struct hs_hash_map){ 0 };
}

static void put_sample(struct pprof *pprof, const struct sample *sample)
{
	struct hs_byte_buffer message = { 0 };
	struct hs_byte_buffer list = { 0 };

	for (uint32_t node = sample->node; node; node = hs_merged_parent(&pprof->stacks, node))
		hs_proto_varint(&list, hs_merged_frame(&pprof->stacks, node));
	hs_proto_message(&message, SAMPLE_LOCATIONS, &list);

	hs_proto_varint(&list, sample->allocated.blocks);
	hs_proto_varint(&list, sample->allocated.bytes);
	hs_proto_varint(&list, sample->live.blocks);
	hs_proto_varint(&list, sample->live.bytes);
	hs_proto_message(&message, SAMPLE_VALUES, &list);
	hs_proto_message(&pprof->profile, PROFILE_SAMPLE, &message);
}

static void write_gzipped(FILE *out, const struct hs_byte_buffer *plain)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	if (!compressor)
		hs_out_of_memory();

	size_t bound = libdeflate_gzip_compress_bound(compressor, plain->count);
	hs_auto_free void *packed = hs_alloc(bound, 1);
	size_t size =
		libdeflate_gzip_compress(compressor, plain->items, plain->count, packed, bound);
	fwrite(packed, 1, size, out);
	libdeflate_free_compressor(compressor);
}

static void write_profile(void *writer)
{
	struct pprof *pprof = writer;

	hs_vector_for_each(sample, &pprof->samples)
		put_sample(pprof, sample);
	hs_proto_number(&pprof->profile, PROFILE_TIME_NANOS, pprof->start_unix_ns);
	hs_proto_number(&pprof->profile, PROFILE_DURATION_NANOS,
	                pprof->end_unix_ns - pprof->start_unix_ns);
	hs_proto_number(&pprof->profile, PROFILE_PERIOD, HS_MAX(pprof->period_bytes, 1U));
	if (pprof->trace_count > 1) {
		hs_auto_free char *comment =
			hs_format("The first of %zu merged traces", pprof->trace_count);
		put_string(pprof, PROFILE_COMMENT, comment);
	}
	if (pprof->period_bytes)
		put_string(pprof, PROFILE_COMMENT, "Sampled: the figures are estimates");
	write_gzipped(pprof->options->out, &pprof->profile);
}

static void close_pprof(void *writer)
{
	struct pprof *pprof = writer;
	hs_vector_free(&pprof->profile);
	hs_numbering_free(&pprof->strings);
	hs_numbering_free(&pprof->mappings);
	hs_numbering_free(&pprof->functions);
	hs_numbering_free(&pprof->locations);
	hs_vector_free(&pprof->bias_by_mapping);
	hs_pair_table_free(&pprof->stacks.nodes);
	hs_hash_map_free(&pprof->sample_by_node);
	hs_vector_free(&pprof->samples);
	free(pprof);
}

const struct hs_export_format hs_export_pprof = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BINARY | HS_EXPORT_SUPPRESSIONS,
	.open = open_pprof,
	.add = add_trace,
	.finish = write_profile,
	.close = close_pprof,
};

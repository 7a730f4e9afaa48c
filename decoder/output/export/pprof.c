/*
 * pprof's profile.proto, gzipped. A protocol buffer's fields may come in any order, so strings,
 * functions and locations are appended as they are met.
 */
#include "decoder/output/export/pprof.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "decoder/base/clock.h"
#include "decoder/output/escape.h"
#include "decoder/output/export/export.h"
#include "decoder/output/export/protobuf.h"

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
	struct hs_weight allocated;
	struct hs_weight live;
};

struct pprof {
	const struct hs_export_options *options;
	struct hs_byte_buffer profile;

	struct hs_numbering strings;
	/* These two number texts that are made of all that tells one from another. */
	struct hs_numbering mappings;
	struct hs_numbering functions;

	HS_VECTOR(uint64_t) bias_by_mapping;

	struct hs_stacks *stacks; /* Of all the traces. A location's id is one more than here. */
	uint32_t location_count;  /* Those that have been written. */
	struct hs_pair_table sample_by_stack;
	HS_VECTOR(struct sample) samples;

	bool omits_command;
	size_t trace_count;
	uint64_t start_unix_ns;
	uint64_t end_unix_ns;
	uint64_t period_bytes; /* The coarsest. */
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
	pprof->stacks = hs_stacks_new(NULL, (struct hs_wrappers){ 0 });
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

static struct hs_module_load first_load(const struct hs_modules *modules,
                                        const struct hs_module *module)
{
	hs_vector_for_each(load, &modules->loads) {
		if (load->module == module)
			return *load;
	}
	return (struct hs_module_load){ 0 };
}

/* A file stays where the first trace had it, so that all traces agree on its addresses. */
static uint32_t mapping_id(struct pprof *pprof, const struct hs_modules *modules,
                           const struct hs_module *file)
{
	uint32_t path = string_index(pprof, file->path);
	uint32_t build_id = build_id_index(pprof, &file->identity.build_id);
	hs_auto_free char *key = hs_format("%x %x %x", path, build_id, file->identity.crc32);

	bool added;
	uint32_t id = hs_number_of(&pprof->mappings, key, &added);
	if (added) {
		struct hs_module_load load = first_load(modules, file);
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

static uint32_t function_id(struct pprof *pprof, struct hs_stacks *stacks,
                            const struct hs_frame *frame)
{
	hs_auto_free char *shown = hs_export_name(stacks, frame, pprof->options->full_names);
	uint32_t name = string_index(pprof, shown);
	uint32_t full_name = string_index(pprof, frame->function);
	uint32_t file = string_index(pprof, frame->file);
	hs_auto_free char *key = hs_format("%x %x %x", name, full_name, file);

	bool added;
	uint32_t id = hs_number_of(&pprof->functions, key, &added);
	if (added) {
		/* pprof shortens a name that equals the system's as C++, and <module> to nothing.
		 */
		bool omits_full_name = pprof->options->full_names || hs_frame_language(frame);
		const uint64_t fields[] = { id, name, omits_full_name ? 0 : full_name, file };
		hs_proto_numbers(&pprof->profile, PROFILE_FUNCTION, fields, HS_COUNT_OF(fields));
	}
	return id;
}

/* `place` is where the location was in the trace that `modules` are of. */
static void put_location(struct pprof *pprof, uint32_t location, struct hs_location place,
                         const struct hs_modules *modules)
{
	uint32_t mapping = 0;
	uint64_t address = place.offset ? place.offset - 1 : 0; /* Within the call. */
	if (place.module && place.module->path) {
		mapping = mapping_id(pprof, modules, place.module);
		address += *hs_vector_at_grown(&pprof->bias_by_mapping, mapping);
	}

	const uint64_t fields[] = { location + 1, mapping, address };
	struct hs_byte_buffer message = hs_proto_of_numbers(fields, HS_COUNT_OF(fields));
	for (size_t i = 0; i < hs_location_frames(pprof->stacks, location).count; i++) {
		struct hs_frame frame = hs_location_frame(pprof->stacks, location, i);
		const uint64_t line[] = { function_id(pprof, pprof->stacks, &frame), frame.line };
		hs_proto_numbers(&message, LOCATION_LINE, line, HS_COUNT_OF(line));
	}
	hs_proto_message(&pprof->profile, PROFILE_LOCATION, &message);
}

/* Traces that are merged often have the same thing to say. */
static void put_comment(struct pprof *pprof, const char *text)
{
	size_t known = pprof->strings.strings.count;
	if (string_index(pprof, text) > known)
		put_string(pprof, PROFILE_COMMENT, text);
}

static void add_process(struct pprof *pprof, const struct hs_export_trace *trace)
{
	const struct hs_replay *replay = trace->input->replay;
	uint64_t start_ns = replay->process->start_unix_ns;

	pprof->start_unix_ns =
		HS_MIN(pprof->start_unix_ns, start_ns + trace->input->from.time_us * 1000);
	pprof->end_unix_ns =
		HS_MAX(pprof->end_unix_ns, start_ns + hs_input_stop(trace->input).time_us * 1000);
	pprof->period_bytes = HS_MAX(pprof->period_bytes, replay->process->sample_bytes);
	if (pprof->trace_count++ == 0 && !pprof->omits_command) {
		hs_auto_free char *command = hs_command_text(replay->process);
		hs_auto_free char *comment = hs_format("Command: %s", command);
		put_string(pprof, PROFILE_COMMENT, comment);
	}

	hs_auto_caveats hs_caveats caveats = hs_caveats_of(trace->input);
	hs_vector_for_each(caveat, &caveats)
		put_comment(pprof, caveat->text);

	/* The first mapping is taken for the program. */
	hs_vector_for_each(load, &replay->modules.loads) {
		if (load->module->role == HS_MODULE_EXECUTABLE)
			mapping_id(pprof, &replay->modules, load->module);
	}
}

static void add_trace(void *writer, struct hs_export_trace *trace)
{
	struct pprof *pprof = writer;
	struct hs_stack_copier copier = { trace->input->stacks, pprof->stacks,
		                          .labels_cuts = true };

	add_process(pprof, trace);
	hs_vector_for_each(site, &trace->sites.list) {
		const uint32_t stack =
			hs_stack_copy(&copier, hs_frames_of(copier.from, site->stack));
		struct sample *sample = hs_vector_at_grown(
			&pprof->samples, hs_pair_table_id(&pprof->sample_by_stack, stack, 0));
		sample->allocated.blocks += site->figures.allocations;
		sample->allocated.bytes += site->figures.allocated_bytes;
		sample->live.blocks += site->figures.live_blocks;
		sample->live.bytes += site->figures.live_bytes;
	}
	for (; pprof->location_count < hs_location_count(pprof->stacks); pprof->location_count++) {
		const uint32_t source =
			*hs_vector_at_grown(&copier.source_by_location, pprof->location_count);
		put_location(pprof, pprof->location_count, hs_location_get(copier.from, source),
		             &trace->input->replay->modules);
	}
	hs_stack_copier_free(&copier);
}

static void put_sample(struct pprof *pprof, const struct sample *sample, uint32_t stack)
{
	struct hs_byte_buffer message = { 0 };
	struct hs_byte_buffer list = { 0 };

	for (; !hs_stack_is_root(stack); stack = hs_stack_parent(pprof->stacks, stack))
		hs_proto_varint(&list, hs_stack_location(pprof->stacks, stack) + 1);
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

	for (size_t i = 0; i < pprof->samples.count; i++)
		put_sample(pprof, &pprof->samples.items[i],
		           pprof->sample_by_stack.pairs.items[i].owner);
	hs_proto_number(&pprof->profile, PROFILE_TIME_NANOS, pprof->start_unix_ns);
	hs_proto_number(&pprof->profile, PROFILE_DURATION_NANOS,
	                pprof->end_unix_ns - pprof->start_unix_ns);
	hs_proto_number(&pprof->profile, PROFILE_PERIOD, HS_MAX(pprof->period_bytes, 1U));
	if (pprof->trace_count > 1 && !pprof->omits_command) {
		hs_auto_free char *comment =
			hs_format("The first of %zu merged traces", pprof->trace_count);
		put_string(pprof, PROFILE_COMMENT, comment);
	}

	write_gzipped(pprof->options->out, &pprof->profile);
}

static void close_pprof(void *writer)
{
	struct pprof *pprof = writer;
	hs_vector_free(&pprof->profile);
	hs_numbering_free(&pprof->strings);
	hs_numbering_free(&pprof->mappings);
	hs_numbering_free(&pprof->functions);

	hs_vector_free(&pprof->bias_by_mapping);
	hs_stacks_unref(pprof->stacks);
	hs_pair_table_free(&pprof->sample_by_stack);
	hs_vector_free(&pprof->samples);
	free(pprof);
}

void hs_write_current_pprof(FILE *out, const struct hs_followed *followed)
{
	const struct hs_export_options options = { .out = out };
	struct pprof *pprof = open_pprof(&options);
	/* Arguments may hold passwords, and a profile goes to whoever asks. */
	pprof->omits_command = true;

	hs_vector_for_each(trace, &followed->traces) {
		struct hs_input *input = (*trace)->input;
		if (!(*trace)->has_caught_up)
			continue;
		hs_auto_profile struct hs_profile profile = hs_profile_take(
			&(*trace)->sites, input->replay, &input->filter, HS_PROFILE_OF_MOMENT);
		add_trace(pprof, &(struct hs_export_trace){ input, { .list = profile.sites } });
	}
	/* Collectors file a profile under its own time. */
	pprof->start_unix_ns = pprof->end_unix_ns = hs_clock_us(CLOCK_REALTIME) * 1000;
	write_profile(pprof);
	close_pprof(pprof);
}

const struct hs_export_format hs_export_pprof = {
	.traits = HS_EXPORT_MANY_TRACES | HS_EXPORT_BINARY | HS_EXPORT_SUPPRESSIONS,
	.open = open_pprof,
	.add = add_trace,
	.finish = write_profile,
	.close = close_pprof,
};

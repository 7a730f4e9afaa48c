#include "decoder/output/modules.h"

#include <inttypes.h>

#include "decoder/base/units.h"
#include "decoder/symbols/elf_file.h"

enum {
	STATUS_COLUMNS = 12
};

static const char *role_name(enum hs_module_role role)
{
	static const char *const names[] = { "library", "executable", "vdso", "tracer" };
	return names[role < HS_COUNT_OF(names) ? role : HS_MODULE_LIBRARY];
}

static void write_crc(struct hs_json *json, const char *key, uint32_t crc, bool known)
{
	char text[sizeof("12345678")];
	snprintf(text, sizeof(text), "%08x", crc);
	hs_json_string(json, key, known ? text : NULL);
}

static void write_load(struct hs_json *json, const struct hs_module_load *load)
{
	const struct hs_module *module = load->module;
	const struct hs_identity *identity = &module->identity;
	const struct hs_module_verdict *verdict = hs_symbol_module_verdict(module->symbols);
	char build_id[HS_BUILD_ID_TEXT_BYTES];

	hs_json_begin_object(json, NULL);
	hs_json_string(json, "path", module->path);
	hs_json_address(json, "base", load->start);
	hs_json_uint(json, "size", load->size);
	write_crc(json, "crc32", identity->crc32, identity->has_crc);
	hs_json_string(json, "build_id",
	               identity->build_id.size ? hs_build_id_format(&identity->build_id, build_id)
	                                       : NULL);
	hs_json_string(json, "status", hs_module_status_name(verdict->status));
	write_crc(json, "crc32_now", verdict->crc32_now, verdict->has_crc_now);
	hs_json_string(json, "role", role_name(module->role));
	hs_json_address(json, "load_bias", load->bias);
	hs_json_uint(json, "load_time_us", load->load_time_us);
	hs_json_uint_or_null(json, "unload_time_us", load->unload_time_us, load->unloaded);
	hs_json_string(json, "symbols", hs_symbol_quality_name(verdict->quality));
	hs_json_string(json, "symbol_file", verdict->symbol_file);
	hs_json_string(json, "proof", verdict->proof);
	hs_json_bool(json, "packed", verdict->packed);
	hs_json_string(json, "advice", verdict->advice);
	hs_json_end_object(json);
}

void hs_json_modules(struct hs_json *json, const struct hs_input *input)
{
	hs_json_begin_document(json);
	hs_json_caveats(json, "caveats", input);
	hs_json_begin_array(json, "modules");
	hs_vector_for_each(load, &input->replay->modules.loads)
		write_load(json, load);
	hs_json_end_array(json);
	hs_json_end_document(json);
}

static void print_detail(const struct hs_printer *out, char *text)
{
	hs_print_wrapped(out, hs_print(out, "%*s", STATUS_COLUMNS, ""), text);
	free(text);
}

static char *describe_place(const struct hs_module_load *load, size_t load_count)
{
	hs_auto_free char *history =
		load_count > 1   ? hs_format(", loaded %s", HS_COUNTED(load_count, "time"))
		: load->unloaded ? hs_format(", unloaded at %s", HS_DURATION(load->unload_time_us))
				 : hs_strdup("");
	return hs_format("%s at 0x%" PRIx64 "%s%s", HS_SIZE(load->size), load->start, history,
	                 load->module->role == HS_MODULE_TRACER ? ", the tracer's" : "");
}

static char *describe_crc(const struct hs_module *module, const struct hs_module_verdict *verdict)
{
	if (module->role == HS_MODULE_VDSO)
		return hs_strdup("the kernel's, with no file");
	if (!module->identity.has_crc)
		return hs_format("no CRC (%s)", module->crc_errno ? strerror((int)module->crc_errno)
		                                                  : "not recorded");
	if (verdict->status == HS_MODULE_CHANGED && verdict->has_crc_now)
		return hs_format("CRC was %08x, is %08x", module->identity.crc32,
		                 verdict->crc32_now);
	return hs_format("CRC %08x", module->identity.crc32);
}

static char *describe_symbols(const struct hs_module *module,
                              const struct hs_module_verdict *verdict)
{
	static const char *const kinds[] = {
		[HS_SYMBOLS_NONE] = "No symbols",
		[HS_SYMBOLS_EXPORTED] = "Exported functions only",
		[HS_SYMBOLS_FUNCTIONS] = "Functions, but no lines",
		[HS_SYMBOLS_LINES] = "Functions and lines",
	};
	const char *kind = kinds[verdict->quality];
	const char *packed = verdict->packed ? ", packed into the trace" : "";
	if (!verdict->symbol_file || !verdict->proof ||
	    (verdict->status == HS_MODULE_OK && strcmp(verdict->symbol_file, module->path) == 0))
		return hs_format("%s%s.", kind, packed);
	return hs_format("%s%s, from %s (matched by %s).", kind, packed, verdict->symbol_file,
	                 strcmp(verdict->proof, "crc") == 0 ? "CRC" : verdict->proof);
}

/* Most libraries get the same advice, so each is given once, below the list. */

static size_t number_advice(hs_word_list *list, const char *advice)
{
	hs_vector_for_each(known, list) {
		if (*known == advice)
			return (size_t)(known - list->items) + 1;
	}
	hs_vector_push(list, advice);
	return list->count;
}

static void print_module(const struct hs_printer *out, const struct hs_module_load *load,
                         size_t load_count, hs_word_list *advice)
{
	static const enum hs_style styles[] = { [HS_MODULE_OK] = HS_STYLE_GOOD,
		                                [HS_MODULE_CHANGED] = HS_STYLE_BAD,
		                                [HS_MODULE_MISSING] = HS_STYLE_BAD,
		                                [HS_MODULE_UNVERIFIED] = HS_STYLE_DIM };
	const struct hs_module *module = load->module;
	const struct hs_module_verdict *verdict = hs_symbol_module_verdict(module->symbols);
	hs_print_styled(out, styles[verdict->status], "%-*s", STATUS_COLUMNS,
	                hs_module_status_name(verdict->status));
	hs_print_styled(out, HS_STYLE_NAME, "%s", module->path);
	hs_print(out, "\n");

	hs_auto_free char *place = describe_place(load, load_count);
	hs_auto_free char *crc = describe_crc(module, verdict);
	print_detail(out, hs_format("%s; %s", place, crc));
	/* Neither has frames that anyone would want named. */
	if (module->role == HS_MODULE_VDSO || module->role == HS_MODULE_TRACER)
		return;

	char *symbols = describe_symbols(module, verdict);
	if (verdict->advice) {
		hs_auto_free char *plain = symbols;
		symbols = hs_format("%s See [%zu].", plain, number_advice(advice, verdict->advice));
	}
	print_detail(out, symbols);
}

static void print_summary(const struct hs_printer *out, const struct hs_stacks *stacks,
                          const size_t *load_counts)
{
	size_t counts[HS_MODULE_UNVERIFIED + 1] = { 0 };
	size_t total = 0;
	bool packed = false;
	for (size_t id = 0; id < stacks->modules.count; id++) {
		const struct hs_module *module = stacks->modules.items[id];
		if (!load_counts[id])
			continue;
		counts[hs_symbol_module_verdict(module->symbols)->status]++;
		packed |= hs_symbol_module_verdict(module->symbols)->packed;
		total++;
	}
	hs_print_styled(out, HS_STYLE_FIGURE, "%s", HS_COUNTED(total, "module"));
	const char *separator = packed ? ", as of packing: " : ": ";
	for (size_t status = 0; status < HS_COUNT_OF(counts); status++) {
		if (counts[status] == 0)
			continue;
		hs_print(out, "%s%s %s", separator, HS_COUNT(counts[status]),
		         hs_module_status_name(status));
		separator = ", ";
	}
	hs_print(out, "\n");
}

void hs_print_modules(const struct hs_printer *out, const struct hs_input *input)
{
	hs_auto_free size_t *load_counts = hs_alloc(input->stacks->modules.count, sizeof(size_t));
	hs_vector_for_each(load, &input->replay->modules.loads)
		load_counts[load->module->id]++;
	print_summary(out, input->stacks, load_counts);
	hs_print_caveats(out, input);
	hs_print(out, "\n");

	hs_word_list advice = { 0 };
	hs_vector_for_each(load, &input->replay->modules.loads) {
		if (load_counts[load->module->id])
			print_module(out, load, load_counts[load->module->id], &advice);
		load_counts[load->module->id] = 0;
	}

	if (advice.count > 0)
		hs_print_heading(out, "To get better symbols");
	for (size_t i = 0; i < advice.count; i++)
		hs_print_wrapped(out, hs_print(out, "  [%zu] ", i + 1), advice.items[i]);
	hs_vector_free(&advice);
}

/* Usage: write_trace_seeds FOLDER. Small traces with every kind of record, for fuzz_trace. */
#include "tests/unit/synthetic_trace.h"

static void write_interpreted(struct synthetic *trace)
{
	synthetic_note(
		trace, 0,
		(struct hs_note){ HS_NOTE_INTERPRETER, .interpreter = { 1, 0, 3, 9, true } });
	for (uint32_t format = HS_LINES_CPYTHON_3_9; format <= HS_LINES_CPYTHON_3_11; format++) {
		synthetic_note(trace, 0,
		               (struct hs_note){ HS_NOTE_CODE,
		                                 .code = { 64, HS_LANGUAGE_PYTHON, hs_text_of("f"),
		                                           hs_text_of("f.py"), 1, format, 4, 0,
		                                           hs_text_of("\xe8\2\x80\1") } });
		synthetic_note(trace, 0,
		               (struct hs_note){ HS_NOTE_PERF_MAP, .perf_map.bytes = format });
		synthetic_allocate(trace, 0, 0x8000 + format * 16, 8,
		                   STACK(0x1010, hs_interpreted_frame(64, format), 0x9000));
	}
}

static void write_events(struct synthetic *trace)
{
	synthetic_thread(trace, 0, 1, "main");
	synthetic_module(trace, 0, 1, "/a.so", 0x1000, 0x100);
	for (uint32_t i = 1; i <= 4; i++) {
		synthetic_set_time(trace, (uint64_t)i * 1000);
		synthetic_allocate(trace, i % 2, (uint64_t)i * 32, i,
		                   STACK(0x1010 + i % 2, 0x1020));
	}
	write_interpreted(trace);
	synthetic_flush(trace);
	synthetic_free(trace, 1, 32, 0x1030);
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_DETACH, .call.address = 64 });
	synthetic_reallocate(trace, 0, 64, 32, 100, STACK(0x1040));

	for (enum hs_note_type type = HS_NOTE_FAILED; type <= HS_NOTE_POOL_FREE; type++)
		synthetic_call(trace, 1, type,
		               (struct hs_call_note){ .address = 96, .size = 20 - type },
		               STACK(0x1050));
	for (uint32_t type = HS_NOTE_MEMORY; type <= HS_NOTE_RESUME + 1; type++)
		synthetic_note(trace, 0, (struct hs_note){ .type = type });
	synthetic_note(trace, 0, (struct hs_note){ HS_NOTE_MODULE_UNLOAD, .unloaded_module = 1 });
	synthetic_exit(trace);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (unsigned variant = 0; variant < 16; variant++) {
		struct synthetic *trace = synthetic_new((struct synthetic_options){
			.live = variant & 1,
			.sparse_stamps = variant & 2,
			.compressed = variant & 4,
			.process.sample_bytes = variant & 8 ? 100 : 0,
			.buffer_bytes = 80,
		});
		write_events(trace);
		hs_auto_free char *path = hs_format("%s/seed-%u.hst", argv[1], variant);
		synthetic_save(trace, path);
		synthetic_delete(trace);
	}
	return 0;
}

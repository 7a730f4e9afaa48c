#include "common/process_record.h"

void hs_process_record_fields(struct hs_fields *fields, struct hs_process_record *process)
{
	hs_field_u64(fields, &process->trace_id);
	hs_field_u64(fields, &process->run_id);
	hs_field_u32(fields, &process->pid);
	hs_field_u32(fields, &process->ppid);
	hs_field_u64(fields, &process->start_unix_ns);
	hs_field_u64(fields, &process->start_ticks);
	hs_field_text(fields, &process->boot_id);
	hs_field_text(fields, &process->host);
	hs_field_u32(fields, &process->machine);
	hs_field_u32(fields, &process->page_bytes);
	hs_field_text(fields, &process->tracer_version);

	hs_field_text(fields, &process->executable);
	hs_field_text(fields, &process->arguments);
	hs_field_text(fields, &process->directory);
	hs_field_text(fields, &process->allocator);
	hs_field_u32(fields, &process->blind_spots);

	hs_field_u32(fields, &process->depth);
	hs_field_u64(fields, &process->sample_bytes);
	hs_field_bool(fields, &process->records_mappings);
	hs_field_bool(fields, &process->dense_stamps);

	hs_field_u32(fields, &process->origin);
	hs_field_text(fields, &process->parent_trace);
	hs_field_u64(fields, &process->parent_trace_id);
	hs_field_u64(fields, &process->parent_stamp);

	hs_field_u64(fields, &process->rounding_seed);

	hs_field_bool(fields, &process->is_attached);
	hs_field_u32(fields, &process->patched_entries);
	hs_field_text(fields, &process->unpatched);
}

void hs_end_record_fields(struct hs_fields *fields, struct hs_end_record *end)
{
	hs_field_u32(fields, &end->reason);
	hs_field_u32(fields, &end->code);
	hs_field_u64(fields, &end->time_us);
	hs_field_text(fields, &end->detail);
}

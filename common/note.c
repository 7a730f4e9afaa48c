#include "common/note.h"

#include <string.h>

static void thread_fields(struct hs_fields *fields, struct hs_thread_note *thread)
{
	hs_field_u32(fields, &thread->serial);
	hs_field_u32(fields, &thread->tid);
	hs_field_text(fields, &thread->name);
}

void hs_identity_fields(struct hs_fields *fields, struct hs_identity *identity)
{
	hs_field_bool(fields, &identity->has_crc);
	hs_field_u32(fields, &identity->crc32);
	hs_field_u64(fields, &identity->file_bytes);

	struct hs_build_id *id = &identity->build_id;
	struct hs_text text = { (const char *)id->bytes, fields->writing ? id->size : 0 };
	hs_field_text(fields, &text);
	if (fields->writing)
		return;
	fields->failed |= text.size > sizeof(id->bytes);
	*id = (struct hs_build_id){ .size = (uint8_t)HS_MIN(text.size, sizeof(id->bytes)) };
	memcpy(id->bytes, text.bytes, id->size);
}

static void module_fields(struct hs_fields *fields, struct hs_module_note *module)
{
	hs_field_u32(fields, &module->serial);
	hs_field_u32(fields, &module->role);
	hs_field_text(fields, &module->path);
	hs_field_u64(fields, &module->bias);
	hs_field_u64(fields, &module->start);
	hs_field_u64(fields, &module->size);
	hs_identity_fields(fields, &module->identity);
	hs_field_u32(fields, &module->crc_errno);
	hs_field_count(fields, &module->segment_count, HS_MODULE_MAX_SEGMENTS);
	for (uint32_t i = 0; i < module->segment_count; i++) {
		hs_field_u64(fields, &module->segments[i].address);
		hs_field_u64(fields, &module->segments[i].size);
		hs_field_u32(fields, &module->segments[i].flags);
	}
	hs_field_text(fields, &module->loaded_as);
}

static void call_fields(struct hs_fields *fields, struct hs_call_note *call)
{
	hs_field_u64(fields, &call->address);
	hs_field_u64(fields, &call->size);
	hs_field_u32(fields, &call->stack_slot);
	hs_field_u64(fields, &call->caller);
	hs_field_u32(fields, &call->flags);
	hs_field_u64(fields, &call->pool);
}

static void memory_fields(struct hs_fields *fields, struct hs_memory_note *memory)
{
	hs_field_u64(fields, &memory->rss_bytes);
	hs_field_u64(fields, &memory->rss_file_bytes);
	hs_field_u64(fields, &memory->virtual_bytes);
	hs_field_u64(fields, &memory->tracer_bytes);
	hs_field_u64(fields, &memory->rss_record_bytes);
}

void hs_note_fields(struct hs_fields *fields, struct hs_note *note)
{
	switch (note->type) {
	case HS_NOTE_THREAD:
	case HS_NOTE_THREAD_END:
		thread_fields(fields, &note->thread);
		break;
	case HS_NOTE_MODULE_LOAD:
		module_fields(fields, &note->module);
		break;
	case HS_NOTE_MODULE_UNLOAD:
		hs_field_u32(fields, &note->unloaded_module);
		break;
	case HS_NOTE_DETACH:
	case HS_NOTE_FAILED:
	case HS_NOTE_MAP:
	case HS_NOTE_UNMAP:
	case HS_NOTE_POOL_ALLOC:
	case HS_NOTE_POOL_FREE:
	case HS_NOTE_FREE_STACK:
	case HS_NOTE_THREAD_CREATED:
		call_fields(fields, &note->call);
		break;
	case HS_NOTE_MEMORY:
		memory_fields(fields, &note->memory);
		break;
	case HS_NOTE_MARK:
		hs_field_text(fields, &note->name);
		break;
	case HS_NOTE_BREAK:
		hs_field_u64(fields, &note->program_break.start);
		hs_field_u64(fields, &note->program_break.size);
		break;
	case HS_NOTE_AREAS:
	case HS_NOTE_RESIDENT:
		hs_field_text(fields, &note->entries);
		break;
	case HS_NOTE_SURVEYED:
		hs_field_bool(fields, &note->has_pages);
		break;
	case HS_NOTE_SNAPSHOT:
		hs_snapshot_note_fields(fields, &note->snapshot);
		break;
	case HS_NOTE_CODE:
		hs_code_note_fields(fields, &note->code);
		break;
	case HS_NOTE_INTERPRETER:
		hs_interpreter_note_fields(fields, &note->interpreter);
		break;
	case HS_NOTE_PERF_MAP:
		hs_field_u32(fields, &note->perf_map.pid);
		hs_field_u64(fields, &note->perf_map.bytes);
		hs_field_bool(fields, &note->perf_map.is_exact);
		break;
	default:
		break;
	}
}

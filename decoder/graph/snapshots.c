#include "decoder/graph/snapshots.h"

static void free_payloads(hs_payload_list *payloads)
{
	hs_vector_for_each(payload, payloads)
		hs_vector_free(payload);
	hs_vector_free(payloads);
}

static void drop_records(struct hs_snapshot_records *records)
{
	free_payloads(&records->regions);
	free_payloads(&records->pointers);
	hs_vector_for_each(piece, &records->contents)
		free(piece->bytes);
	hs_vector_free(&records->contents);
	*records = (struct hs_snapshot_records){ 0 };
}

static void hear_block(void *context, struct hs_replay *replay,
                       const struct hs_block_header *header, const void *payload)
{
	(void)replay;
	struct hs_snapshot_reader *reader = context;
	struct hs_snapshot_records *records = &reader->records;
	if (header->kind < HS_BLOCK_REGIONS || header->kind > HS_BLOCK_CONTENTS ||
	    (reader->serial ? header->stream != reader->serial : !reader->wants_at_exit))
		return;

	if (records->serial != header->stream)
		drop_records(records);
	records->serial = header->stream;
	records->count++;
	if (header->kind == HS_BLOCK_CONTENTS && !(reader->parts & HS_GRAPH_CONTENTS))
		return;

	struct hs_byte_buffer copy = { 0 };
	hs_buffer_bytes(&copy, payload, header->plain_bytes);
	if (header->kind == HS_BLOCK_REGIONS)
		hs_vector_push(&records->regions, copy);
	else if (header->kind == HS_BLOCK_POINTERS)
		hs_vector_push(&records->pointers, copy);
	else
		hs_vector_push(&records->contents, { header->position, copy.count, copy.items });
}

static struct hs_graph *build(struct hs_snapshot_reader *reader, const struct hs_replay *replay,
                              const struct hs_snapshot_info *info)
{
	struct hs_snapshot_records *records = &reader->records;
	if (records->serial != info->note.serial || records->count != info->note.block_count) {
		hs_fail(&reader->failure, "Some of its blocks are missing.");
		return NULL;
	}
	struct hs_graph *graph =
		hs_graph_build(replay, &info->note, records, reader->parts, &reader->failure);
	drop_records(records);
	if (graph) {
		bool has_unknown_heaps = graph->snapshot.has_unknown_heaps;
		graph->snapshot = *info;
		graph->snapshot.has_unknown_heaps = has_unknown_heaps;
		graph->snapshot.note.name = hs_text_of(hs_strdup(info->note.name.bytes));
	}
	return graph;
}

static void hear_note(void *context, struct hs_replay *replay, uint32_t type, const void *bytes,
                      size_t size)
{
	struct hs_snapshot_reader *reader = context;
	struct hs_snapshot_info info = { .instant = replay->now };
	if (type != HS_NOTE_SNAPSHOT)
		return;
	struct hs_fields fields = hs_fields_reading(bytes, size);
	hs_snapshot_note_fields(&fields, &info.note);
	if (fields.failed || !info.note.serial)
		return;

	info.knows_every_block = hs_replay_knows_every_block(replay);
	info.note.name =
		hs_text_of(hs_format("%.*s", (int)info.note.name.size, info.note.name.bytes));
	hs_vector_push(&reader->snapshots, info);

	bool is_wanted = reader->serial ? info.note.serial == reader->serial
	                                : reader->wants_at_exit && info.note.is_at_exit;
	if (is_wanted && !reader->graph && info.knows_every_block && !info.note.error)
		reader->graph = build(reader, replay, &info);
}

struct hs_listener hs_snapshot_reader_listener(struct hs_snapshot_reader *reader)
{
	drop_records(&reader->records); /* Those of an earlier pass. */
	return (struct hs_listener){ .context = reader,
		                     .other_block = hear_block,
		                     .other_note = hear_note };
}

void hs_snapshot_reader_free(struct hs_snapshot_reader *reader)
{
	hs_vector_for_each(info, &reader->snapshots)
		free((void *)info->note.name.bytes);
	hs_vector_free(&reader->snapshots);
	drop_records(&reader->records);
	hs_graph_free(reader->graph);
}

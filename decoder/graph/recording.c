#include "decoder/graph/recording.h"

static void free_payloads(hs_payload_list *payloads)
{
	hs_vector_for_each(payload, payloads)
		hs_vector_free(payload);
	hs_vector_free(payloads);
}

static void drop_blocks(struct hs_snapshot_blocks *blocks)
{
	free_payloads(&blocks->regions);
	free_payloads(&blocks->pointers);
	hs_vector_for_each(piece, &blocks->contents)
		free(piece->bytes);
	hs_vector_free(&blocks->contents);
	*blocks = (struct hs_snapshot_blocks){ 0 };
}

static void hear_block(void *context, struct hs_replay *replay,
                       const struct hs_block_header *header, const void *payload)
{
	(void)replay;
	struct hs_recording *recording = context;
	struct hs_snapshot_blocks *blocks = &recording->blocks;
	if (header->kind < HS_BLOCK_REGIONS || header->kind > HS_BLOCK_CONTENTS ||
	    (recording->serial ? header->stream != recording->serial : !recording->wants_at_exit))
		return;

	if (blocks->serial != header->stream)
		drop_blocks(blocks);
	blocks->serial = header->stream;
	blocks->count++;
	if (header->kind == HS_BLOCK_CONTENTS && !(recording->parts & HS_GRAPH_CONTENTS))
		return;

	struct hs_byte_buffer copy = { 0 };
	hs_buffer_bytes(&copy, payload, header->plain_bytes);
	if (header->kind == HS_BLOCK_REGIONS)
		hs_vector_push(&blocks->regions, copy);
	else if (header->kind == HS_BLOCK_POINTERS)
		hs_vector_push(&blocks->pointers, copy);
	else
		hs_vector_push(&blocks->contents, { header->position, copy.count, copy.items });
}

static struct hs_graph *build(struct hs_recording *recording, const struct hs_snapshot_info *info)
{
	struct hs_snapshot_blocks *blocks = &recording->blocks;
	if (blocks->serial != info->note.serial || blocks->count != info->note.block_count) {
		hs_fail(&recording->failure, "Some of its blocks are missing.");
		return NULL;
	}
	struct hs_graph *graph =
		hs_graph_build(recording->names, blocks, recording->parts, &recording->failure);
	drop_blocks(blocks);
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
	struct hs_recording *recording = context;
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
	hs_vector_push(&recording->snapshots, info);

	bool is_wanted = recording->serial ? info.note.serial == recording->serial
	                                   : recording->wants_at_exit && info.note.is_at_exit;
	if (is_wanted && !recording->graph && info.knows_every_block && !info.note.error)
		recording->graph = build(recording, &info);
	if (is_wanted && recording->serial)
		hs_replay_stop(replay);
}

void hs_recording_listen(struct hs_recording *recording, struct hs_replay *replay)
{
	hs_replay_listen(replay, &(struct hs_listener){ .context = recording,
	                                                .other_block = hear_block,
	                                                .other_note = hear_note });
}

void hs_recording_free(struct hs_recording *recording)
{
	hs_vector_for_each(info, &recording->snapshots)
		free((void *)info->note.name.bytes);
	hs_vector_free(&recording->snapshots);
	drop_blocks(&recording->blocks);
	hs_graph_free(recording->graph);
}

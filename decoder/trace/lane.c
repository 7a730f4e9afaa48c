#include "decoder/trace/lane.h"

static size_t chunk_bytes(const struct hs_block_header *header)
{
	return sizeof(struct hs_chunk) + header->stored_bytes + HS_CHUNK_SLACK_BYTES;
}

struct hs_chunk *hs_chunk_new(struct hs_lane_context *context, const struct hs_block_header *header,
                              uint64_t offset, const void *stored)
{
	struct hs_chunk *chunk = hs_resize(NULL, chunk_bytes(header), 1);
	*chunk = (struct hs_chunk){ .header = *header, .offset = offset };
	if (stored)
		memcpy(chunk->stored, stored, header->stored_bytes);
	memset(chunk->stored + header->stored_bytes, 0, HS_CHUNK_SLACK_BYTES);
	context->held_bytes += chunk_bytes(header);
	return chunk;
}

void hs_chunk_free(struct hs_lane_context *context, struct hs_chunk *chunk)
{
	if (chunk)
		context->held_bytes -= chunk_bytes(&chunk->header);
	free(chunk);
}

struct hs_chunk *hs_chunk_unpack(struct hs_lane_context *context, const struct hs_chunk *chunk)
{
	struct hs_block_header header = chunk->header;
	header.coding = HS_CODING_PLAIN;
	header.stored_bytes = header.plain_bytes;

	struct hs_chunk *plain = hs_chunk_new(context, &header, chunk->offset, NULL);
	plain->from = chunk->from;
	plain->to = chunk->to;
	if (hs_block_reader_unpack(context->reader, &chunk->header, chunk->stored, plain->stored))
		return plain;
	hs_chunk_free(context, plain);
	return NULL;
}

struct hs_lane *hs_lane_new(struct hs_lane_context *context, uint32_t id)
{
	struct hs_lane *lane = hs_new(struct hs_lane);
	lane->id = id;
	context->held_bytes += sizeof(*lane);
	return lane;
}

/* A few bytes can name a high slot in each of many lanes, so the tables count as held. */
void hs_slots_grow(hs_slots *slots, struct hs_lane_context *context, uint64_t number)
{
	size_t old_capacity = slots->capacity;
	hs_vector_at_grown(slots, number);
	context->held_bytes += (slots->capacity - old_capacity) * sizeof(*slots->items);
}

void hs_lane_append(struct hs_lane *lane, struct hs_lane_context *context, struct hs_chunk *chunk,
                    uint64_t position_limit)
{
	uint64_t start = chunk->header.position;
	uint64_t end = HS_MIN(start + chunk->header.plain_bytes, position_limit);
	if (end <= lane->end_position) {
		hs_chunk_free(context, chunk);
		return;
	}
	chunk->next = NULL;
	chunk->from = (uint32_t)(lane->end_position - start);
	chunk->to = (uint32_t)(end - start);
	lane->end_position = end;

	if (lane->first_waiting)
		lane->last_waiting->next = chunk;
	else
		lane->first_waiting = chunk;
	lane->last_waiting = chunk;
}

bool hs_lane_advance(struct hs_lane *lane, struct hs_lane_context *context)
{
	hs_chunk_free(context, lane->open);
	lane->open = NULL;
	lane->next = lane->end = NULL;

	struct hs_chunk *waiting = lane->first_waiting;
	if (!waiting)
		return true;
	struct hs_chunk *plain = hs_chunk_unpack(context, waiting);
	if (!plain)
		return false;
	lane->first_waiting = waiting->next;
	hs_chunk_free(context, waiting);

	lane->open = plain;
	lane->next = plain->stored + plain->from;
	lane->end = plain->stored + plain->to;
	lane->open_end_position += plain->to - plain->from;
	return true;
}

void hs_lane_free(struct hs_lane *lane, struct hs_lane_context *context)
{
	hs_chunk_free(context, lane->open);
	for (struct hs_chunk *chunk = lane->first_waiting, *next; chunk; chunk = next) {
		next = chunk->next;
		hs_chunk_free(context, chunk);
	}
	context->held_bytes -= sizeof(*lane) + (lane->stacks.capacity + lane->callers.capacity) *
	                                               sizeof(struct hs_slot);
	hs_vector_free(&lane->stacks);
	hs_vector_free(&lane->callers);
	free(lane);
}

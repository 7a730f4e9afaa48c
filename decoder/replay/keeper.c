#include "decoder/replay/keeper.h"

#include <errno.h>

#include "decoder/base/clock.h"
#include "decoder/base/units.h"
#include "decoder/replay/checkpoint_writer.h"
#include "decoder/replay/replay.h"
#include "decoder/replay/standing_notes.h"
#include "decoder/trace/checkpoint.h"
#include "decoder/trace/ring_writer.h"

enum {
	TURN_US = 10000,
	/* This part of the size is kept free, for what is recorded while the keeper is not looking.
	 */
	RESERVE_DIVISOR = 8,
	/* A process that is short-lived and writes less than this part is left alone. */
	START_DIVISOR = 16,
	SHORT_LIFE_US = 2000000,
	LEAST_LOG_BYTES = 32 << 10,
	/* `report` plays only what follows the newest checkpoint, so one is never far back. */
	EVENTS_PER_CHECKPOINT = 8 << 20,
	EVENTS_PER_CHECKPOINTED_BLOCK = 32,
	/* The replay remembers every thread and load. It starts afresh when so many are added. */
	MOST_NEW_THREADS_AND_LOADS = 20000,
};

enum warning {
	WARNED_OF_HEAP = 1,
	WARNED_OF_LAG = 2,
	WARNED_OF_WRITE = 4,
};

struct hs_keeper {
	char *path;
	uint64_t trace_id;
	struct hs_keeper_options options;
	struct hs_ring_writer *file;
	uint64_t opened_us;
	uint64_t allowed_bytes; /* What was asked for, or what the disk has room for. */
	bool has_reserved;
	bool has_given_up;
	unsigned warnings;

	struct hs_replay *replay; /* NULL while it is not needed. */
	struct hs_past past;
	struct hs_standing_notes notes;
	struct hs_trace_standing standing;
	size_t most_threads_and_loads;

	uint64_t checkpoint_bytes; /* Of the latest. */
	uint64_t checkpoint_us;    /* How long that took. */
	uint64_t played_us;        /* Since then. */
	uint64_t tried_event;
	uint64_t stride_start;      /* The log's position at the last checkpoint that is to stay. */
	bool is_newest_provisional; /* It was made for `report` alone, and the next replaces it. */

	/* The latest snapshot's blocks lie between these positions of the log. */
	uint32_t snapshot_serial;
	uint64_t snapshot_start;
	uint64_t snapshot_end;
};

static bool should_warn(struct hs_keeper *keeper, enum warning warning)
{
	bool is_new = !(keeper->warnings & warning);
	keeper->warnings |= warning;
	return is_new;
}

struct hs_keeper *hs_keeper_open(const struct hs_trace *trace, struct hs_keeper_options options,
                                 bool *is_bounded, struct hs_error *err)
{
	const char *path = hs_trace_path(trace);
	struct hs_ring_writer *file = hs_ring_writer_open(path, is_bounded, err);
	if (!file)
		return NULL;
	struct hs_keeper *keeper = hs_new(struct hs_keeper);
	*keeper = (struct hs_keeper){ hs_strdup(path),
		                      hs_trace_process(trace)->trace_id,
		                      options,
		                      file,
		                      hs_clock_us(CLOCK_MONOTONIC),
		                      .allowed_bytes = file->keep_bytes };
	return keeper;
}

static void stop_playing(struct hs_keeper *keeper)
{
	hs_replay_close(keeper->replay);
	keeper->replay = NULL;
	hs_past_free(&keeper->past);
	hs_standing_notes_free(&keeper->notes);
}

void hs_keeper_close(struct hs_keeper *keeper, bool has_process_ended)
{
	if (has_process_ended && keeper->has_reserved)
		hs_ring_writer_trim(keeper->file);
	stop_playing(keeper);
	hs_ring_writer_close(keeper->file);
	free(keeper->path);
	free(keeper);
}

bool hs_keeper_has_heard_end(const struct hs_keeper *keeper)
{
	return hs_ring_writer_has_ended(keeper->file);
}

static void give_up(struct hs_keeper *keeper, const char *reason)
{
	hs_warn(&keeper->options.warner, "--keep no longer bounds '%s'\n%s", keeper->path, reason);
	keeper->has_given_up = true;
	stop_playing(keeper);
}

static uint64_t reserve_bytes(const struct hs_keeper *keeper)
{
	return keeper->file->size / RESERVE_DIVISOR;
}

/* Two checkpoints and two strides must fit, so that a drop always leaves one stride of events. */
static uint64_t stride_bytes(const struct hs_keeper *keeper)
{
	uint64_t room = keeper->file->size - reserve_bytes(keeper) - keeper->standing.buffer_bytes -
	                2 * keeper->checkpoint_bytes;
	return HS_MIN(HS_MAX(reserve_bytes(keeper), 4 * keeper->checkpoint_bytes), room / 2);
}

/* Beside two checkpoints, the buffers and the reserve, this leaves a fifth for events. */
static void set_size(struct hs_keeper *keeper)
{
	uint64_t least_bytes = 3 * keeper->checkpoint_bytes + 3 * keeper->standing.buffer_bytes / 2;
	keeper->file->size = HS_MAX(keeper->allowed_bytes, least_bytes);
	if (least_bytes > keeper->allowed_bytes && should_warn(keeper, WARNED_OF_HEAP))
		hs_warn(&keeper->options.warner,
		        "'%s' has outgrown %s\n"
		        "Its live heap and stacks take %s, and its threads' buffers %s.\n"
		        "Nothing is lost: the trace now takes %s, and grows with those.\n"
		        "To stay within a size, give a larger --keep, or --sample.",
		        keeper->path, HS_SIZE(keeper->allowed_bytes),
		        HS_SIZE(keeper->checkpoint_bytes), HS_SIZE(keeper->standing.buffer_bytes),
		        HS_SIZE(least_bytes));
}

static void reserve_disk(struct hs_keeper *keeper)
{
	keeper->has_reserved = true;
	keeper->allowed_bytes = hs_ring_writer_reserve(keeper->file, keeper->file->keep_bytes);
	if (keeper->allowed_bytes < keeper->file->keep_bytes)
		hs_warn(&keeper->options.warner,
		        "'%s' is kept within %s\nThat takes half of the room that its disk has "
		        "left.",
		        keeper->path, HS_SIZE(keeper->allowed_bytes));
}

/* A snapshot is what the user has asked for, so it stays until half the size has come after it. */
static bool may_drop_oldest(const struct hs_keeper *keeper)
{
	const struct hs_ring_writer *file = keeper->file;
	return file->starts.count > 1 &&
	       (!keeper->snapshot_serial ||
	        file->starts.items[1].label.log_position <= keeper->snapshot_start ||
	        (keeper->snapshot_end &&
	         keeper->standing.log_position - keeper->snapshot_end >= file->size / 2));
}

static void make_room(struct hs_keeper *keeper, uint64_t needed_bytes)
{
	struct hs_ring_writer *file = keeper->file;
	while (hs_ring_writer_used_bytes(file) + needed_bytes + reserve_bytes(keeper) >
	               file->size &&
	       may_drop_oldest(keeper)) {
		keeper->options.will_drop(keeper->options.context);
		hs_ring_writer_remove(file, 0);
	}
	hs_ring_writer_hand_over(file, reserve_bytes(keeper));
}

static bool add_checkpoint(struct hs_keeper *keeper)
{
	const struct hs_replay *replay = keeper->replay;
	struct hs_ring_writer *file = keeper->file;
	struct hs_byte_buffer heap = hs_replay_write_checkpoint(replay, &keeper->past);
	struct hs_byte_buffer blocks = hs_trace_make_checkpoint(hs_replay_trace(replay), &heap);
	hs_vector_free(&heap);
	keeper->checkpoint_bytes =
		hs_align_up(blocks.count, HS_RING_ALIGNMENT) + file->extent_bytes;
	set_size(keeper);
	make_room(keeper, keeper->checkpoint_bytes);
	if (file->starts.count == HS_RING_CHECKPOINTS)
		hs_ring_writer_remove(file, file->starts.count - 2);

	const struct hs_checkpoint_label label = { .log_position = keeper->standing.log_position,
		                                   .stamp = keeper->standing.stamp,
		                                   .event = replay->now.event,
		                                   .time_us = replay->now.time_us };
	bool is_added = hs_ring_writer_add(file, label, &blocks);
	if (!is_added && should_warn(keeper, WARNED_OF_WRITE))
		hs_warn(&keeper->options.warner,
		        "cannot add a checkpoint to '%s': %s\nNo event is dropped until one fits.",
		        keeper->path, strerror(errno));
	hs_vector_free(&blocks);
	return is_added;
}

static void hear_other_block(void *context, struct hs_replay *replay,
                             const struct hs_block_header *header, const void *payload)
{
	(void)replay, (void)payload;
	struct hs_keeper *keeper = context;
	if (header->kind < HS_BLOCK_REGIONS || header->kind > HS_BLOCK_CONTENTS)
		return;
	if (header->stream != keeper->snapshot_serial)
		keeper->snapshot_start = keeper->standing.log_position;
	keeper->snapshot_serial = header->stream;
	keeper->snapshot_end = 0;
}

static size_t count_threads_and_loads(const struct hs_replay *replay)
{
	return replay->threads.count + replay->modules.loads.count;
}

static void note_standing(struct hs_keeper *keeper)
{
	keeper->standing = hs_trace_standing(hs_replay_trace(keeper->replay));
	if (keeper->snapshot_serial && !keeper->snapshot_end)
		keeper->snapshot_end = keeper->standing.log_position;
	set_size(keeper);
}

static bool has_checkpoint(const struct hs_keeper *keeper)
{
	return keeper->file->starts.items[keeper->file->starts.count - 1].extent;
}

static void start_playing(struct hs_keeper *keeper)
{
	const struct hs_replay_options options = {
		.open = { .regular_only = true, .skip_below_stamp = UINT64_MAX, .in_steps = true },
		.notes = &keeper->notes,
	};
	struct hs_error err;
	keeper->replay = hs_replay_open(keeper->path, options, &err);
	if (!keeper->replay) {
		give_up(keeper, err.message);
		return;
	}
	if (keeper->replay->process->trace_id != keeper->trace_id) {
		give_up(keeper, "Another trace has taken its name.");
		return;
	}
	hs_replay_listen(keeper->replay, hs_past_listener(&keeper->past));
	hs_replay_listen(keeper->replay,
	                 (struct hs_listener){ keeper, .other_block = hear_other_block });
	hs_replay_run_to_event(keeper->replay, 0);
	note_standing(keeper);
	keeper->most_threads_and_loads =
		2 * count_threads_and_loads(keeper->replay) + MOST_NEW_THREADS_AND_LOADS;

	/* The parent's trace may drop the events before the fork sooner than this one drops any. */
	if (keeper->replay->inheritance == HS_INHERITS_KNOWN && !has_checkpoint(keeper) &&
	    add_checkpoint(keeper) && keeper->file->starts.count > 1)
		hs_ring_writer_remove(keeper->file, 0);
}

void hs_keeper_save_inheritance(struct hs_keeper *keeper)
{
	if (keeper->replay || keeper->has_given_up || keeper->most_threads_and_loads ||
	    !keeper->file->ring->log_bytes)
		return;
	start_playing(keeper);
	stop_playing(keeper);
}

static bool has_gone_a_stride(const struct hs_keeper *keeper)
{
	return keeper->standing.log_position >= keeper->stride_start + stride_bytes(keeper);
}

static bool is_checkpoint_due(const struct hs_keeper *keeper)
{
	const struct hs_replay *replay = keeper->replay;
	const struct hs_ring_writer *file = keeper->file;
	uint64_t blocks = replay->process->sample_bytes ? 0 : replay->totals.heap.live_blocks;
	bool has_many_events =
		replay->now.event - keeper->tried_event >=
		HS_MAX(EVENTS_PER_CHECKPOINT, EVENTS_PER_CHECKPOINTED_BLOCK * blocks);
	/* Checkpoints that took most of the time would keep a keeper that is behind from catching
	 * up. */
	bool is_behind =
		file->ring->log_bytes - keeper->standing.log_position > reserve_bytes(keeper);
	return (has_gone_a_stride(keeper) || has_many_events) &&
	       keeper->standing.log_position >
	               file->starts.items[file->starts.count - 1].label.log_position &&
	       (!is_behind || keeper->played_us >= 2 * keeper->checkpoint_us);
}

static void take_checkpoint(struct hs_keeper *keeper)
{
	struct hs_ring_writer *file = keeper->file;
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	const bool is_provisional = !has_gone_a_stride(keeper);
	const bool is_added = add_checkpoint(keeper);
	if (is_added && keeper->is_newest_provisional && file->starts.count > 2)
		hs_ring_writer_remove(file, file->starts.count - 2);
	if (is_added)
		keeper->is_newest_provisional = is_provisional;
	if (!is_provisional)
		keeper->stride_start = keeper->standing.log_position;
	keeper->tried_event = keeper->replay->now.event;
	keeper->checkpoint_us = hs_clock_us(CLOCK_MONOTONIC) - start_us;
	keeper->played_us = 0;

	if (is_added && count_threads_and_loads(keeper->replay) > keeper->most_threads_and_loads) {
		stop_playing(keeper);
		start_playing(keeper);
	}
}

static void step(struct hs_keeper *keeper)
{
	const uint64_t start_us = hs_clock_us(CLOCK_MONOTONIC);
	hs_replay_follow(keeper->replay);
	hs_replay_run(keeper->replay);
	keeper->played_us += hs_clock_us(CLOCK_MONOTONIC) - start_us;
	if (keeper->replay->ending.kind != HS_ENDING_RUNNING || keeper->replay->was_overtaken) {
		give_up(keeper, "It is damaged, so its events cannot be summed up.");
		return;
	}
	note_standing(keeper);
	if (is_checkpoint_due(keeper))
		take_checkpoint(keeper);
	make_room(keeper, 0);
}

static bool has_work(const struct hs_keeper *keeper)
{
	const uint64_t log_bytes = keeper->file->ring->log_bytes;
	if (keeper->has_given_up || keeper->replay)
		return keeper->replay && keeper->standing.log_position < log_bytes;
	return log_bytes >= keeper->file->keep_bytes / START_DIVISOR ||
	       (log_bytes >= LEAST_LOG_BYTES &&
	        hs_clock_us(CLOCK_MONOTONIC) - keeper->opened_us >= SHORT_LIFE_US);
}

bool hs_keeper_work(struct hs_keeper *keeper)
{
	const struct hs_ring_writer *file = keeper->file;
	if (!keeper->has_reserved &&
	    file->ring->log_bytes >= HS_MIN(file->keep_bytes / START_DIVISOR, HS_MIB))
		reserve_disk(keeper);
	if (!has_work(keeper))
		return false;
	if (!keeper->replay)
		start_playing(keeper);
	for (uint64_t until_us = hs_clock_us(CLOCK_MONOTONIC) + TURN_US;
	     has_work(keeper) && hs_clock_us(CLOCK_MONOTONIC) < until_us;)
		step(keeper);

	if (hs_ring_writer_used_bytes(file) > file->size + 2 * reserve_bytes(keeper) &&
	    should_warn(keeper, WARNED_OF_LAG))
		hs_warn(&keeper->options.warner,
		        "'%s' has passed %s for now\n"
		        "The program has taken a large snapshot, or records faster than its events "
		        "are "
		        "summed up.\nNothing is lost. To stay within a size, give a larger --keep, "
		        "or "
		        "--sample.",
		        keeper->path, HS_SIZE(file->size));
	return true;
}

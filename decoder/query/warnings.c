#include "decoder/query/warnings.h"

#include "decoder/base/units.h"
#include "decoder/graph/owners.h"

#define LIVE_THEN "\"Live\" means live at that moment."

void hs_warn_of_blind_spots(const struct hs_warner *warner, const struct hs_replay *replay)
{
	const struct hs_process_record *process = replay->process;

	if (process->blind_spots & HS_BLIND_OWN_MALLOC)
		hs_warn(warner,
		        "the heap of '%s' could not be seen\n"
		        "'%s' defines its own malloc, which takes precedence over the "
		        "tracer's.\n%s%s%s"
		        "Link the allocator as a shared library, or preload it after the tracer.",
		        process->executable.bytes, process->allocator.bytes,
		        process->unpatched.size ? "Not patched: " : "", process->unpatched.bytes,
		        process->unpatched.size ? ".\n" : "");
	else if (process->blind_spots & HS_BLIND_SOME_ENTRIES)
		hs_warn(warner,
		        "the trace of '%s' is partial\nNot patched: %s.\n"
		        "To see all of it, keep the allocator's symbols, or link it as a shared "
		        "library.",
		        process->executable.bytes, process->unpatched.bytes);
	if (process->blind_spots & HS_BLIND_OWN_NEW)
		hs_warn(warner,
		        "'%s' has its own operator new\n"
		        "Its blocks are counted only where it takes them from malloc.",
		        process->executable.bytes);
	if (process->blind_spots & HS_BLIND_NO_UNWINDER)
		hs_warn(warner,
		        "the stacks in '%s' have one frame each\n"
		        "The tracer that recorded it could not load its unwinder. Record again "
		        "with this version.",
		        replay->path);
}

static void warn_of_stop(const struct hs_warner *warner, const struct hs_replay *replay)
{
	const struct hs_end_record *end = &replay->ending.record;
	hs_warn(warner,
	        "'%s' ends early: the tracer stopped after %s\n"
	        "%.*s%s%s\n"
	        "The program ran on unrecorded. " LIVE_THEN,
	        replay->path, HS_DURATION(replay->now.time_us), (int)end->detail.size,
	        end->detail.size ? end->detail.bytes : "", end->code ? ": " : "",
	        end->code ? strerror((int)end->code) : "");
}

void hs_warn_of_ending(const struct hs_warner *warner, const struct hs_replay *replay)
{
	const struct hs_ending *ending = &replay->ending;
	const struct hs_short_text events = hs_counted_text(replay->now.event, "event");

	/* This is known only once all has been read. */
	if (hs_replay_is_bypassed(replay) &&
	    !(replay->process->blind_spots & HS_BLIND_SOME_ENTRIES))
		hs_warn(warner,
		        "the trace of '%s' is partial\n"
		        "Some calls reach its allocator without passing an entry, as after "
		        "inlining or "
		        "link-time optimisation.\n"
		        "Build the allocator apart and without -flto, or link it as a shared "
		        "library.",
		        replay->process->executable.bytes);

	switch (ending->kind) {
	case HS_ENDING_RECORDED:
		if (ending->record.reason == HS_END_STOPPED)
			warn_of_stop(warner, replay);
		break;
	case HS_ENDING_LACKING:
		hs_warn(warner,
		        "'%s' has no end record\n"
		        "The program was killed or crashed, or this is a copy made while it ran.\n"
		        "All that was recorded was read: %s. " LIVE_THEN,
		        replay->path, events.text);
		break;
	case HS_ENDING_RUNNING:
		hs_warn(warner,
		        "'%s' is still being written\n"
		        "Process %u is running, and has recorded %s so far. " LIVE_THEN,
		        replay->path, replay->process->pid, events.text);
		break;
	case HS_ENDING_CUT_SHORT:
	case HS_ENDING_DAMAGED:
		hs_warn(warner,
		        "'%s' is %s at byte %s: %s\n"
		        "Only what precedes that was read: %s. " LIVE_THEN "\n"
		        "If this is a copy, fetch it again.",
		        replay->path, ending->kind == HS_ENDING_DAMAGED ? "damaged" : "cut short",
		        HS_COUNT(ending->offset), ending->problem, events.text);
		break;
	}
}

void hs_warn_of_snapshot(const struct hs_warner *warner, const struct hs_graph *graph,
                         const char *path)
{
	const struct hs_snapshot_note *note = &graph->snapshot.note;

	if (note->running_threads)
		hs_warn(warner,
		        "the snapshot in '%s' is partial: %s did not stop\n"
		        "A block that such a thread was using may be shown as lost.",
		        path, HS_COUNTED(note->running_threads, "thread"));
	if (hs_snapshot_blind_spot(&graph->snapshot))
		hs_warn(warner, "leaks in '%s' may be missed\n%s", path,
		        hs_snapshot_blind_spot(&graph->snapshot));
	if (!graph->process->records_mappings && !hs_uses_glibc_malloc(graph->process))
		hs_warn(warner,
		        "leaks in '%s' may be missed\n"
		        "The allocator's memory cannot be told from the program's. Record "
		        "without --no-mmap.",
		        path);
}

void hs_warn_of_saved_report(const struct hs_warner *warner, const struct hs_saved_report *report)
{
	const char *path = report->profile.path;
	if (!json_is_true(json_object_get(report->members, "complete")) || report->is_partial)
		hs_warn(warner, "'%s' reports only a part of a run", path);
	if (report->lacks_sites)
		hs_warn(warner,
		        "'%s' lists only some of its stacks\n"
		        "The totals are right, but the other stacks will seem to be new.\n"
		        "Save it again without --top.",
		        path);
}

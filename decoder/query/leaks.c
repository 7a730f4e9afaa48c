#include "decoder/query/leaks.h"

#include "decoder/query/members.h"

struct judge {
	struct hs_input *whole;
	struct hs_leak_finder *finder;
	hs_snapshot_visitor *visit;
	void *context;
};

static bool add_snapshot(const struct judge *judge, struct hs_input *input, struct hs_error *err)
{
	if (!hs_input_graph(input, err))
		return false;
	hs_leak_finder_add(judge->finder, input->graph, &input->filter);
	if (judge->visit)
		judge->visit(judge->context, input);
	return hs_input_is_sound(input, err);
}

static bool add_member(const struct judge *judge, const char *path, struct hs_error *err)
{
	struct hs_input *whole = judge->whole;
	hs_auto_input struct hs_input *input = hs_input_open_as(
		whole->query, path, (hs_path_list){ 0 }, HS_INPUT_GRAPH, whole, err);
	if (input && hs_input_needs_no_snapshot(input))
		return true;
	const uint64_t before = hs_leak_finder_lost_bytes(judge->finder);
	if (!input || !add_snapshot(judge, input, err))
		return false;

	hs_input_note_member(whole, input);
	hs_vector_push(&whole->judged,
	               { input->path,
	                 hs_stacks_string(whole->stacks, input->process->executable.bytes),
	                 input->process->pid, hs_leak_finder_lost_bytes(judge->finder) - before });
	return true;
}

static int compare_losses(const void *left, const void *right)
{
	const struct hs_judged_process *a = left, *b = right;
	int order = hs_compare_u64(b->lost_bytes, a->lost_bytes);
	return order ? order : strcmp(a->path, b->path);
}

static bool add_members(const struct judge *judge, struct hs_error *err)
{
	struct hs_input *whole = judge->whole;
	struct hs_query *query = whole->query;
	query->has_many_traces = query->rules.counts_inherited_once = true;
	hs_hash_map_free(&query->rules.lost_blocks);

	hs_vector_for_each(path, &whole->paths) {
		if (!add_member(judge, *path, err))
			hs_input_leave_out(whole, err);
	}
	hs_vector_sort(&whole->judged, compare_losses);
	return whole->judged.count ||
	       hs_fail(err, "none of these traces has a snapshot that can be used\n"
	                    "Record them with: heapscribe run --snapshot exit -- PROGRAM");
}

bool hs_input_leaks(struct hs_input *input, struct hs_leaks *leaks, hs_snapshot_visitor *visit,
                    void *context, struct hs_error *err)
{
	const struct judge judge = { input, hs_leak_finder_new(&input->query->rules), visit,
		                     context };
	const bool is_found =
		input->paths.count ? add_members(&judge, err) : add_snapshot(&judge, input, err);
	*leaks = hs_leak_finder_finish(judge.finder);
	return is_found;
}

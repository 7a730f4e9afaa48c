/* decoder/output/graph/graph.h: the answers about a snapshot, for people and as members of JSON. */
#pragma once

#include "decoder/graph/chains.h"
#include "decoder/graph/leaks.h"
#include "decoder/graph/retainers.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"

struct hs_graph_view {
	struct hs_graph *graph; /* Leaks need none. */
	const struct hs_stack_style *style;
	size_t top;
};

/* The totals, and then the sites of each kind. */
void hs_print_leaks(const struct hs_printer *out, const struct hs_graph_view *view,
                    const struct hs_leaks *leaks, bool shows_reachable);
/* The sites of what is lost, each kind under a heading. */
void hs_print_lost(const struct hs_printer *out, const struct hs_graph_view *view,
                   const struct hs_leaks *leaks);
/* As entries of valgrind's. Those whose hash is in `written` are left out, and the others added. */
void hs_write_suppressions(FILE *file, struct hs_stacks *stacks, const struct hs_leaks *leaks,
                           bool with_reachable, struct hs_hash_map *written);
/* "unjoined_threads" and "lost_mappings". */
void hs_json_leaked_ranges(struct hs_json *json, const struct hs_graph_view *view,
                           const struct hs_leaks *leaks);
/* Those, "totals", "sites", and what was left out. */
void hs_json_leaks_members(struct hs_json *json, const struct hs_graph_view *view,
                           const struct hs_leaks *leaks);
/* "sites", of the kinds up to `mildest`. */
void hs_json_leak_sites(struct hs_json *json, const struct hs_graph_view *view,
                        const struct hs_leaks *leaks, enum hs_reach mildest);

/* Groups below `least_share` of all that is reached are left out of the text. */
void hs_print_retainers(const struct hs_printer *out, const struct hs_graph_view *view,
                        const struct hs_retainers *retainers, double least_share);
/* "reached", "lost", "roots" and "shared". */
void hs_json_retainers_members(struct hs_json *json, const struct hs_graph_view *view,
                               const struct hs_retainers *retainers);

/* The chain to the nearest block of each. In JSON, "chains". */
void hs_print_chains(const struct hs_printer *out, const struct hs_graph_view *view,
                     const hs_suspects_list *list);
void hs_json_chains(struct hs_json *json, const struct hs_graph_view *view,
                    const hs_suspects_list *list);

/* What `inspect` shows of the whole, and of one node. Up to `most_bytes` of a block are shown. */
void hs_print_graph_summary(const struct hs_printer *out, const struct hs_graph_view *view);
void hs_json_graph_summary_members(struct hs_json *json, const struct hs_graph_view *view);
void hs_print_node(const struct hs_printer *out, const struct hs_graph_view *view, uint32_t node,
                   uint64_t most_bytes);
void hs_json_node(struct hs_json *json, const struct hs_graph_view *view, uint32_t node,
                  uint64_t most_bytes);

/* The parts that those share. */

/* "1.50 MiB in 12 blocks" */
struct hs_short_text hs_weight_text(struct hs_weight weight);
/* A root's name and place; a block's address, size and allocating frame. It ends the line. */
void hs_print_node_line(const struct hs_printer *out, const struct hs_graph_view *view,
                        uint32_t node, size_t used);
/* Where in its node a pointer lies: "+16", "0x7ffc1000" or "rbx". */
struct hs_short_text hs_pointer_place_text(struct hs_graph *graph, uint32_t node, uint32_t pointer);

void hs_json_weight(struct hs_json *json, const char *key, struct hs_weight weight);
/* "name", "kind", "file", "line" and "module". */
void hs_json_root_members(struct hs_json *json, struct hs_graph *graph, uint32_t node);
/* "root", or else "address", "size" and "location". Those that do not apply are null. */
void hs_json_node_members(struct hs_json *json, struct hs_graph *graph, uint32_t node);
/* "at" and "displacement". */
void hs_json_pointer_members(struct hs_json *json, struct hs_graph *graph, uint32_t node,
                             uint32_t pointer);

/* decoder/output/events.h: one event on one line, as text or as a JSON document. */
#pragma once

#include "decoder/analysis/event_log.h"
#include "decoder/output/json/json.h"
#include "decoder/output/text/stack.h"
#include "decoder/query/input.h"

/* Set the first four members, and leave the rest zero. */
struct hs_event_writer {
	const struct hs_printer *out;
	const struct hs_input *input;
	bool as_json;
	bool with_stacks; /* Otherwise JSON has none, and text only the allocating frame. */

	struct hs_rendered_stack *rendered;
	char *caveats;
	size_t size; /* Of what was rendered last. */
};

/* For `struct hs_event_log`. Returns false once the output has failed. */
bool hs_event_write(void *writer, const struct hs_logged_event *event, bool is_last);

void hs_event_writer_free(struct hs_event_writer *writer);

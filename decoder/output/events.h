/* decoder/output/events.h: one event on one line, as text or as a JSON document. */
#pragma once

#include "decoder/analysis/event_log.h"
#include "decoder/output/json.h"
#include "decoder/output/stack_text.h"

/* Set the first four members, and leave the rest zero. */
struct hs_event_writer {
	const struct hs_printer *out;
	const struct hs_stack_style *style;
	bool as_json;
	bool with_stacks; /* Otherwise JSON has none, and text only the allocating frame. */

	struct hs_rendered_stack *rendered;
};

/* For `struct hs_event_log`. Returns false once the output has failed. */
bool hs_event_write(void *writer, const struct hs_logged_event *event);

void hs_event_writer_free(struct hs_event_writer *writer);

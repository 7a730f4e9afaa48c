#include "decoder/output/address.h"

#include <ctype.h>
#include <errno.h>

#include "decoder/cli/command.h"

enum {
	DEFAULT_BLOCKS = 5
};

/* Always in hex, as debuggers, the kernel's log and %p have it, with or without 0x. */
static bool parse_address(const char *text, uint64_t *address, struct hs_error *err)
{
	const char *digits = text + strspn(text, " \t");
	char *end;
	errno = 0;
	*address = strtoull(digits, &end, 16);
	if (isxdigit((unsigned char)*digits) && !errno && !end[strspn(end, " \t\r\n")])
		return true;
	return hs_fail_usage(err,
	                     "'%s' is not an address\n"
	                     "Give the trace first, and then up to 16 hex digits, such as "
	                     "0x55d0c2a4f2a0.",
	                     text);
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	hs_auto_address_search struct hs_address_search search = {
		.most = hs_top_limit(call->options, DEFAULT_BLOCKS),
		.folds = !call->options->json,
	};
	if (!parse_address(call->operands.items[1], &search.address, err))
		return false;
	hs_auto_input struct hs_input *input = hs_open_operand(call, HS_INPUT_NEEDS_ADDRESSES, err);
	if (!input)
		return false;

	hs_input_listen(input, hs_address_search_listener(&search));
	hs_input_play(input);
	hs_address_search_finish(&search, input->replay);

	if (hs_begin_answer(call, input))
		hs_json_address_members(&call->json, input, &search);
	else
		hs_print_address(&call->out, input, &search);
	hs_end_answer(call);
	return true;
}

const struct hs_command hs_command_address = {
	.name = "address",
	.summary = "show who allocated and who freed an address",
	.description =
		"Lists the blocks that have covered an address, newest first, with the calls that "
		"allocated and freed each. ADDRESS is in hex, and may point into the middle of a "
		"block. For one just outside, it names the neighbour and the distance. Record with "
		"--free-depth to see the callers of each free.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe address crash.hst 0x55d0c2a4f2a0",
	                  "See who freed the pointer that a debugger shows." },
			{ "heapscribe address --at mark:request crash.hst 0x55d0c2a4f2a0",
	                  "See what was there at an earlier moment." },
			{ 0 },
		},
	.operands = "TRACE ADDRESS",
	.least_operands = 2,
	.most_operands = 2,
	.takes = HS_TAKES_USUAL | HS_TAKES_TOP | HS_TAKES_AT | HS_TAKES_STACKS,
	.run = run,
};

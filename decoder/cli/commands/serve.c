#include "decoder/base/clock.h"
#include "decoder/cli/command.h"
#include "decoder/cli/diagnostics.h"
#include "decoder/cli/serve/http.h"
#include "decoder/cli/target.h"
#include "decoder/output/export/pprof.h"
#include "decoder/output/metrics.h"

#define DEFAULT_ADDRESS "127.0.0.1:6061"

enum {
	DEFAULT_FUNCTIONS = 20,
	MOST_FUNCTIONS = 1000,
	LOOK_INTERVAL_US = 250000,
	/* How long a request waits for the events that came before it to be read. */
	CATCH_UP_US = 1000000,
};

static const char *listen_address = DEFAULT_ADDRESS;

static const struct hs_option options[] = {
	{ "listen", 0, "ADDRESS", "[HOST:]PORT to listen on (default: " DEFAULT_ADDRESS ")",
	  HS_OPTION_TEXT(&listen_address) },
	{ 0 },
};

struct service {
	struct hs_followed followed;
	size_t most_functions;
	bool is_behind; /* A request has waited in vain, so the next ones do not wait. */
};

static void catch_up(struct service *service)
{
	if (service->is_behind)
		return;
	uint64_t deadline_us = hs_clock_us(CLOCK_MONOTONIC) + CATCH_UP_US;
	/* The first round ends a reading that had begun before the request. */
	for (int round = 0; round < 2; round++) {
		hs_followed_look(&service->followed);
		while (!service->is_behind && hs_followed_play(&service->followed))
			service->is_behind = hs_clock_us(CLOCK_MONOTONIC) > deadline_us;
	}
}

/* An empty answer would pass for an empty heap. */
static bool is_still_reading(const struct hs_followed *followed)
{
	hs_vector_for_each(trace, &followed->traces) {
		if ((*trace)->has_caught_up)
			return false;
	}
	return followed->traces.count > 0;
}

static enum hs_http_status refuse(struct hs_http_exchange *exchange, enum hs_http_status status,
                                  const char *reason)
{
	fprintf(exchange->body, "%s\n", reason);
	return status;
}

static bool asks_for(const struct hs_http_exchange *exchange, const char *parameter)
{
	const char *value = hs_http_parameter(exchange, parameter);
	return value && strcmp(value, "0") != 0;
}

static enum hs_http_status answer(void *context, struct hs_http_exchange *exchange)
{
	struct service *service = context;
	bool wants_metrics = strcmp(exchange->path, "/metrics") == 0;
	/* Go has the same profile under both names. */
	bool wants_profile = strcmp(exchange->path, "/debug/pprof/heap") == 0 ||
	                     strcmp(exchange->path, "/debug/pprof/allocs") == 0;
	if (!wants_metrics && !wants_profile)
		return refuse(exchange,
		              strcmp(exchange->path, "/") == 0 ? HS_HTTP_OK : HS_HTTP_NOT_FOUND,
		              "heapscribe serves /metrics and /debug/pprof/heap.");
	if (wants_profile && (asks_for(exchange, "seconds") || asks_for(exchange, "debug")))
		return refuse(exchange, HS_HTTP_BAD_REQUEST,
		              "'seconds' and 'debug' are not supported. For a difference, fetch "
		              "two profiles and give one to pprof as -base.");

	catch_up(service);
	if (is_still_reading(&service->followed))
		return refuse(exchange, HS_HTTP_UNAVAILABLE, "The trace is still being read.");
	if (wants_metrics) {
		exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
		hs_write_metrics(exchange->body, &service->followed, service->most_functions);
	} else {
		exchange->content_type = "application/octet-stream";
		hs_write_current_pprof(exchange->body, &service->followed);
	}
	return HS_HTTP_OK;
}

static volatile sig_atomic_t is_asked_to_end;

static void ask_to_end(int number)
{
	(void)number;
	is_asked_to_end = true;
}

/* The signals are blocked but while it waits, so that none can come just before a wait. */
static sigset_t catch_ending_signals(void)
{
	sigset_t ending, before;
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, &before);
	signal(SIGINT, ask_to_end);
	signal(SIGTERM, ask_to_end);
	signal(SIGPIPE, SIG_IGN);
	return before;
}

static void serve(struct service *service, struct hs_http *server, const sigset_t *mask)
{
	for (uint64_t next_look_us = 0; !is_asked_to_end;) {
		if (hs_clock_us(CLOCK_MONOTONIC) >= next_look_us) {
			hs_followed_look(&service->followed);
			next_look_us = hs_clock_us(CLOCK_MONOTONIC) + LOOK_INTERVAL_US;
		}
		bool is_more_due = hs_followed_play(&service->followed);
		service->is_behind &= is_more_due;
		uint64_t now_us = HS_MIN(hs_clock_us(CLOCK_MONOTONIC), next_look_us);
		hs_http_serve(server, is_more_due ? 0 : next_look_us - now_us, mask);
	}
}

static bool open_and_serve(struct service *service, struct hs_error *err)
{
	struct hs_listening listening;
	if (!hs_followed_open(&service->followed, err) ||
	    !hs_listen(listen_address, &listening, err))
		return false;
	struct hs_http *server = hs_http_start(&listening, answer, service, err);
	if (!server)
		return false;

	const sigset_t mask = catch_ending_signals();
	hs_print_note("serving %s/metrics and %s/debug/pprof/heap", listening.url, listening.url);
	if (!listening.is_loopback)
		hs_print_warning("whoever can reach that address can read the program's stacks\n"
		                 "There is no authentication. Limit access with a firewall.");
	if (!service->followed.traces.count)
		hs_print_note("no process is writing a trace in '%s' yet", service->followed.path);
	serve(service, server, &mask);
	hs_http_stop(server);
	return true;
}

static bool run(struct hs_invocation *call, struct hs_error *err)
{
	if (call->options->threads.count || call->options->processes.count)
		return hs_fail_usage(
			err,
			"'serve' cannot choose threads or processes, since that takes two passes");
	size_t most_functions = hs_top_limit(call->options, DEFAULT_FUNCTIONS);
	if (most_functions > MOST_FUNCTIONS)
		return hs_fail_usage(err,
		                     "--top must be from 1 to %d\n"
		                     "Each function is a time series. The profile has them all.",
		                     MOST_FUNCTIONS);

	hs_auto_free char *path = hs_target_path(call->operands.items[0], err);
	struct service service = { { &call->query, .path = path },
		                   .most_functions = most_functions };
	bool done = path && open_and_serve(&service, err);
	hs_followed_free(&service.followed);
	return done;
}

const struct hs_command hs_command_serve = {
	.name = "serve",
	.summary = "offer a running heap to Prometheus and pprof over HTTP",
	.description =
		"Follows a trace, or the running traces of a folder, and offers /metrics for "
		"Prometheus and /debug/pprof/heap as a Go program does. --top is the number of "
		"functions in /metrics. Whoever can connect can read the names of functions, "
		"source files and modules. It runs until it is interrupted.",
	.examples =
		(const struct hs_example[]){
			{ "heapscribe serve 4242", "Serve one process on loopback." },
			{ "heapscribe serve --listen 10.0.0.5:6061 traces/",
	                  "Serve all of a run's processes to another host." },
			{ 0 },
		},
	.operands = "PID|TRACE",
	.least_operands = 1,
	.most_operands = 1,
	.takes = HS_TAKES_SYMBOLS | HS_TAKES_TOP | HS_TAKES_FILTERS | HS_TAKES_WRAPPERS,
	.options = options,
	.run = run,
};

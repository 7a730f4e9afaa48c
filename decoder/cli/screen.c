#include "decoder/cli/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "decoder/base/clock.h"
#include "decoder/base/memory.h"

enum {
	DEFAULT_ROWS = 24,
	LONGEST_POLL_MS = 1000,
};

/* The alternate screen, no cursor and no wrapping; and the way back. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[0m\033[?7h\033[?25h\033[?1049l"

static const int watched_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };

static volatile sig_atomic_t is_taken;
static volatile sig_atomic_t needs_redrawing;
static volatile sig_atomic_t reads_keys;
static struct termios usual_modes;

bool hs_screen_is_usable(void)
{
	const char *type = getenv("TERM");
	return isatty(STDOUT_FILENO) && type && *type && strcmp(type, "dumb") != 0;
}

size_t hs_screen_rows(void)
{
	struct winsize window;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row ? window.ws_row
	                                                                       : DEFAULT_ROWS;
}

/* Safe in a signal handler. */
static void send_text(const char *text, size_t size)
{
	while (size > 0) {
		ssize_t written = write(STDOUT_FILENO, text, size);
		if (written <= 0)
			return;
		text += written;
		size -= (size_t)written;
	}
}

void hs_screen_give_back(void)
{
	if (!is_taken)
		return;
	if (reads_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &usual_modes);
	send_text(GIVE_BACK, sizeof(GIVE_BACK) - 1);
	is_taken = reads_keys = false;
}

static void on_signal(int number)
{
	int interrupted_errno = errno;
	needs_redrawing = true;
	if (number != SIGWINCH) {
		hs_screen_give_back();
		struct sigaction ours;
		sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
		raise(number);
		sigaction(number, &ours, NULL);
	}
	errno = interrupted_errno;
}

static void watch_signals(void)
{
	static bool is_watching;
	if (is_watching)
		return;
	is_watching = true;

	atexit(hs_screen_give_back);
	const struct sigaction ours = { .sa_handler = on_signal,
		                        .sa_flags = SA_NODEFER | SA_RESTART };
	for (size_t i = 0; i < HS_COUNT_OF(watched_signals); i++) {
		struct sigaction inherited;
		sigaction(watched_signals[i], NULL, &inherited);
		if (inherited.sa_handler != SIG_IGN)
			sigaction(watched_signals[i], &ours, NULL);
	}
}

static void take(void)
{
	watch_signals();
	is_taken = true;
	/* In the background, the keys are the shell's. */
	if (tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &usual_modes) == 0) {
		struct termios modes = usual_modes;
		modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
		reads_keys = true;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	send_text(TAKE, sizeof(TAKE) - 1);
}

void hs_screen_show(const char *text)
{
	hs_auto_free char *picture = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&picture, &size);
	if (!stream)
		hs_out_of_memory();
	/* Erasing comes first: after a full line, it would take the last character with it. */
	for (size_t row = 1, rows = hs_screen_rows(); row <= rows; row++) {
		size_t length = strcspn(text, "\n");
		fprintf(stream, "\033[%zuH\033[K%.*s", row, (int)length, text);
		text += length + (text[length] != '\0');
	}
	hs_memory_stream_close(stream);

	/* A suspension in the middle would leave the rest to be drawn over the shell's screen. */
	sigset_t suspension, usual;
	sigemptyset(&suspension);
	sigaddset(&suspension, SIGTSTP);
	sigprocmask(SIG_BLOCK, &suspension, &usual);
	if (!is_taken)
		take();
	send_text(picture, size);
	sigprocmask(SIG_SETMASK, &usual, NULL);
}

enum hs_screen_news hs_screen_wait(uint64_t until_us)
{
	for (;;) {
		uint64_t left_us = until_us - HS_MIN(until_us, hs_clock_us(CLOCK_MONOTONIC));
		struct pollfd keys = { .fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN };
		int wait_ms =
			needs_redrawing ? 0 : (int)HS_MIN((left_us + 999) / 1000, LONGEST_POLL_MS);
		char key = 0;
		if (poll(&keys, 1, wait_ms) > 0 &&
		    (keys.revents != POLLIN ||
		     (read(STDIN_FILENO, &key, 1) == 1 && (key == 'q' || key == 'Q'))))
			return HS_SCREEN_QUIT;
		if (needs_redrawing) {
			needs_redrawing = false;
			return HS_SCREEN_NEEDS_REDRAWING;
		}
		if (!left_us)
			return HS_SCREEN_TIME_IS_UP;
	}
}

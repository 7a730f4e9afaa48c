/*
 * decoder/cli/screen.h: the terminal on standard output, taken over for pictures that replace each
 * other. It is given back on exit, on a signal that ends the decoder, and while that is suspended.
 */
#pragma once

#include "common/base.h"

/* Is standard output a terminal that can be redrawn? */
bool hs_screen_is_usable(void);

size_t hs_screen_rows(void);

/* Shows the lines that fit. The first call takes the screen. */
void hs_screen_show(const char *text);

enum hs_screen_news {
	HS_SCREEN_TIME_IS_UP,
	HS_SCREEN_NEEDS_REDRAWING,
	HS_SCREEN_QUIT,
};

/* Waits until that time of the monotonic clock. Without a screen, it only sleeps. */
enum hs_screen_news hs_screen_wait(uint64_t until_us);

/* Does nothing if the screen has not been taken. */
void hs_screen_give_back(void);

/*
 * preload/process/early.h: what must be done before any code of the program has run.
 *
 * The loader calls the resolver of an indirect function while it relocates this library: before the
 * executable's references are bound, and before a sanitizer starts.
 */
#pragma once

/* It does nothing. Calling it is what makes the loader call its resolver. */
void hs_early_work(void);

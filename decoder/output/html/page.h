/*
 * decoder/output/html/page.h: a page's data, gathered as named sections of JSON.
 *
 * decoder/output/web/types.d.ts gives each section's shape. They are no interface: a page always
 * carries the code that reads it.
 */
#pragma once

#include "decoder/output/html/stack_table.h"

/* It must not move once it is open. */
struct hs_page {
	struct hs_json json;
	struct hs_stack_table stacks;

	char *text;
	size_t size;
};

void hs_page_open(struct hs_page *page);

/* Starts a section, to which the caller writes one value. */
struct hs_json *hs_page_section(struct hs_page *page, const char *name);

/* Adds the stacks, and writes the whole file. */
void hs_page_write(struct hs_page *page, FILE *file);

void hs_page_free(struct hs_page *page);

#define hs_auto_page __attribute__((cleanup(hs_page_free)))

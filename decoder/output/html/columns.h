/*
 * decoder/output/html/columns.h: tables as one JSON array for each column, which compresses best.
 */
#pragma once

#include "decoder/base/vector.h"
#include "decoder/output/json/json.h"

/* An array of `value`, an expression in which `row` points to each item of `vector` in turn. */
#define HS_JSON_COLUMN(json, key, row, vector, value)              \
	do {                                                       \
		hs_json_begin_array(json, key);                    \
		hs_vector_for_each(row, vector)                    \
			hs_json_int(json, NULL, (int64_t)(value)); \
		hs_json_end_array(json);                           \
	} while (0)

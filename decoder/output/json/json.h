/*
 * decoder/output/json/json.h: JSON written as it is produced, one document to a line.
 *
 * This is no library's writer because those build a tree first: on lines like those of `events`,
 * jansson took seven times as long, and it refuses names that are not UTF-8.
 *
 * `key` names the member inside an object, and is NULL elsewhere. Write errors stay in the FILE.
 */
#pragma once

#include <stdio.h>

#include "common/base.h"

/* Set `file`, and leave the rest zero. */
struct hs_json {
	FILE *file;
	bool needs_comma;
};

/* An object that starts with "schema", and ends its line. */
void hs_json_begin_document(struct hs_json *json);
void hs_json_end_document(struct hs_json *json);

void hs_json_begin_object(struct hs_json *json, const char *key);
void hs_json_end_object(struct hs_json *json);
void hs_json_begin_array(struct hs_json *json, const char *key);
void hs_json_end_array(struct hs_json *json);

/*
 * NULL gives null. Bytes that are not UTF-8 become U+FFFD. Control codes are escaped, and so is a
 * '<' before '/' or '!', which makes the result safe in a terminal and in a <script> element.
 */
void hs_json_string(struct hs_json *json, const char *key, const char *text);
void hs_json_uint(struct hs_json *json, const char *key, uint64_t value);
void hs_json_int(struct hs_json *json, const char *key, int64_t value);
/* null unless `known`. */
void hs_json_uint_or_null(struct hs_json *json, const char *key, uint64_t value, bool known);
/* null unless finite. */
void hs_json_double(struct hs_json *json, const char *key, double value);
/* A string such as "0x7f3a10". */
void hs_json_address(struct hs_json *json, const char *key, uint64_t address);
void hs_json_bool(struct hs_json *json, const char *key, bool value);
void hs_json_null(struct hs_json *json, const char *key);
/* A value that is JSON already. */
void hs_json_raw(struct hs_json *json, const char *key, const char *value);

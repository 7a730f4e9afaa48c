#include "decoder/output/json/json.h"

#include <inttypes.h>
#include <math.h>

#include "decoder/output/utf8.h"

enum {
	SCHEMA = 1
};

static bool is_plain(const char *text)
{
	if (*text == '<')
		return text[1] != '/' && text[1] != '!';
	return *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\';
}

/* Returns the number of bytes that it took. */
static size_t put_special(FILE *file, const char *text)
{
	uint32_t code;
	size_t length = hs_utf8_decode(text, &code);

	if (!length)
		fputs("\\ufffd", file);
	else if (code == '"' || code == '\\')
		fprintf(file, "\\%c", *text);
	else if (code == '<' || hs_is_control(code))
		fprintf(file, "\\u%04" PRIx32, code);
	else
		fwrite(text, 1, length, file);
	return HS_MAX(length, 1);
}

static void put_string(FILE *file, const char *text)
{
	putc_unlocked('"', file);
	while (*text) {
		if (hs_likely(is_plain(text)))
			putc_unlocked(*text++, file);
		else
			text += put_special(file, text);
	}
	putc_unlocked('"', file);
}

HS_INLINE void put_digits(FILE *file, uint64_t value, unsigned base)
{
	char digits[20];
	size_t count = 0;
	do {
		digits[count++] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	while (count)
		putc_unlocked(digits[--count], file);
}

static void begin_value(struct hs_json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->file);
	json->needs_comma = true;
	if (key) {
		put_string(json->file, key);
		putc_unlocked(':', json->file);
	}
}

static void begin_container(struct hs_json *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->file);
	json->needs_comma = false;
}

static void end_container(struct hs_json *json, char bracket)
{
	putc_unlocked(bracket, json->file);
	json->needs_comma = true;
}

void hs_json_begin_document(struct hs_json *json)
{
	hs_json_begin_object(json, NULL);
	hs_json_uint(json, "schema", SCHEMA);
}

void hs_json_end_document(struct hs_json *json)
{
	hs_json_end_object(json);
	putc_unlocked('\n', json->file);
	json->needs_comma = false;
}

void hs_json_begin_object(struct hs_json *json, const char *key)
{
	begin_container(json, key, '{');
}

void hs_json_end_object(struct hs_json *json)
{
	end_container(json, '}');
}

void hs_json_begin_array(struct hs_json *json, const char *key)
{
	begin_container(json, key, '[');
}

void hs_json_end_array(struct hs_json *json)
{
	end_container(json, ']');
}

void hs_json_string(struct hs_json *json, const char *key, const char *text)
{
	if (!text) {
		hs_json_null(json, key);
		return;
	}
	begin_value(json, key);
	put_string(json->file, text);
}

void hs_json_uint(struct hs_json *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	put_digits(json->file, value, 10);
}

void hs_json_int(struct hs_json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		putc_unlocked('-', json->file);
	put_digits(json->file, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void hs_json_uint_or_null(struct hs_json *json, const char *key, uint64_t value, bool known)
{
	if (known)
		hs_json_uint(json, key, value);
	else
		hs_json_null(json, key);
}

void hs_json_double(struct hs_json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		hs_json_null(json, key);
		return;
	}
	begin_value(json, key);
	fprintf(json->file, "%.15g", value);
}

void hs_json_address(struct hs_json *json, const char *key, uint64_t address)
{
	hs_json_raw(json, key, "\"0x");
	put_digits(json->file, address, 16);
	putc_unlocked('"', json->file);
}

void hs_json_bool(struct hs_json *json, const char *key, bool value)
{
	hs_json_raw(json, key, value ? "true" : "false");
}

void hs_json_null(struct hs_json *json, const char *key)
{
	hs_json_raw(json, key, "null");
}

void hs_json_raw(struct hs_json *json, const char *key, const char *value)
{
	begin_value(json, key);
	fputs_unlocked(value, json->file);
}

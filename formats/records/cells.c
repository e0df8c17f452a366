#include "formats/records/cells.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_integer_type(const char *name) {
  return kerf_ends_with(name, "INT") || kerf_ends_with(name, "INTEGER");
}

bool kerf_type_is_number(const char *name) {
  return is_integer_type(name) || kerf_starts_with(name, "DECIMAL") ||
         kerf_is_listed(name, KERF_NAMES("FLOAT", "DOUBLE"));
}

void kerf_widen_id_type(kerf_id_type *type, const char *other) {
  const char *own = type->name;
  if (!*other || strcmp(own, other) == 0) return;
  if (*own && is_integer_type(own) && is_integer_type(other))
    other = strcmp(own, "UBIGINT") == 0 || strcmp(other, "UBIGINT") == 0 ? "UBIGINT" : "BIGINT";
  else if (*own || strlen(other) >= sizeof type->name)
    other = "VARCHAR";
  (void)snprintf(type->name, sizeof type->name, "%s", other);
}

// NULL unless it is an integer of 64 bits, as JSON would spell it.
static const char *integer_type(kerf_string text) {
  char digits[24], again[sizeof digits];
  if (text.length >= sizeof digits) return NULL;
  memcpy(digits, text.bytes, text.length);
  digits[text.length] = 0;
  (void)snprintf(again, sizeof again, "%lld", strtoll(digits, NULL, 10));
  if (strcmp(digits, again) == 0) return "BIGINT";
  (void)snprintf(again, sizeof again, "%llu", strtoull(digits, NULL, 10));
  return strcmp(digits, again) == 0 ? "UBIGINT" : NULL;
}

const char *kerf_type_of_cell(kerf_cell cell) {
  if (!cell.value.bytes) return "";
  if (cell.kind == KERF_CELL_TEXT) return "VARCHAR";
  const char *type = integer_type(cell.value);
  for (size_t i = 0; !type && i < cell.value.length; i++)
    if (strchr(".eE", cell.value.bytes[i])) type = "DOUBLE";
  return type ? type : "VARCHAR";
}

kerf_cell kerf_cell_of_csv(kerf_string text) {
  if (!text.length) return (kerf_cell){0};
  return (kerf_cell){text, integer_type(text) ? KERF_CELL_DIGITS : KERF_CELL_TEXT};
}

// A key as it stands, else a dotted path through objects.
static json_t *find_field(json_t *object, const char *field) {
  json_t *value = json_object_get(object, field);
  const char *dot = strchr(field, '.');
  if (value || !dot) return value;
  return find_field(json_object_getn(object, field, (size_t)(dot - field)), dot + 1);
}

static kerf_status no_such_field(const kerf_lines *lines, json_t *record, const char *field) {
  enum { MOST_LISTED_BYTES = 400 };
  const char *key;
  if (!json_is_object(record))
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "the line is not a JSON object; JSONL has one on each line");
  kerf_text keys = {.arena = lines->arena};
  json_t *unused;
  json_object_foreach(record, key, unused) {
    if (keys.length < MOST_LISTED_BYTES)
      kerf_text_printf(&keys, "%s'%.60s'", keys.length ? ", " : "", key);
  }
  const char *listed = keys.length ? keys.data : "none";
  if (field)
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "the record has no field '%s'; it has %s", field, listed);
  return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                            "name the field of texts with --field; the record has %s", listed);
}

// Jansson would round a long integer, so this finds the number of that value in the line. If there
// are several, the one after the field's own key counts. The line goes on after any member.
static kerf_string spelling_of(kerf_string line, const char *field, double value) {
  const char *dot = strrchr(field, '.'), *key = dot ? dot + 1 : field,
             *end = line.bytes + line.length;
  size_t length = strlen(key);
  kerf_string found = {0};
  const char *text_end = line.bytes;
  for (const char *at = line.bytes; at < end; at++) {
    if (*at == '"') {
      for (at++; *at != '"'; at++) at += *at == '\\';
      text_end = at;
    }
    if (*at != ':') continue;
    char *after;
    const char *number = at + 1 + strspn(at + 1, " \t");
    if (strtod(number, &after) != value || after == number) continue;
    bool is_own =
        (size_t)(text_end - line.bytes) >= length && memcmp(text_end - length, key, length) == 0;
    if (is_own || !found.bytes) found = (kerf_string){number, (size_t)(after - number)};
  }
  return found;
}

kerf_status kerf_cell_of_json(const kerf_lines *lines, kerf_string line, json_t *record,
                              const char *field, bool is_id, kerf_cell *out) {
  const json_t *value = field ? find_field(record, field) : record;
  if (!value || (!field && !json_is_string(value))) return no_such_field(lines, record, field);
  *out = (kerf_cell){{json_string_value(value), json_string_length(value)}};
  if (json_is_string(value) || json_is_null(value)) return NULL;
  if (is_id && json_is_number(value))
    *out = (kerf_cell){spelling_of(line, field, json_number_value(value)), KERF_CELL_NUMBER};
  if (out->value.bytes) return NULL;
  return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID, "the field '%s' is not a string%s",
                            field, is_id ? " or a number" : "");
}

bool kerf_cell_of_json_list(json_t *record, const char *field, kerf_text *text, kerf_cell *out) {
  const json_t *value = field ? find_field(record, field) : NULL;
  text->length = 0;
  kerf_text_printf(text, "%s", json_is_true(value) ? "1" : json_is_false(value) ? "0" : "");
  for (size_t i = 0; i < json_array_size(value); i++) {
    const json_t *item = json_array_get(value, i);
    kerf_text_append(text, &(char){KERF_ITEM_MARK}, i > 0);
    if (json_is_number(item))
      kerf_text_printf(text, "%.17g", json_number_value(item));
    else if (json_is_string(item))
      kerf_text_append(text, json_string_value(item), json_string_length(item));
    else
      return false;
  }
  *out = (kerf_cell){{text->data, text->length},
                     json_is_array(value) ? KERF_CELL_LIST : KERF_CELL_NUMBER};
  return json_is_array(value) || json_is_boolean(value);
}

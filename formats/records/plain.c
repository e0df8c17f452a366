#include "formats/records/plain.h"

#include <string.h>

#include "formats/json.h"
#include "formats/records/header.h"

enum { SAMPLED_ROWS = 2 * KERF_MOST_TITLE_LINES, LONGEST_NAME = 64 };

// An error only ends the sample. It comes again when its line is read.
static bool succeeds(kerf_status status) {
  kerf_status_free(status);
  return !status;
}

static bool next_text(kerf_lines *lines, kerf_string *line) {
  for (int blanks = 0; blanks < SAMPLED_ROWS; blanks++) {
    if (!succeeds(kerf_lines_next(lines, line)) || !line->bytes) return false;
    if (!kerf_line_is_blank(*line)) return true;
  }
  return false;
}

static json_type json_type_of(kerf_string line) {
  json_t *value = NULL;
  json_error_t error;
  int flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
  bool is_json = succeeds(kerf_json_parse(line.bytes, line.length, flags, &error, &value)) && value;
  json_type type = is_json ? json_typeof(value) : JSON_NULL;
  if (type == JSON_ARRAY && !json_is_object(json_array_get(value, 0)) &&
      !json_is_string(json_array_get(value, 0)))
    type = JSON_NULL;  // A footnote's mark, such as [1].
  json_decref(value);
  return type;
}

// One line in quotes is more likely a quotation than a JSON string.
static bool is_json(kerf_lines *lines) {
  kerf_string line;
  if (!next_text(lines, &line)) return false;
  json_type type = json_type_of(line);
  if (type == JSON_OBJECT || type == JSON_ARRAY) return true;
  if (line.length == 1 && strchr("[{", *line.bytes)) return true;
  if (type != JSON_STRING) return false;
  int strings = 1;
  for (; strings < SAMPLED_ROWS && next_text(lines, &line); strings++)
    if (json_type_of(line) != JSON_STRING) return false;
  return strings > 1;
}

// In prose a space follows each comma. In a table none does, or else numbers show the columns.
static bool is_table(kerf_rows *rows, kerf_dialect dialect) {
  int titles = 0, count = 0, width = 0;
  bool is_tight = true, has_names = true, is_even = true, is_numbered = true;
  for (int row = 0; row < SAMPLED_ROWS && succeeds(kerf_rows_next(rows, dialect)); row++) {
    if (!rows->starts.count) break;
    rows->lines->never_waits = count == 0 && rows->filled < 2;
    if (rows->is_blank) continue;
    if (count == 0 && rows->filled < 2) {
      titles++;
      continue;
    }
    if (rows->starts.count < 2) return false;
    if (count++ == 0) width = rows->starts.count;
    for (int i = 0; count == 1 && i < width; i++) {
      kerf_string cell = kerf_rows_cell(rows, i);
      is_tight &= i == 0 || *cell.bytes != ' ';
      has_names &= cell.length <= LONGEST_NAME && !strpbrk(cell.bytes, "!?");
    }
    is_even &= rows->starts.count == width;
    is_numbered &= count == 1 || kerf_cell_is_number(kerf_rows_cell(rows, 0)) ||
                   kerf_cell_is_number(kerf_rows_cell(rows, width - 1));
    if (!(is_even && is_numbered) && !(is_tight && (is_even || has_names))) return false;
    if (!is_tight && !has_names) return false;
  }
  return count > 1 && count >= titles;
}

static const char *recognize(kerf_rows *rows, kerf_line_place start) {
  kerf_lines *lines = rows->lines;
  if (is_json(lines)) return "JSON";
  for (const char *d = KERF_DELIMITERS; *d; d++)
    for (int has_quotes = 0; has_quotes < 2; has_quotes++) {
      kerf_lines_seek(lines, start);
      lines->never_waits = true;
      if (is_table(rows, (kerf_dialect){*d, has_quotes, .most_lines = SAMPLED_ROWS}))
        return *d == '\t' ? "TSV" : "CSV";
    }
  return NULL;
}

kerf_status kerf_require_plain_lines(kerf_rows *rows) {
  kerf_lines *lines = rows->lines;
  kerf_line_place start = kerf_lines_hold(lines);
  kerf_string first;
  KERF_TRY(kerf_lines_next(lines, &first));
  kerf_lines_seek(lines, start);
  const char *found = recognize(rows, start);
  kerf_lines_seek(lines, start);
  lines->is_held = lines->never_waits = false;
  if (!found) return NULL;
  return KERF_ERROR_IN(lines->path, KERF_INVALID,
                       "looks like %s; name the %s of texts with --field%s, or take whole lines "
                       "with --format lines",
                       found, *found == 'J' ? "field" : "column",
                       *found == 'J' ? ", pass --format jsonl if each line is a JSON string" : "");
}

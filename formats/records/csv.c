#include "formats/records/csv.h"

#include <string.h>

#define ROW_ERROR(csv, ...) \
  KERF_ERROR_ON_LINE((csv)->rows->lines, (csv)->rows->first_line, KERF_INVALID, __VA_ARGS__)

// Whether each line from `start` to here is a row of its own, if quotes are taken as text. Commas
// are common in texts, so for any delimiter but a tab one column must also hold only numbers.
static kerf_status lines_are_rows(kerf_csv *csv, kerf_line_place start, bool *out) {
  enum { MOST_COLUMNS = 64 };
  kerf_rows *rows = csv->rows;
  const kerf_header *header = &csv->header;
  kerf_dialect plain = {header->dialect.delimiter};
  int64_t last_line = rows->lines->number;
  uint64_t numeric_columns = UINT64_MAX;
  kerf_lines_seek(rows->lines, start);
  for (*out = true; *out && rows->lines->number < last_line;) {
    KERF_TRY(kerf_rows_next(rows, plain));
    if (rows->is_blank) continue;
    *out = rows->starts.count == header->count;
    for (int i = 0; i < MOST_COLUMNS; i++)
      if (!kerf_cell_is_number(kerf_rows_cell(rows, i))) numeric_columns &= ~(UINT64_C(1) << i);
  }
  *out &= header->count == 1 ? csv->is_tsv : plain.delimiter == '\t' || numeric_columns;
  kerf_lines_seek(rows->lines, start);
  return kerf_rows_next(rows, header->dialect);
}

// Many programs write tables without quoting. A text that starts with a quote then swallows the
// rows up to the next text that ends with one.
static kerf_status check_quotes(kerf_csv *csv, kerf_line_place start) {
  const kerf_rows *rows = csv->rows;
  char delimiter = csv->header.dialect.delimiter;
  kerf_string wanted = kerf_rows_cell(rows, csv->header.column);
  if (rows->misquoted >= 0 && rows->misquoted != csv->header.column && delimiter != '\t' &&
      *wanted.bytes == '"')
    return ROW_ERROR(csv,
                     "cell %d goes on after its closing quote; double the quotes inside a quoted "
                     "cell, or pass --quoting none if the file quotes no cells",
                     rows->misquoted + 1);
  if (csv->trusts_quotes) return NULL;
  bool is_doubtful = false;
  if (rows->lines->number > rows->first_line) KERF_TRY(lines_are_rows(csv, start, &is_doubtful));
  if (is_doubtful)
    return ROW_ERROR(csv,
                     "a quote that opens on this line takes in the lines up to %" PRId64
                     ", which look like rows; pass --quoting none if they are, or --quoting csv if "
                     "they are one cell",
                     rows->lines->number);
  csv->trusts_quotes = delimiter && delimiter != '\t' && rows->starts.count == csv->header.count &&
                       memchr(rows->text.data, delimiter, rows->text.length);
  return NULL;
}

static bool has_cell_named(const kerf_rows *rows, const char *name) {
  for (int i = 0; i < rows->starts.count; i++)
    if (kerf_cell_has_name(kerf_rows_cell(rows, i), name)) return true;
  return false;
}

static kerf_status check_for_header(kerf_csv *csv, bool *is_header) {
  const kerf_header *header = &csv->header;
  const kerf_rows *rows = csv->rows;
  const char *field = header->names[header->column];
  *is_header = false;
  if (!has_cell_named(rows, field)) return NULL;
  int named = 0, other = -1;
  bool is_same = rows->filled_to <= header->count;
  for (int i = 0; i < header->count; i++) {
    is_same &= kerf_cell_has_name(kerf_rows_cell(rows, i), header->names[i]);
    named += *header->names[i] != '\0';
    if (other < 0 && i != header->column && *header->names[i]) other = i;
  }
  if (header->count == 1) {
    if (csv->has_one_header || strcmp(kerf_rows_cell(rows, 0).bytes, field) != 0) return NULL;
    return ROW_ERROR(csv,
                     "this line may be a text, or the header again, as when files are joined; "
                     "remove it, or pass --header-line %" PRId64 " to take it as a text",
                     header->line);
  }
  *is_header = is_same && !header->has_titles;
  if (*is_header || !(is_same || (named > 1 && has_cell_named(rows, header->names[other]))))
    return NULL;
  return ROW_ERROR(csv, "this line is a second header, as when files are joined, %s",
                   is_same ? "and the title above it would be read as rows; remove the titles"
                           : "but with other columns than the first; read the files one at a time");
}

// Some programs leave out a row's last cells if they are empty. But a row of one cell is more
// likely the first half of a text with a line end.
static kerf_status check_width(const kerf_csv *csv) {
  const kerf_header *header = &csv->header;
  int count = csv->rows->starts.count;
  bool is_short = count <= header->column || (count == 1 && header->count > 1);
  if (csv->rows->is_blank || (csv->rows->filled_to <= header->count && !is_short)) return NULL;
  return ROW_ERROR(csv,
                   "the row has %d cell%s, and the header has %d; a text that holds the delimiter "
                   "or a line end must be in quotes",
                   count, count == 1 ? "" : "s", header->count);
}

kerf_status kerf_csv_next(kerf_csv *csv, kerf_string *cell, bool *is_blank) {
  kerf_rows *rows = csv->rows;
  *cell = (kerf_string){0};
  for (bool is_header = true; is_header; csv->headers_passed += is_header) {
    kerf_line_place start = kerf_lines_hold(rows->lines);
    KERF_TRY(kerf_rows_next(rows, csv->header.dialect));
    if (!rows->starts.count) return NULL;
    KERF_TRY(check_quotes(csv, start));
    KERF_TRY(check_for_header(csv, &is_header));
  }
  *cell = kerf_rows_cell(rows, csv->header.column);
  *is_blank = rows->is_blank;
  return check_width(csv);
}

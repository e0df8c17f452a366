#include "formats/records/rows.h"

#include <string.h>

static int is_space(unsigned char c) { return c == ' '; }
static int is_never_space(__attribute__((unused)) unsigned char c) { return false; }
static int is_line_end(unsigned char c) { return c == '\n'; }

void kerf_rows_open(kerf_lines *lines, kerf_rows *out) {
  *out = (kerf_rows){lines, .text = {.arena = lines->arena}};
  csv_init(&out->parser, CSV_STRICT | CSV_REPALL_NL);
  csv_set_term_func(&out->parser, is_line_end);
  csv_set_blk_size(&out->parser, KERF_LINES_BLOCK);
}

void kerf_rows_close(kerf_rows *rows) { csv_free(&rows->parser); }

static void add_cell(void *bytes, size_t length, void *context) {
  kerf_rows *rows = context;
  KERF_PUSH(rows->text.arena, rows->starts, (int)rows->text.length);
  if (length) kerf_text_append(&rows->text, bytes, length);
  kerf_text_append(&rows->text, "", 1);
  rows->filled += length > 0;
  if (length) rows->filled_to = rows->starts.count;
}

static void end_row(__attribute__((unused)) int terminator, void *context) {
  kerf_rows *rows = context;
  if (!rows->starts.count) add_cell(NULL, 0, rows);
  rows->is_whole = true;
}

static void start_row(kerf_rows *rows, kerf_dialect dialect) {
  csv_fini(&rows->parser, NULL, NULL, NULL);
  csv_set_delim(&rows->parser, dialect.delimiter);
  csv_set_quote(&rows->parser, dialect.has_quotes ? '"' : '\0');
  csv_set_space_func(&rows->parser, dialect.trims_spaces ? is_space : is_never_space);
  rows->text.length = 0;
  rows->starts.count = rows->filled = rows->filled_to = 0;
  rows->is_whole = false;
}

// Sets `*fits` unless a quoted cell goes on after its closing quote.
static kerf_status parse_line(kerf_rows *rows, kerf_string line, bool *fits) {
  struct csv_parser *parser = &rows->parser;
  int options = csv_get_opts(parser);
  *fits = false;
  for (size_t at = 0;;) {
    at += csv_parse(parser, line.bytes + at, line.length - at, add_cell, end_row, rows);
    if (at == line.length) break;
    if (csv_error(parser) != CSV_EPARSE) return kerf_out_of_memory();
    if (parser->quoted) return NULL;
    // A quote inside a plain cell is text, as in: 5" nail.
    csv_set_opts(parser, options & ~CSV_STRICT);
    at += csv_parse(parser, line.bytes + at, 1, add_cell, end_row, rows);
    csv_set_opts(parser, options);
  }
  *fits = csv_parse(parser, "\n", 1, add_cell, end_row, rows) == 1;
  return *fits ? NULL : kerf_out_of_memory();
}

static kerf_status parse_first_line(kerf_rows *rows, kerf_string line, kerf_dialect dialect) {
  bool fits;
  KERF_TRY(parse_line(rows, line, &fits));
  if (fits) return NULL;
  // Spaces may follow a closing quote.
  start_row(rows, (kerf_dialect){dialect.delimiter, .has_quotes = true, .trims_spaces = true});
  KERF_TRY(parse_line(rows, line, &fits));
  if (fits) return NULL;
  rows->misquoted = rows->starts.count;
  dialect.has_quotes = false;
  start_row(rows, dialect);
  return parse_line(rows, line, &fits);
}

static kerf_status stray_quote(const kerf_rows *rows, const char *fault) {
  return KERF_ERROR_ON_LINE(rows->lines, rows->first_line, KERF_INVALID,
                            "a quote that opens on this line %s; double the quotes inside a quoted "
                            "cell, or pass --quoting none if the file quotes no cells",
                            fault);
}

kerf_status kerf_rows_next(kerf_rows *rows, kerf_dialect dialect) {
  kerf_lines *lines = rows->lines;
  kerf_string line;
  start_row(rows, dialect);
  KERF_TRY(kerf_lines_next(lines, &line));
  if (!line.bytes) return NULL;
  rows->first_line = lines->number;
  rows->misquoted = -1;
  KERF_TRY(parse_first_line(rows, line, dialect));
  rows->is_blank =
      kerf_line_is_blank(line) || (!rows->filled && !memchr(line.bytes, '"', line.length));
  for (size_t bytes = line.length; !rows->is_whole;) {
    KERF_TRY(kerf_lines_next(lines, &line));
    bytes += line.length + 1;
    if (!line.bytes || lines->number - rows->first_line == dialect.most_lines)
      return stray_quote(rows, "is not closed");
    if (bytes > KERF_MAX_TEXT_BYTES)
      return stray_quote(rows, "is not closed within the limit on a row");
    bool fits;
    KERF_TRY(parse_line(rows, line, &fits));
    if (!fits)
      return stray_quote(
          rows, kerf_arena_printf(lines->arena, "closes in the middle of a cell on line %" PRId64,
                                  lines->number));
  }
  return NULL;
}

kerf_string kerf_rows_cell(const kerf_rows *rows, int index) {
  if (index >= rows->starts.count) return (kerf_string){"", 0};
  const char *start = rows->text.data + rows->starts.at[index];
  return (kerf_string){start, strlen(start)};
}

bool kerf_cell_is_number(kerf_string cell) {
  return strpbrk(cell.bytes, "0123456789") && strspn(cell.bytes, "0123456789+-. ") == cell.length;
}

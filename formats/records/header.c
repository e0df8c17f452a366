#include "formats/records/header.h"

#include <string.h>
#include <strings.h>

enum { MOST_HEADER_BYTES = 1 << 20 };

typedef enum match { NO_MATCH, IN_OTHER_CASE, EXACT } match;

// A row that may be the header.
typedef struct candidate {
  kerf_line_place start, end;
  kerf_dialect dialect;
  int count, filled;  // Of its cells. The count is 0 past the input's end.
  match match;
  int column, matches;
} candidate;

typedef struct finder {
  kerf_rows *rows;
  const char *field;
  bool has_quotes;
  char delimiters[sizeof KERF_DELIMITERS];
} finder;

static kerf_string trimmed(kerf_string cell) {
  size_t start = strspn(cell.bytes, " \t"), end = cell.length;
  while (end > start && strchr(" \t", cell.bytes[end - 1])) end--;
  return (kerf_string){cell.bytes + start, end - start};
}

static match compare(kerf_string cell, const char *name) {
  cell = trimmed(cell);
  if (cell.length != strlen(name) || strncasecmp(cell.bytes, name, cell.length) != 0)
    return NO_MATCH;
  return memcmp(cell.bytes, name, cell.length) == 0 ? EXACT : IN_OTHER_CASE;
}

bool kerf_cell_has_name(kerf_string cell, const char *name) { return compare(cell, name); }

static kerf_status read_with(finder *f, kerf_line_place start, char delimiter, candidate *out) {
  kerf_rows *rows = f->rows;
  kerf_dialect dialect = {delimiter, f->has_quotes, .trims_spaces = true, KERF_MOST_TITLE_LINES};
  kerf_lines_seek(rows->lines, start);
  kerf_status status = kerf_rows_next(rows, dialect);
  // A title may have a stray quote. Any other error comes again.
  if (status) {
    kerf_status_free(status);
    dialect.has_quotes = false;
    kerf_lines_seek(rows->lines, start);
    KERF_TRY(kerf_rows_next(rows, dialect));
  }
  *out =
      (candidate){start, kerf_lines_tell(rows->lines), dialect, rows->starts.count, rows->filled};
  for (int i = 0; f->field && i < out->count; i++) {
    match found = compare(kerf_rows_cell(rows, i), f->field);
    if (found > out->match) {
      out->match = found;
      out->column = i;
      out->matches = 0;
    }
    out->matches += found && found == out->match;
  }
  return NULL;
}

// Takes the delimiter that finds the field, and of those the one that gives the most columns.
static kerf_status read_candidate(finder *f, candidate *best) {
  kerf_line_place start = kerf_lines_tell(f->rows->lines);
  KERF_TRY(read_with(f, start, f->delimiters[0], best));
  for (const char *d = f->delimiters + 1; *d; d++) {
    candidate c;
    KERF_TRY(read_with(f, start, *d, &c));
    int gain = !!c.match - !!best->match;
    if (gain > 0 || (gain == 0 && c.count > best->count)) *best = c;
  }
  kerf_lines_seek(f->rows->lines, best->end);
  return NULL;
}

// Excel may put a line such as "sep=;" first.
static kerf_status read_separator(finder *f) {
  kerf_lines *lines = f->rows->lines;
  kerf_line_place start = kerf_lines_tell(lines);
  kerf_string line;
  KERF_TRY(kerf_lines_next(lines, &line));
  if (line.length == sizeof "sep=" && strncasecmp(line.bytes, "sep=", line.length - 1) == 0)
    memcpy(f->delimiters, (char[]){line.bytes[line.length - 1], '\0'}, 2);
  else
    kerf_lines_seek(lines, start);
  return NULL;
}

static int64_t line_of(const candidate *c) { return c->start.number + 1; }

// Stops at the first row that names the field. If none does, `*out` is the widest.
static kerf_status search(finder *f, candidate *out, bool *has_titles) {
  *out = (candidate){kerf_lines_tell(f->rows->lines)};
  // Blank rows at the top do not count as titles.
  for (int row = 0; row <= KERF_MOST_TITLE_LINES && !out->match; row += out->filled > 0) {
    candidate c;
    KERF_TRY(read_candidate(f, &c));
    if (!c.count) break;
    // Below a row that is as wide, the name is only a value.
    if (out->filled > 1 && c.filled <= out->filled) continue;
    if (c.match) *has_titles = out->filled > 0;
    if (c.match || c.filled > out->filled) *out = c;
  }
  return NULL;
}

// A row that has the name alone, or in another letter case, may be a title above the real header.
static kerf_status look_below(finder *f, candidate *header, bool *has_titles) {
  candidate rival = {0};
  bool rows_fit_rival = true;
  for (int row = 0; row < KERF_MOST_TITLE_LINES; row++) {
    candidate c;
    // A bad line is reported when its turn comes.
    kerf_status status = read_candidate(f, &c);
    bool has_ended = status || !c.count;
    kerf_status_free(status);
    if (has_ended) break;
    if (rival.match && c.filled && c.count < 2) rows_fit_rival = false;
    bool is_better =
        c.filled > header->filled || (c.match > header->match && c.column != header->column);
    if (!rival.match && c.match && is_better) rival = c;
  }
  if (!rival.match) return NULL;
  if (header->filled > 1 || !rows_fit_rival)
    return KERF_ERROR_ON_LINE(f->rows->lines, line_of(header), KERF_INVALID,
                              "this line and line %" PRId64
                              " could each be the header; say which with --header-line",
                              line_of(&rival));
  *header = rival;
  *has_titles = true;
  return NULL;
}

static kerf_status choose(finder *f, candidate *out, bool *has_titles) {
  KERF_TRY(search(f, out, has_titles));
  if (out->match == IN_OTHER_CASE || (out->match && out->filled == 1))
    KERF_TRY(look_below(f, out, has_titles));
  if (!out->match || out->filled > 1 || !*has_titles) return NULL;
  return KERF_ERROR_ON_LINE(f->rows->lines, line_of(out), KERF_INVALID,
                            "this line may be a header below a title, or a text in a file without "
                            "a header; pass --header-line %" PRId64
                            ", or --format lines in place of --field",
                            line_of(out));
}

static kerf_status take_line(finder *f, int number, candidate *out) {
  kerf_lines *lines = f->rows->lines;
  for (kerf_string line = {""}; line.bytes && lines->number < number - 1;) {
    kerf_lines_hold(lines);
    KERF_TRY(kerf_lines_next(lines, &line));
  }
  KERF_TRY(read_candidate(f, out));
  if (out->count) return NULL;
  return KERF_ERROR_IN(lines->path, KERF_INVALID, "has no line %d for --header-line", number);
}

static kerf_status read_names(finder *f, candidate chosen, kerf_header *out) {
  kerf_rows *rows = f->rows;
  if (chosen.end.offset - chosen.start.offset > MOST_HEADER_BYTES)
    return KERF_ERROR_ON_LINE(rows->lines, out->line, KERF_UNSUPPORTED,
                              "the header is past the limit of 1 MiB");
  out->dialect = (kerf_dialect){chosen.count > 1 ? chosen.dialect.delimiter : '\0'};
  kerf_lines_seek(rows->lines, chosen.start);
  KERF_TRY(kerf_rows_next(rows, out->dialect));
  out->dialect.trims_spaces = *kerf_rows_cell(rows, 1).bytes == ' ';
  out->dialect.has_quotes = f->has_quotes;
  kerf_lines_seek(rows->lines, chosen.start);
  KERF_TRY(kerf_rows_next(rows, chosen.dialect));
  out->names = KERF_NEW(rows->lines->arena, const char *, out->count);
  for (int i = 0; i < out->count; i++) {
    kerf_string name = trimmed(kerf_rows_cell(rows, i));
    out->names[i] = kerf_arena_string(rows->lines->arena, name.bytes, name.length);
  }
  return NULL;
}

static kerf_status no_such_column(const finder *f, const kerf_header *header) {
  enum { MOST_LISTED = 20 };
  const kerf_lines *lines = f->rows->lines;
  kerf_text names = {.arena = lines->arena};
  kerf_text_append(&names, "", 0);
  for (int i = 0; i < header->count && i < MOST_LISTED; i++)
    kerf_text_printf(&names, "%s'%.60s'", i ? ", " : "", header->names[i]);
  if (f->field)
    return KERF_ERROR_ON_LINE(lines, header->line, KERF_INVALID,
                              "the header has no column '%s'; it has %s", f->field, names.data);
  return KERF_ERROR_ON_LINE(lines, header->line, KERF_INVALID,
                            "name the column of texts with --field, or take whole lines with "
                            "--format lines; the header has %s",
                            names.data);
}

kerf_status kerf_find_header(kerf_rows *rows, const char *field, int line, bool has_quotes,
                             kerf_header *out) {
  finder f = {rows, field, has_quotes, KERF_DELIMITERS};
  candidate chosen;
  bool has_titles = line > 1;
  kerf_lines_hold(rows->lines);
  if (line != 1) KERF_TRY(read_separator(&f));
  KERF_TRY(line ? take_line(&f, line, &chosen) : choose(&f, &chosen, &has_titles));
  *out =
      (kerf_header){line_of(&chosen), has_titles, .count = chosen.count, .column = chosen.column};
  KERF_TRY(read_names(&f, chosen, out));
  if (chosen.matches > 1)
    return KERF_ERROR_ON_LINE(rows->lines, out->line, KERF_INVALID,
                              "the header has %d columns named '%s'", chosen.matches, field);
  return chosen.match ? NULL : no_such_column(&f, out);
}

kerf_status kerf_find_column(kerf_rows *rows, const kerf_header *header, const char *field,
                             int *out) {
  match best = 0;
  int matches = 0;
  for (int i = 0; i < header->count; i++) {
    match found = compare((kerf_string){header->names[i], strlen(header->names[i])}, field);
    if (found > best) best = found, *out = i, matches = 0;
    matches += found && found == best;
  }
  if (matches <= 1) return matches ? NULL : no_such_column(&(finder){rows, field}, header);
  return KERF_ERROR_ON_LINE(rows->lines, header->line, KERF_INVALID,
                            "the header has %d columns named '%s'", matches, field);
}

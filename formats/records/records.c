#include "formats/records/records.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/inputs.h"
#include "base/memory.h"
#include "formats/file.h"
#include "formats/json.h"
#include "formats/records/csv.h"
#include "formats/records/parquet.h"
#include "formats/records/plain.h"

// The last three are settled by the first lines.
typedef enum format {
  LINES,
  JSONL,
  PARQUET,
  CSV,
  LIKELY_LINES,
  JSONL_OR_CSV,
  CSV_BEFORE_HEADER
} format;

struct kerf_records {
  kerf_arena arena;
  kerf_records_options options;
  format format;
  bool is_tsv, is_skipping;
  // The text's fields, and then those of the pair and the id, where the options have them.
  const char *names[KERF_MOST_TEXT_FIELDS + 2];
  int text_count, count, id_at;
  kerf_cell cells[KERF_MOST_TEXT_FIELDS + 2];
  int columns[KERF_MOST_TEXT_FIELDS + 2];  // Of CSV.
  kerf_text joined, lists[KERF_MOST_TEXT_FIELDS + 2];
  kerf_id_type id_type;

  kerf_rows rows;
  kerf_csv csv;
  json_t *json;  // The last line's.
  kerf_duckdb parquet;
  int64_t blanks;       // Blank rows to give out before the cells.
  int64_t first_blank;  // The line of the first of those.
  bool has_cells, has_noted_blanks, has_noted_nulls;
  kerf_lines lines;
};

static const struct {
  const char *suffix;
  format format;
} known[] = {{".lines", LINES},           {".jsonl", JSONL},
             {".ndjson", JSONL},          {".json", JSONL},
             {".csv", CSV_BEFORE_HEADER}, {".tsv", CSV_BEFORE_HEADER},
             {".parquet", PARQUET},       {".pq", PARQUET}};

bool kerf_names_records(kerf_arena *arena, const char *path) {
  path = kerf_unpacked_name(arena, path);
  for (size_t i = 0; i < KERF_COUNT(known); i++)
    if (kerf_path_ends_with(path, known[i].suffix)) return true;
  return kerf_path_ends_with(path, ".txt");
}

static kerf_status list_names(kerf_records *records) {
  const kerf_records_options *o = &records->options;
  for (const char *const *field = o->fields; field && *field; field++) {
    if (records->count == KERF_MOST_TEXT_FIELDS)
      return KERF_ERROR(KERF_UNSUPPORTED, "--field is given more than %d times",
                        KERF_MOST_TEXT_FIELDS);
    records->names[records->count++] = *field;
  }
  if (!records->count && (o->pair_field || o->id_field))
    return KERF_ERROR(KERF_INVALID, "--pair-field and --id-field need --field");
  records->text_count = records->count += !records->count;
  if (o->pair_field) records->names[records->count++] = o->pair_field;
  records->id_at = o->id_field ? records->count : -1;
  if (o->id_field) records->names[records->count++] = o->id_field;
  return NULL;
}

static kerf_status choose_format(kerf_records *records) {
  const kerf_records_options *o = &records->options;
  const char *name = kerf_unpacked_name(&records->arena, o->path), *field = records->names[0];
  format *out = &records->format;
  records->is_tsv = o->format ? strcmp(o->format, "tsv") == 0 : kerf_path_ends_with(name, ".tsv");
  *out = field ? JSONL_OR_CSV : LIKELY_LINES;
  bool is_known = false;
  for (size_t i = 0; i < KERF_COUNT(known) && !is_known; i++) {
    is_known = o->format ? strcmp(o->format, known[i].suffix + 1) == 0
                         : kerf_path_ends_with(name, known[i].suffix);
    if (is_known) *out = known[i].format;
  }
  if (o->format && !is_known)
    return KERF_ERROR(KERF_INVALID, "--format takes lines, jsonl, csv or parquet, not '%s'",
                      o->format);
  if (field && *out == LINES)
    return KERF_ERROR(KERF_INVALID, "--field is for JSONL and CSV; whole lines have no fields");
  if (o->quoting && !kerf_is_listed(o->quoting, KERF_NAMES("csv", "none")))
    return KERF_ERROR(KERF_INVALID, "--quoting takes csv or none, not '%s'", o->quoting);
  if ((o->quoting || o->header_line) && *out == JSONL_OR_CSV) *out = CSV_BEFORE_HEADER;
  if ((o->quoting || o->header_line) && *out != CSV_BEFORE_HEADER)
    return KERF_ERROR(KERF_INVALID, "--quoting and --header-line are for CSV, and need --field");
  return NULL;
}

static kerf_status open_source(kerf_records *records) {
  KERF_TRY(list_names(records));
  KERF_TRY(choose_format(records));
  records->joined.arena = &records->arena;
  for (int i = 0; i < records->count; i++) records->lists[i].arena = &records->arena;
  const char *path = records->options.path;
  bool is_standard = strcmp(path, "-") == 0;
  // Without O_NONBLOCK, opening a pipe waits for its writer.
  int descriptor = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  kerf_lines *lines = &records->lines;
  lines->arena = &records->arena;
  lines->path = is_standard ? "<stdin>" : path;
  lines->descriptor = descriptor;
  lines->encoding = records->options.encoding;
  bool is_plain = records->format == LINES || records->format == LIKELY_LINES;
  lines->line_end = is_plain ? KERF_LINE_END_UNKNOWN : KERF_LINE_END_ANY;
  lines->cancelled = records->options.cancelled;
  kerf_rows_open(lines, &records->rows);
  struct stat info;
  if (descriptor < 0 || fstat(descriptor, &info) != 0)
    return KERF_ERROR_IN(lines->path, KERF_INVALID, "cannot open: %s", strerror(errno));
  if (S_ISDIR(info.st_mode))
    return KERF_ERROR_IN(lines->path, KERF_INVALID, "is a folder, not a file");
  if (records->format == PARQUET && !S_ISREG(info.st_mode))
    return KERF_ERROR_IN(lines->path, KERF_INVALID,
                         "Parquet is read from a file, and not from a pipe");
  return kerf_inputs_add(lines->path, &info);
}

static kerf_status open_guarded(kerf_records *records) {
  KERF_RETURN_GUARDED(scratch, open_source(records));
}

kerf_status kerf_records_open(const kerf_records_options *options, kerf_records **out) {
  *out = NULL;
  kerf_records *records = kerf_alloc_zeroed(sizeof *records);
  if (!records) return kerf_out_of_memory();
  records->options = *options;
  records->lines.descriptor = -1;
  kerf_status status = open_guarded(records);
  if (status)
    kerf_records_close(records);
  else
    *out = records;
  return status;
}

void kerf_records_close(kerf_records *records) {
  if (!records) return;
  kerf_duckdb_close(&records->parquet);
  if (records->rows.lines) kerf_rows_close(&records->rows);
  kerf_lines_close(&records->lines);
  if (records->lines.descriptor >= 0) close(records->lines.descriptor);
  json_decref(records->json);
  kerf_arena_release(&records->arena);
  kerf_free(records);
}

const char *kerf_records_id_type(const kerf_records *records) { return records->id_type.name; }

static kerf_status read_json(kerf_records *records, kerf_string line) {
  const kerf_lines *lines = &records->lines;
  json_error_t error;
  json_decref(records->json);
  // As reals, integers in other fields may be of any size.
  int flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
  records->json = NULL;
  KERF_TRY(kerf_json_parse(line.bytes, line.length, flags, &error, &records->json));
  if (!records->json)
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "the line is not one JSON value: %s, at column %d", error.text,
                              error.column);
  for (int i = 0; i < records->count; i++)
    if (!records->options.takes_lists ||
        !kerf_cell_of_json_list(records->json, records->names[i], &records->lists[i],
                                &records->cells[i]))
      KERF_TRY(kerf_cell_of_json(lines, line, records->json, records->names[i], i == records->id_at,
                                 &records->cells[i]));
  return NULL;
}

static kerf_status read_parquet(kerf_records *records) {
  kerf_duckdb *db = &records->parquet;
  if (!db->path) {
    const char *types[KERF_COUNT(records->names)];
    db->path = records->lines.path;
    KERF_TRY(kerf_parquet_read(db, &records->arena, records->lines.descriptor, records->names,
                               records->count, records->options.takes_lists, types));
    if (records->id_at >= 0) kerf_widen_id_type(&records->id_type, types[records->id_at]);
  }
  int64_t number = ++records->lines.number;
  KERF_TRY_IN(kerf_duckdb_next_row(db, &records->has_cells),
              "reading on from row %" PRId64 "; the file may be damaged", number);
  for (int i = 0; records->has_cells && i < records->count; i++) {
    kerf_cell *cell = &records->cells[i];
    *cell = (kerf_cell){kerf_duckdb_cell(db, i)};
    if (i == records->id_at && kerf_ends_with(records->id_type.name, "[]"))
      cell->kind = KERF_CELL_LIST;
    // "nan" and "inf" stay texts.
    if (i == records->id_at && cell->value.length && kerf_type_is_number(records->id_type.name) &&
        isdigit((unsigned char)cell->value.bytes[cell->value.length - 1]))
      cell->kind = KERF_CELL_NUMBER;
  }
  return NULL;
}

static kerf_status read_header(kerf_records *records) {
  const kerf_records_options *o = &records->options;
  bool has_quotes = !o->quoting || strcmp(o->quoting, "none") != 0;
  kerf_csv *csv = &records->csv;
  *csv = (kerf_csv){&records->rows, .is_tsv = records->is_tsv, .has_one_header = o->header_line > 0,
                    .trusts_quotes = o->quoting != NULL};
  KERF_TRY(
      kerf_find_header(csv->rows, records->names[0], o->header_line, has_quotes, &csv->header));
  for (int i = 1; i < records->count; i++)
    KERF_TRY(kerf_find_column(csv->rows, &csv->header, records->names[i], &records->columns[i]));
  if (csv->header.line > 1 && !o->header_line)
    kerf_notify(&o->notifier, "%s: the header is on line %" PRId64, records->lines.path,
                csv->header.line);
  records->format = CSV;
  return NULL;
}

static kerf_status settle_format(kerf_records *records) {
  kerf_lines *lines = &records->lines;
  if (records->format == LIKELY_LINES) {
    records->format = LINES;
    return kerf_require_plain_lines(&records->rows);
  }
  kerf_line_place start = kerf_lines_hold(lines);
  kerf_string line;
  do KERF_TRY(kerf_lines_next(lines, &line));
  while (line.bytes && kerf_line_is_blank(line));
  bool is_json =
      records->format == JSONL_OR_CSV && line.bytes && line.bytes[strspn(line.bytes, " \t")] == '{';
  kerf_lines_seek(lines, start);
  lines->is_held = false;
  if (line.bytes && !is_json) return read_header(records);
  records->format = JSONL;  // An input of blank lines has no records in either format.
  return NULL;
}

// Reads the cells of the next row that is not blank, if there is one, and counts those before it.
static kerf_status read_row(kerf_records *records) {
  if (records->format == PARQUET) return read_parquet(records);
  for (;;) {
    kerf_string *text = &records->cells[0].value;
    bool is_blank = false;
    if (records->format == CSV) {
      KERF_TRY(kerf_csv_next(&records->csv, text, &is_blank));
      // With one column, a blank line is how a spreadsheet writes an empty text.
      is_blank &= records->csv.header.count > 1;
      for (int i = 1; i < records->count; i++) {
        kerf_string cell = kerf_rows_cell(&records->rows, records->columns[i]);
        records->cells[i] = i == records->id_at ? kerf_cell_of_csv(cell) : (kerf_cell){cell};
      }
    } else {
      KERF_TRY(kerf_lines_next(&records->lines, text));
      is_blank = records->format == JSONL && text->bytes && kerf_line_is_blank(*text);
    }
    records->has_cells = text->bytes && !is_blank;
    if (records->has_cells && records->format == JSONL &&
        (!records->is_skipping || records->blanks))
      KERF_TRY(read_json(records, *text));
    if (!is_blank) return NULL;
    if (records->blanks++ == 0) records->first_blank = records->lines.number;
  }
}

static void note_skipped(const kerf_records *records, int64_t count, const char *what,
                         const char *where) {
  if (count)
    kerf_notify(&records->options.notifier, "%s: skipped %" PRId64 " %s%s%s", records->lines.path,
                count, what, count == 1 ? "" : "s", where);
}

static kerf_string or_empty(kerf_records *records, kerf_string text) {
  if (!text.bytes && !records->has_noted_nulls)
    kerf_notify(&records->options.notifier,
                "%s: %s %" PRId64 " has a null text; each counts as an empty one",
                records->lines.path, records->format == PARQUET ? "row" : "line",
                records->lines.number);
  records->has_noted_nulls |= !text.bytes;
  return text.bytes ? text : (kerf_string){"", 0};
}

static kerf_status assemble(kerf_records *records, kerf_record *out) {
  out->text = or_empty(records, records->cells[0].value);
  records->joined.length = 0;
  for (int i = 0; records->text_count > 1 && i < records->text_count; i++) {
    kerf_string part = or_empty(records, records->cells[i].value);
    kerf_text_append(&records->joined, " ", part.length && records->joined.length);
    kerf_text_append(&records->joined, part.bytes, part.length);
    out->text = (kerf_string){records->joined.data, records->joined.length};
  }
  if (records->options.pair_field)
    out->pair = or_empty(records, records->cells[records->text_count].value);
  out->line = records->lines.number;
  if (records->id_at >= 0) out->id = records->cells[records->id_at];
  if (records->format != PARQUET) kerf_widen_id_type(&records->id_type, kerf_type_of_cell(out->id));
  if (out->text.length <= KERF_MAX_TEXT_BYTES && out->pair.length <= KERF_MAX_TEXT_BYTES &&
      out->id.value.length <= KERF_MAX_TEXT_BYTES)
    return NULL;
  return KERF_ERROR_ON_LINE(&records->lines, records->lines.number, KERF_UNSUPPORTED,
                            "the text is past the limit of %d MiB", KERF_MAX_TEXT_BYTES >> 20);
}

static kerf_status next(kerf_records *records, kerf_record *out) {
  *out = (kerf_record){0};
  if (records->format > CSV) KERF_TRY(settle_format(records));
  if (!records->has_cells) KERF_TRY(read_row(records));
  if (!records->has_cells) {
    note_skipped(records, records->csv.headers_passed, "repeated header", "");
    note_skipped(records, records->blanks, "blank row", " at the end");
    records->csv.headers_passed = records->blanks = 0;
    return NULL;
  }
  if (!records->blanks) {
    records->has_cells = false;
    return records->is_skipping ? NULL : assemble(records, out);
  }
  if (!records->has_noted_blanks)
    kerf_notify(&records->options.notifier,
                "%s: line %" PRId64 " is blank; each blank row counts as an empty text",
                records->lines.path, records->first_blank);
  records->has_noted_blanks = true;
  records->blanks--;
  *out = (kerf_record){{"", 0}, {records->options.pair_field ? "" : NULL}, .line = -1};
  return NULL;
}

kerf_status kerf_records_next(kerf_records *records, kerf_record *out) {
  KERF_RETURN_GUARDED(scratch, next(records, out));
}

kerf_status kerf_records_skip(kerf_records *records, int64_t count) {
  kerf_status status = NULL;
  records->is_skipping = true;
  for (kerf_record unused; !status && count > 0; count--)
    status = kerf_records_next(records, &unused);
  records->is_skipping = false;
  return status;
}

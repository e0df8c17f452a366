#include "formats/records/records.h"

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
#include "formats/records/plain.h"

// The last three are settled by the first lines.
typedef enum format { LINES, JSONL, CSV, LIKELY_LINES, JSONL_OR_CSV, CSV_BEFORE_HEADER } format;

struct kerf_records {
  kerf_arena arena;
  kerf_records_options options;
  format format;
  bool is_regular;
  kerf_rows rows;
  kerf_csv csv;
  json_t *json;         // The last line's.
  int64_t blanks;       // Blank rows to give out before `held`.
  int64_t first_blank;  // The line of the first of those.
  bool has_noted_blanks;
  kerf_string held;  // The text that showed that those were not the file's last rows.
  kerf_lines lines;
};

static kerf_status choose_format(const kerf_records_options *o, format *out) {
  static const struct {
    const char *suffix;
    format format;
  } known[] = {{".lines", LINES}, {".jsonl", JSONL},           {".ndjson", JSONL},
               {".json", JSONL},  {".csv", CSV_BEFORE_HEADER}, {".tsv", CSV_BEFORE_HEADER}};
  *out = o->field ? JSONL_OR_CSV : LIKELY_LINES;
  bool is_known = false;
  for (size_t i = 0; i < KERF_COUNT(known) && !is_known; i++) {
    is_known = o->format ? strcmp(o->format, known[i].suffix + 1) == 0
                         : kerf_path_ends_with(o->path, known[i].suffix);
    if (is_known) *out = known[i].format;
  }
  if (o->format && !is_known)
    return KERF_ERROR(KERF_INVALID, "--format takes lines, jsonl or csv, not '%s'", o->format);
  if (o->field && *out == LINES)
    return KERF_ERROR(KERF_INVALID, "--field is for JSONL and CSV; whole lines have no fields");
  if (o->quoting && !kerf_is_listed(o->quoting, KERF_NAMES("csv", "none")))
    return KERF_ERROR(KERF_INVALID, "--quoting takes csv or none, not '%s'", o->quoting);
  if ((o->quoting || o->header_line) && *out == JSONL_OR_CSV) *out = CSV_BEFORE_HEADER;
  if ((o->quoting || o->header_line) && *out != CSV_BEFORE_HEADER)
    return KERF_ERROR(KERF_INVALID, "--quoting and --header-line are for CSV, and need --field");
  return NULL;
}

static kerf_status open_source(kerf_records *records) {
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
  records->is_regular = !is_standard && S_ISREG(info.st_mode);
  return kerf_inputs_add(lines->path, &info);
}

kerf_status kerf_records_open(const kerf_records_options *options, kerf_records **out) {
  *out = NULL;
  format chosen;
  KERF_TRY(choose_format(options, &chosen));
  kerf_records *records = kerf_alloc_zeroed(sizeof *records);
  if (!records) return kerf_out_of_memory();
  records->options = *options;
  records->format = chosen;
  kerf_status status = open_source(records);
  if (status)
    kerf_records_close(records);
  else
    *out = records;
  return status;
}

void kerf_records_close(kerf_records *records) {
  if (!records) return;
  kerf_rows_close(&records->rows);
  kerf_lines_close(&records->lines);
  if (records->lines.descriptor >= 0) close(records->lines.descriptor);
  json_decref(records->json);
  kerf_arena_release(&records->arena);
  kerf_free(records);
}

bool kerf_records_can_repeat(const kerf_records *records) { return records->is_regular; }

// A key as it stands, else a dotted path through objects.
static json_t *find_field(json_t *object, const char *field) {
  json_t *value = json_object_get(object, field);
  const char *dot = strchr(field, '.');
  if (value || !dot) return value;
  return find_field(json_object_getn(object, field, (size_t)(dot - field)), dot + 1);
}

static kerf_status no_text_in_json(kerf_records *records, const json_t *value) {
  enum { MOST_LISTED_BYTES = 400 };
  const kerf_lines *lines = &records->lines;
  const char *field = records->options.field, *key;
  if (field && value)
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID, "the field '%s' is %s", field,
                              json_is_null(value) ? "null, not a string" : "not a string");
  if (!json_is_object(records->json))
    return KERF_ERROR_ON_LINE(lines, lines->number, KERF_INVALID,
                              "the line is not a JSON object; JSONL has one on each line");
  kerf_text keys = {.arena = &records->arena};
  json_t *unused;
  json_object_foreach(records->json, key, unused) {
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

static kerf_status read_json(kerf_records *records, kerf_string line, kerf_string *out) {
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
  const char *field = records->options.field;
  const json_t *value = field ? find_field(records->json, field) : records->json;
  if (!json_is_string(value)) return no_text_in_json(records, value);
  *out = (kerf_string){json_string_value(value), json_string_length(value)};
  return NULL;
}

static kerf_status read_header(kerf_records *records) {
  const kerf_records_options *o = &records->options;
  bool has_quotes = !o->quoting || strcmp(o->quoting, "none") != 0;
  bool is_tsv = o->format ? strcmp(o->format, "tsv") == 0 : kerf_path_ends_with(o->path, ".tsv");
  kerf_csv *csv = &records->csv;
  *csv = (kerf_csv){&records->rows, .is_tsv = is_tsv, .has_one_header = o->header_line > 0,
                    .trusts_quotes = o->quoting != NULL};
  KERF_TRY(kerf_find_header(csv->rows, o->field, o->header_line, has_quotes, &csv->header));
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

// Sets `held` to the next row that is not blank, if there is one, and counts those before it.
static kerf_status read_row(kerf_records *records) {
  for (;;) {
    kerf_string text;
    bool is_blank = false;
    if (records->format == CSV) {
      KERF_TRY(kerf_csv_next(&records->csv, &text, &is_blank));
      // With one column, a blank line is how a spreadsheet writes an empty text.
      is_blank &= records->csv.header.count > 1;
    } else {
      KERF_TRY(kerf_lines_next(&records->lines, &text));
      is_blank = text.bytes && kerf_line_is_blank(text);
      if (text.bytes && !is_blank) KERF_TRY(read_json(records, text, &text));
    }
    if (!is_blank) {
      records->held = text;
      return NULL;
    }
    if (records->blanks++ == 0) records->first_blank = records->lines.number;
  }
}

static void note_skipped(const kerf_records *records, int64_t count, const char *what,
                         const char *where) {
  if (count)
    kerf_notify(&records->options.notifier, "%s: skipped %" PRId64 " %s%s%s", records->lines.path,
                count, what, count == 1 ? "" : "s", where);
}

static kerf_status next(kerf_records *records, kerf_string *out) {
  if (records->format > CSV) KERF_TRY(settle_format(records));
  if (records->format == LINES) return kerf_lines_next(&records->lines, out);
  if (!records->held.bytes) KERF_TRY(read_row(records));
  if (!records->held.bytes) {
    note_skipped(records, records->csv.headers_passed, "repeated header", "");
    note_skipped(records, records->blanks, "blank row", " at the end");
    records->csv.headers_passed = 0;
  }
  if (records->held.bytes && records->blanks) {
    if (!records->has_noted_blanks)
      kerf_notify(&records->options.notifier,
                  "%s: line %" PRId64 " is blank; each blank row counts as an empty text",
                  records->lines.path, records->first_blank);
    records->has_noted_blanks = true;
    records->blanks--;
    *out = (kerf_string){"", 0};
    return NULL;
  }
  *out = records->held;
  records->held = (kerf_string){0};
  records->blanks = 0;
  return NULL;
}

kerf_status kerf_records_next(kerf_records *records, kerf_string *out) {
  KERF_RETURN_GUARDED(scratch, next(records, out));
}

// The records of a file or a pipe, one after another: its lines, or fields of JSONL, CSV or
// Parquet. docs/embedding.md gives the rules.
#ifndef KERF_FORMATS_RECORDS_RECORDS_H
#define KERF_FORMATS_RECORDS_RECORDS_H

#include "formats/records/cells.h"

enum { KERF_MOST_TEXT_FIELDS = 30 };

typedef struct kerf_records kerf_records;

// Its strings are lent for the reader's life. All but `path` may be zero.
typedef struct kerf_records_options {
  const char *path;           // "-" is standard input.
  const char *format;         // "lines", "jsonl", "csv" or "parquet". The default goes by the name.
  const char *const *fields;  // Joined into the text. They end with NULL.
  const char *encoding;
  const char *quoting;  // Of CSV: "csv" or "none". The default refuses a row that fits both.
  int header_line;      // Of CSV, from 1. The default searches below any titles.
  const char *pair_field, *id_field;
  const atomic_bool *cancelled;  // Once it is set, a wait for input is an error.
  bool takes_lists;        // A field may be a list, and the id true or false. They are labels then.
  kerf_notifier notifier;  // Hears of lines that are skipped.
} kerf_records_options;

// All is valid UTF-8. A null text is an empty one.
typedef struct kerf_record {
  kerf_string text;  // Its bytes are NULL after the last record.
  kerf_string pair;  // Its bytes are NULL without a `pair_field`.
  kerf_cell id;
  int64_t line;  // Where it ends; in Parquet its row. Negative for a blank row.
} kerf_record;

// Reads nothing yet, and never blocks.
KERF_MUST_USE kerf_status kerf_records_open(const kerf_records_options *options,
                                            kerf_records **out);
void kerf_records_close(kerf_records *records);  // NULL is fine.
// Whether a file of this name has records, by its suffix.
bool kerf_names_records(kerf_arena *arena, const char *path);
// Of the ids so far.
const char *kerf_records_id_type(const kerf_records *records);

// The record lasts until the next call. After an error, which names the line, the reader can only
// be closed. One thread at a time may call it.
KERF_MUST_USE kerf_status kerf_records_next(kerf_records *records, kerf_record *out);
// Passes over records that are known to be sound, with less work.
KERF_MUST_USE kerf_status kerf_records_skip(kerf_records *records, int64_t count);

#endif

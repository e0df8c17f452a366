// The texts of a file or a pipe, one after another: its lines, a JSONL field or a CSV column.
// docs/embedding.md gives the rules.
#ifndef KERF_FORMATS_RECORDS_RECORDS_H
#define KERF_FORMATS_RECORDS_RECORDS_H

#include <stdatomic.h>

#include "formats/tokenizer/tokenizer.h"

typedef struct kerf_records kerf_records;

// Its strings are lent for the reader's life. All but `path` may be zero.
typedef struct kerf_records_options {
  const char *path;    // "-" is standard input.
  const char *format;  // "lines", "jsonl" or "csv". The default goes by the name and by `field`.
  const char *field;
  const char *encoding;
  const char *quoting;  // Of CSV: "csv" or "none". The default refuses a row that fits both.
  int header_line;      // Of CSV, from 1. The default searches below any titles.
  const atomic_bool *cancelled;  // Once it is set, a wait for input is an error.
  kerf_notifier notifier;        // Hears of lines that are skipped.
} kerf_records_options;

// Reads nothing yet, and never blocks.
KERF_MUST_USE kerf_status kerf_records_open(const kerf_records_options *options,
                                            kerf_records **out);
void kerf_records_close(kerf_records *records);  // NULL is fine.
// Whether opening the path again gives the same texts, which it does not for a pipe.
bool kerf_records_can_repeat(const kerf_records *records);

// Gives valid UTF-8 that lasts until the next call; `out->bytes` is NULL after the last text. After
// an error, which names the line, the reader can only be closed. One thread at a time may call it.
KERF_MUST_USE kerf_status kerf_records_next(kerf_records *records, kerf_string *out);

#endif

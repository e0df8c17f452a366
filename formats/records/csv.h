// One column of a CSV or TSV file. A row that could be read in two ways is an error.
#ifndef KERF_FORMATS_RECORDS_CSV_H
#define KERF_FORMATS_RECORDS_CSV_H

#include "formats/records/header.h"

// Set all but the last field.
typedef struct kerf_csv {
  kerf_rows *rows;
  kerf_header header;
  bool is_tsv;             // By the file's name, which tells where there is only one column.
  bool has_one_header;     // The user named its line, so a lone cell that equals it is a text.
  bool trusts_quotes;      // The user said that the file quotes its cells, or a row has shown it.
  int64_t headers_passed;  // Repeats of the header, as `cat *.csv` leaves them.
} kerf_csv;

// `cell->bytes` is NULL after the last row, and lasts until the next call. A row is blank if all
// its cells are empty, and none is quoted. Call it under a guard.
KERF_MUST_USE kerf_status kerf_csv_next(kerf_csv *csv, kerf_string *cell, bool *is_blank);

#endif

// Finding the header of a CSV or TSV file, below any titles, and the delimiter that it uses.
#ifndef KERF_FORMATS_RECORDS_HEADER_H
#define KERF_FORMATS_RECORDS_HEADER_H

#include "formats/records/rows.h"

enum { KERF_MOST_TITLE_LINES = 20 };

typedef struct kerf_header {
  int64_t line;
  bool has_titles;  // Some line above it has text.
  kerf_dialect dialect;
  const char **names;
  int count;
  int column;  // The one that was asked for.
} kerf_header;

// Reads up to and including the header that names `field`, which is on `line` unless that is 0.
// Where another line could be the header too, that is an error. With a NULL `field` the error lists
// the columns. Call it under a guard.
KERF_MUST_USE kerf_status kerf_find_header(kerf_rows *rows, const char *field, int line,
                                           bool has_quotes, kerf_header *out);
// Finds another column of that header, as it found the first.
KERF_MUST_USE kerf_status kerf_find_column(kerf_rows *rows, const kerf_header *header,
                                           const char *field, int *out);
// Compares as people do: in any letter case, and without the spaces around the cell.
bool kerf_cell_has_name(kerf_string cell, const char *name);

#endif

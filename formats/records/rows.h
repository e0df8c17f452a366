// Rows of cells, split by libcsv.
#ifndef KERF_FORMATS_RECORDS_ROWS_H
#define KERF_FORMATS_RECORDS_ROWS_H

#include <csv.h>

#include "formats/records/lines.h"

#define KERF_DELIMITERS ",\t;|"

typedef struct kerf_dialect {
  char delimiter;     // NUL if a row is one cell.
  bool has_quotes;    // Otherwise a quote is a character like any other.
  bool trims_spaces;  // Around each cell, outside its quotes.
  int most_lines;     // That a row may span. 0 sets no limit.
} kerf_dialect;

// Holds the row that was read last.
typedef struct kerf_rows {
  kerf_lines *lines;
  struct csv_parser parser;
  kerf_text text;          // The cells, each with a NUL after it,
  KERF_ARRAY(int) starts;  // and where each starts. There are none after the last row.
  int64_t first_line;
  int filled, filled_to;  // How many cells are not empty, and how many go up to the last of those.
  bool is_blank;          // No cell is filled or quoted.
  bool is_whole;
  // The first cell whose quotes do not enclose it, as in: "Yes," she said. Negative if none. With
  // such a cell, all of the row's quotes were taken as text.
  int misquoted;
} kerf_rows;

void kerf_rows_open(kerf_lines *lines, kerf_rows *out);
void kerf_rows_close(kerf_rows *rows);
// Call it under a guard.
KERF_MUST_USE kerf_status kerf_rows_next(kerf_rows *rows, kerf_dialect dialect);
kerf_string kerf_rows_cell(const kerf_rows *rows, int index);  // Empty past the row's end.
bool kerf_cell_is_number(kerf_string cell);

#endif

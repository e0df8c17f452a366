// The values of the fields that a job names, in one record.
#ifndef KERF_FORMATS_RECORDS_CELLS_H
#define KERF_FORMATS_RECORDS_CELLS_H

#include <jansson.h>

#include "formats/records/lines.h"

enum { KERF_ITEM_MARK = '\x1f' };

typedef enum kerf_cell_kind {
  KERF_CELL_TEXT,
  KERF_CELL_NUMBER,  // As JSON spells one.
  KERF_CELL_LIST,    // Its items have KERF_ITEM_MARK between them.
  KERF_CELL_DIGITS   // An integer in CSV, which is a number only if its whole column has such.
} kerf_cell_kind;

typedef struct kerf_cell {
  kerf_string value;  // A null has NULL bytes.
  kerf_cell_kind kind;
} kerf_cell;

// The type of a column of ids, by its name in SQL. It is empty until a value is seen.
typedef struct kerf_id_type {
  char name[32];
} kerf_id_type;

// Makes `type` one that holds the values of `other` too.
void kerf_widen_id_type(kerf_id_type *type, const char *other);
bool kerf_type_is_number(const char *name);
// The narrowest type for the cell, or "" for a null.
const char *kerf_type_of_cell(kerf_cell cell);
kerf_cell kerf_cell_of_csv(kerf_string text);

// Finds a field in `record`, which is the parse of `line`. With a NULL `field` the record itself is
// the text. Only an id may be a number, which keeps its digits. Call it under a guard.
KERF_MUST_USE kerf_status kerf_cell_of_json(const kerf_lines *lines, kerf_string line,
                                            json_t *record, const char *field, bool is_id,
                                            kerf_cell *out);
// The same for a field that is a list of strings or integers, or true or false, which count as 1
// and 0. Returns false if it is none of those. The cell lies in `text`.
bool kerf_cell_of_json_list(json_t *record, const char *field, kerf_text *text, kerf_cell *out);

#endif

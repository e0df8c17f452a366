// Reading the columns of a Parquet file, and making one of JSONL that kerf has written.
//
// DuckDB gets each file by its descriptor, so that no name is taken for a pattern or an address.
#ifndef KERF_FORMATS_RECORDS_PARQUET_H
#define KERF_FORMATS_RECORDS_PARQUET_H

#include "formats/records/duckdb.h"

// Starts a query that gives each of the columns as text, a few thousand rows at a time. A name may
// be a dotted path into a struct. `types` gets each one's type in SQL. Call it under a guard.
KERF_MUST_USE kerf_status kerf_parquet_read(kerf_duckdb *db, kerf_arena *arena, int descriptor,
                                            const char *const *names, int count, bool takes_lists,
                                            const char **types);

// The values are DuckDB's.
typedef enum kerf_column_kind {
  KERF_COLUMN_I32 = 4,
  KERF_COLUMN_I64 = 5,
  KERF_COLUMN_F32 = 10,
  KERF_COLUMN_TEXT = 17,
  KERF_COLUMN_LIST = 24,
  KERF_COLUMN_STRUCT = 25
} kerf_column_kind;

enum { KERF_MOST_MEMBERS = 8 };
typedef struct kerf_column_type {
  const char *name;
  kerf_column_kind kind;
  const struct kerf_column_type *members;  // A list has one. A struct's end with a NULL name.
  const char *cast;  // The type in SQL that a column of text becomes, or NULL.
} kerf_column_type;

// Each line of `from` is an object with exactly these members, in order and without spaces. `path`
// is for messages.
KERF_MUST_USE kerf_status kerf_parquet_write(const char *path, int from, int to,
                                             const kerf_column_type *columns);

#endif

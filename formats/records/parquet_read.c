#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "formats/records/cells.h"
#include "formats/records/parquet.h"

// Lists the names and the types of what a query would give.
static kerf_status describe(kerf_duckdb *db, kerf_arena *arena, const char *query,
                            kerf_texts out[2]) {
  KERF_TRY(kerf_duckdb_query(db, kerf_arena_printf(arena, "DESCRIBE %s", query)));
  for (bool has_row;;) {
    KERF_TRY(kerf_duckdb_next_row(db, &has_row));
    if (!has_row) return NULL;
    for (int i = 0; i < 2; i++) {
      kerf_string cell = kerf_duckdb_cell(db, i);
      KERF_PUSH(arena, out[i], kerf_arena_string(arena, cell.bytes, cell.length));
    }
  }
}

static bool has_column(const kerf_texts *columns, kerf_string name) {
  for (int i = 0; i < columns->count; i++)
    if (strlen(columns->at[i]) == name.length &&
        strncasecmp(columns->at[i], name.bytes, name.length) == 0)
      return true;
  return false;
}

static kerf_status no_such_column(const kerf_duckdb *db, kerf_arena *arena,
                                  const kerf_texts *columns, const char *name) {
  enum { MOST_LISTED = 20 };
  kerf_text listed = {arena};
  kerf_text_append(&listed, "", 0);
  for (int i = 0; i < columns->count && i < MOST_LISTED; i++)
    kerf_text_printf(&listed, "%s'%.60s'", i ? ", " : "", columns->at[i]);
  if (name)
    return KERF_ERROR_IN(db->path, KERF_INVALID, "has no column '%s'; it has %s", name,
                         listed.data);
  return KERF_ERROR_IN(db->path, KERF_INVALID,
                       "name the column of texts with --field; the file has %s", listed.data);
}

// NULL if the file lacks it.
static const char *expression_of(kerf_arena *arena, const kerf_texts *columns, const char *name) {
  kerf_string part = {name, strlen(name)};
  if (has_column(columns, part)) return kerf_sql_name(arena, part);
  part.length = strcspn(name, ".");
  if (!has_column(columns, part)) return NULL;
  kerf_text path = {arena};
  for (;; part.bytes += part.length + 1) {
    part.length = strcspn(part.bytes, ".");
    kerf_text_printf(&path, "%s%s", path.length ? "." : "", kerf_sql_name(arena, part));
    if (!part.bytes[part.length]) return path.data;
  }
}

kerf_status kerf_parquet_read(kerf_duckdb *db, kerf_arena *arena, int descriptor,
                              const char *const *names, int count, bool takes_lists,
                              const char **types) {
  KERF_TRY(kerf_duckdb_open(db));
  const char *from = kerf_arena_printf(
      arena, "FROM read_parquet('/proc/self/fd/%d', hive_partitioning = false)", descriptor);
  kerf_texts all[2] = {0};
  KERF_TRY_IN(describe(db, arena, kerf_arena_printf(arena, "SELECT * %s", from), all),
              "reading it as Parquet; it may be cut off or damaged");
  kerf_text query = {arena};
  for (int i = 0; i < count; i++) {
    const char *expression = names[i] ? expression_of(arena, all, names[i]) : NULL;
    if (!expression) return no_such_column(db, arena, all, names[i]);
    kerf_texts one[2] = {0};
    KERF_TRY(describe(db, arena, kerf_arena_printf(arena, "SELECT %s %s", expression, from), one));
    types[i] = one[1].count ? one[1].at[0] : "";
    const char *bracket = strchr(types[i], '[');
    bool is_list = takes_lists && bracket && strcmp(bracket, "[]") == 0;
    if (is_list)
      expression =
          kerf_arena_printf(arena, "array_to_string(%s, chr(%d))", expression, KERF_ITEM_MARK);
    if (strpbrk(types[i], is_list ? "'\"" : "['\"") || kerf_starts_with(types[i], "STRUCT") ||
        kerf_starts_with(types[i], "MAP"))
      return KERF_ERROR_IN(
          db->path, KERF_INVALID,
          "the column '%s' is %.200s, and must hold one text or number in each row", names[i],
          types[i]);
    bool decodes = strcmp(types[i], "BLOB") == 0;
    if (decodes) types[i] = "VARCHAR";
    kerf_text_printf(&query, "%s %s(%s)::VARCHAR", i ? "," : "SELECT", decodes ? "decode" : "",
                     expression);
  }
  kerf_text_printf(&query, " %s", from);
  return kerf_duckdb_query(db, query.data);
}

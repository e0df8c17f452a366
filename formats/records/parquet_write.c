// DuckDB copies the rows to the file from a table function, which parses them by their types.
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/shape.h"
#include "base/text.h"
#include "formats/file.h"
#include "formats/records/parquet.h"

enum { CHUNK_ROWS = 2048, CHUNK_BYTES = 8 << 20, GROUP_BYTES = 64 << 20, MOST_GROUP_ROWS = 122880 };

typedef struct writer {
  kerf_duckdb db;
  const kerf_column_type *columns;
  FILE *from;
  char *line;
  size_t capacity;
  const char *at, *end;  // In the line.
} writer;

static _Thread_local writer *current;  // DuckDB has no threads, so it calls back on this one.

static void *make_type(const kerf_duckdb *db, const kerf_column_type *type) {
  if (!type->members) return db->duckdb_create_logical_type((int)type->kind);
  void *members[KERF_MOST_MEMBERS];
  const char *names[KERF_MOST_MEMBERS];
  uint64_t count = 0;
  do {
    names[count] = type->members[count].name;
    members[count] = make_type(db, &type->members[count]);
  } while (++count, type->kind == KERF_COLUMN_STRUCT && type->members[count].name);
  void *made = type->kind == KERF_COLUMN_LIST
                   ? db->duckdb_create_list_type(members[0])
                   : db->duckdb_create_struct_type(members, names, count);
  while (count > 0) db->duckdb_destroy_logical_type(&members[--count]);
  return made;
}

static void declare_columns(void *info) {
  for (const kerf_column_type *column = current->columns; column->name; column++) {
    void *type = make_type(&current->db, column);
    char name[] = {(char)('a' + (column - current->columns)), 0};
    current->db.duckdb_bind_add_result_column(info, name, type);
    current->db.duckdb_destroy_logical_type(&type);
  }
}

static void start_rows(KERF_UNUSED void *info) {}

static bool pass(writer *w, char mark) { return *w->at == mark && ++w->at; }

// Passes what comes before a member's value.
static bool pass_key(writer *w, bool is_first) {
  if (!pass(w, is_first ? '{' : ',') || !pass(w, '"')) return false;
  for (; w->at < w->end && *w->at != '"'; w->at++) w->at += *w->at == '\\';
  return w->at < w->end && pass(w, '"') && pass(w, ':');
}

static bool put_text(writer *w, void *vector, uint64_t row) {
  const kerf_duckdb *db = &w->db;
  if (*w->at != '"') {  // A number, or null.
    size_t length = strcspn(w->at, ",}]");
    db->duckdb_vector_assign_string_element_len(vector, row, w->at, length);
    if (*w->at == 'n') {
      db->duckdb_vector_ensure_validity_writable(vector);
      db->duckdb_validity_set_row_invalid(db->duckdb_vector_get_validity(vector), row);
    }
    w->at += length;
    return true;
  }
  json_error_t end;
  json_t *text = json_loadb(w->at, (size_t)(w->end - w->at),
                            JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &end);
  if (!text) return false;
  db->duckdb_vector_assign_string_element_len(vector, row, json_string_value(text),
                                              json_string_length(text));
  json_decref(text);
  w->at += end.position;
  return true;
}

static bool put_value(writer *w, const kerf_column_type *type, void *vector, uint64_t row);

static bool put_list(writer *w, const kerf_column_type *member, void *vector, uint64_t row) {
  const kerf_duckdb *db = &w->db;
  uint64_t first = db->duckdb_list_vector_get_size(vector), end = first;
  for (bool more = pass(w, '[') && *w->at != ']'; more; more = pass(w, ','), end++)
    if (db->duckdb_list_vector_reserve(vector, end + 1) ||
        !put_value(w, member, db->duckdb_list_vector_get_child(vector), end) ||
        db->duckdb_list_vector_set_size(vector, end + 1))
      return false;
  memcpy((uint64_t *)db->duckdb_vector_get_data(vector) + 2 * row, (uint64_t[]){first, end - first},
         2 * sizeof first);
  return pass(w, ']');
}

static bool put_value(writer *w, const kerf_column_type *type, void *vector, uint64_t row) {
  if (type->kind == KERF_COLUMN_TEXT) return put_text(w, vector, row);
  if (type->kind == KERF_COLUMN_LIST) return put_list(w, type->members, vector, row);
  if (type->kind == KERF_COLUMN_STRUCT) {
    for (uint64_t i = 0; type->members[i].name; i++)
      if (!pass_key(w, i == 0) ||
          !put_value(w, &type->members[i], w->db.duckdb_struct_vector_get_child(vector, i), row))
        return false;
    return pass(w, '}');
  }
  void *data = w->db.duckdb_vector_get_data(vector);
  bool is_quoted = pass(w, '"');  // As "nan" is.
  char *end;
  if (type->kind == KERF_COLUMN_F32)
    ((float *)data)[row] = strtof(w->at, &end);
  else if (type->kind == KERF_COLUMN_I32)
    ((int32_t *)data)[row] = (int32_t)strtol(w->at, &end, 10);
  else
    ((int64_t *)data)[row] = strtoll(w->at, &end, 10);
  w->at = end;
  return !is_quoted || pass(w, '"');
}

static void give_rows(void *info, void *chunk) {
  writer *w = current;
  uint64_t rows = 0;
  bool is_sound = true;
  for (ssize_t length, bytes = 0; is_sound && rows < CHUNK_ROWS && bytes < CHUNK_BYTES &&
                                  (length = getline(&w->line, &w->capacity, w->from)) > 0;
       rows++, bytes += length) {
    w->at = w->line;
    w->end = w->line + length;
    for (uint64_t i = 0; is_sound && w->columns[i].name; i++)
      is_sound = pass_key(w, i == 0) &&
                 put_value(w, &w->columns[i], w->db.duckdb_data_chunk_get_vector(chunk, i), rows);
  }
  if (!is_sound || (rows == 0 && !feof(w->from)))
    w->db.duckdb_function_set_error(info, "its finished rows cannot be read back");
  else
    w->db.duckdb_data_chunk_set_size(chunk, rows);
}

// The first row stands for all, in the size of a group.
static int64_t group_rows(writer *w) {
  ssize_t length = getline(&w->line, &w->capacity, w->from);
  rewind(w->from);
  return kerf_min(kerf_max(GROUP_BYTES / kerf_max(length, 1), 1), MOST_GROUP_ROWS);
}

static kerf_status copy_rows(kerf_arena *scratch, writer *w, int to) {
  kerf_duckdb *db = &w->db;
  KERF_TRY(kerf_duckdb_open(db));
  void *function = db->duckdb_create_table_function();
  db->duckdb_table_function_set_name(function, "kerf_rows");
  db->duckdb_table_function_set_bind(function, declare_columns);
  db->duckdb_table_function_set_init(function, start_rows);
  db->duckdb_table_function_set_function(function, give_rows);
  db->duckdb_register_table_function(db->connection, function);
  db->duckdb_destroy_table_function(&function);
  kerf_text sql = {scratch};
  for (int i = 0; w->columns[i].name; i++) {
    const kerf_column_type *column = &w->columns[i];
    kerf_text_printf(&sql, "%s %c%s%s AS %s", i ? "," : "COPY (SELECT", 'a' + i,
                     column->cast ? "::" : "", column->cast ? column->cast : "",
                     kerf_sql_name(scratch, (kerf_string){column->name, strlen(column->name)}));
  }
  rewind(w->from);
  kerf_text_printf(&sql,
                   " FROM kerf_rows()) TO '/proc/self/fd/%d' (FORMAT PARQUET, USE_TMP_FILE false, "
                   "ROW_GROUP_SIZE %" PRId64 ")",
                   to, group_rows(w));
  return kerf_duckdb_query(db, sql.data);
}

static kerf_status copy_guarded(writer *w, int to) {
  KERF_RETURN_GUARDED(scratch, copy_rows(scratch, w, to));
}

kerf_status kerf_parquet_write(const char *path, int from, int to,
                               const kerf_column_type *columns) {
  int own = dup(from);
  writer w = {{path}, columns, own < 0 ? NULL : fdopen(own, "r")};
  if (!w.from) {
    int error = errno;
    if (own >= 0) close(own);
    return kerf_cannot_write(path, error);
  }
  current = &w;
  kerf_status status = copy_guarded(&w, to);
  kerf_duckdb_close(&w.db);
  current = NULL;
  free(w.line);
  (void)fclose(w.from);
  return status;
}

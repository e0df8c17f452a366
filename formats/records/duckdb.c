#include "formats/records/duckdb.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define OWN_FOLDER ".local/share/kerf/duckdb"

typedef struct places {
  char own[PATH_MAX], active[PATH_MAX];
  const char *files[4];
} places;

static const char *const *list_places(places *out) {
  const char *named = getenv("KERF_DUCKDB"), *home = getenv("HOME"),
             *conda = getenv("CONDA_PREFIX");
  *out = (places){.files = {named ? named : "libduckdb.so", named ? NULL : out->own,
                            conda ? out->active : NULL}};
  (void)snprintf(out->own, PATH_MAX, "%s/" OWN_FOLDER "/lib/libduckdb.so", home ? home : "");
  (void)snprintf(out->active, PATH_MAX, "%s/lib/libduckdb.so", conda ? conda : "");
  return out->files;
}

void kerf_duckdb_preload(void) {
  places all;
  for (const char *const *file = list_places(&all); *file; file++) {
    const char *slash = strrchr(*file, '/');
    if (!slash || access(*file, R_OK) != 0) continue;
    char beside[PATH_MAX];
    (void)snprintf(beside, sizeof beside, "%.*s/libstdc++.so.6", (int)(slash - *file), *file);
    (void)dlopen(beside, RTLD_LAZY | RTLD_LOCAL);
    return;
  }
}

static kerf_status load_library(kerf_duckdb *db) {
  static const char *const symbols[] = {KERF_DUCKDB_FUNCTIONS(KERF_FUNCTION_SYMBOL) NULL};
  kerf_status status =
      kerf_library_open("DuckDB", list_places(&(places){0}), symbols, &db->duckdb_create_config);
  if (!status) return NULL;
  kerf_status advice =
      KERF_ERROR_IN(db->path, KERF_UNSUPPORTED,
                    "Parquet needs libduckdb; install it with 'micromamba create -p ~/" OWN_FOLDER
                    " -c conda-forge libduckdb', or name it in KERF_DUCKDB (%s)",
                    kerf_status_message(status));
  kerf_status_free(status);
  return advice;
}

kerf_status kerf_duckdb_open(kerf_duckdb *db) {
  // It must neither download anything, nor keep a file's bytes. An older one lacks some settings.
  static const char *const settings[][2] = {{"threads", "1"},
                                            {"autoinstall_known_extensions", "false"},
                                            {"autoload_known_extensions", "false"},
                                            {"temp_directory", ""}};
  KERF_TRY(load_library(db));
  void *config;
  if (db->duckdb_create_config(&config)) return kerf_out_of_memory();
  for (size_t i = 0; i < KERF_COUNT(settings); i++)
    db->duckdb_set_config(config, settings[i][0], settings[i][1]);
  bool failed = db->duckdb_open_ext(NULL, &db->database, config, NULL) ||
                db->duckdb_connect(db->database, &db->connection);
  db->duckdb_destroy_config(&config);
  if (failed) return KERF_ERROR_IN(db->path, KERF_SYSTEM, "DuckDB cannot start");
  kerf_status_free(kerf_duckdb_query(db, "SET enable_external_file_cache = false"));
  return NULL;
}

static void end_query(kerf_duckdb *db) {
  if (db->chunk) db->duckdb_destroy_data_chunk(&db->chunk);
  if (db->has_result) db->duckdb_destroy_result(&db->result);
  if (db->statement) db->duckdb_destroy_prepare(&db->statement);
  db->has_result = false;
  db->chunks = db->row = db->rows = 0;
}

void kerf_duckdb_close(kerf_duckdb *db) {
  end_query(db);
  if (db->connection) db->duckdb_disconnect(&db->connection);
  if (db->database) db->duckdb_close(&db->database);
}

static kerf_status failure(const kerf_duckdb *db, const char *message) {
  if (!message) message = "no cause given";
  return KERF_ERROR_IN(db->path, KERF_INVALID, "%.*s", (int)strcspn(message, "\n"), message);
}

kerf_status kerf_duckdb_query(kerf_duckdb *db, const char *sql) {
  end_query(db);
  if (db->duckdb_prepare(db->connection, sql, &db->statement))
    return failure(db, db->duckdb_prepare_error(db->statement));
  db->has_result = true;
  return db->duckdb_execute_prepared_streaming(db->statement, &db->result)
             ? failure(db, db->duckdb_result_error(&db->result))
             : NULL;
}

kerf_status kerf_duckdb_next_row(kerf_duckdb *db, bool *has_row) {
  *has_row = ++db->row < db->rows;
  if (*has_row) return NULL;
  if (db->chunk) db->duckdb_destroy_data_chunk(&db->chunk);
  db->chunk = db->duckdb_result_is_streaming(db->result)
                  ? db->duckdb_stream_fetch_chunk(db->result)
                  : db->duckdb_result_get_chunk(db->result, db->chunks++);
  db->row = 0;
  db->rows = db->chunk ? db->duckdb_data_chunk_get_size(db->chunk) : 0;
  *has_row = db->rows > 0;
  const char *error = db->duckdb_result_error(&db->result);
  return error ? failure(db, error) : NULL;
}

kerf_string kerf_duckdb_cell(const kerf_duckdb *db, int column) {
  // A short text lies where the last two fields are.
  typedef struct stored_text {
    uint32_t length;
    char start[4];
    const char *whole;
  } stored_text;
  void *vector = db->duckdb_data_chunk_get_vector(db->chunk, (uint64_t)column);
  const uint64_t *valid = db->duckdb_vector_get_validity(vector);
  if (valid && !(valid[db->row / 64] >> db->row % 64 & 1)) return (kerf_string){0};
  const stored_text *text = (const stored_text *)db->duckdb_vector_get_data(vector) + db->row;
  bool is_short = text->length <= sizeof *text - sizeof text->length;
  return (kerf_string){is_short ? (const char *)text + sizeof text->length : text->whole,
                       text->length};
}

const char *kerf_sql_name(kerf_arena *arena, kerf_string name) {
  kerf_text text = {arena};
  kerf_text_append(&text, "\"", 1);
  for (size_t i = 0; i < name.length; i++)
    kerf_text_append(&text, name.bytes[i] == '"' ? "\"\"" : &name.bytes[i],
                     name.bytes[i] == '"' ? 2 : 1);
  kerf_text_append(&text, "\"", 1);
  return text.data;
}

// DuckDB, which reads and writes Parquet. It is opened at run time; 0.10 and later work.
#ifndef KERF_FORMATS_RECORDS_DUCKDB_H
#define KERF_FORMATS_RECORDS_DUCKDB_H

#include "base/library.h"
#include "formats/tokenizer/tokenizer.h"

typedef struct kerf_duck_result {
  uint64_t opaque[6];
} kerf_duck_result;

#define KERF_DUCKDB_FUNCTIONS(F)                                                                 \
  F(int, duckdb_create_config, , (void **))                                                      \
  F(int, duckdb_set_config, , (void *, const char *, const char *))                              \
  F(void, duckdb_destroy_config, , (void **))                                                    \
  F(int, duckdb_open_ext, , (const char *, void **, void *, char **))                            \
  F(void, duckdb_close, , (void **))                                                             \
  F(int, duckdb_connect, , (void *, void **))                                                    \
  F(void, duckdb_disconnect, , (void **))                                                        \
  F(int, duckdb_prepare, , (void *, const char *, void **))                                      \
  F(const char *, duckdb_prepare_error, , (void *))                                              \
  F(void, duckdb_destroy_prepare, , (void **))                                                   \
  F(int, duckdb_execute_prepared_streaming, , (void *, kerf_duck_result *))                      \
  F(const char *, duckdb_result_error, , (kerf_duck_result *))                                   \
  F(void, duckdb_destroy_result, , (kerf_duck_result *))                                         \
  F(bool, duckdb_result_is_streaming, , (kerf_duck_result))                                      \
  F(void *, duckdb_stream_fetch_chunk, , (kerf_duck_result))                                     \
  F(void *, duckdb_result_get_chunk, , (kerf_duck_result, uint64_t))                             \
  F(void, duckdb_destroy_data_chunk, , (void **))                                                \
  F(uint64_t, duckdb_data_chunk_get_size, , (void *))                                            \
  F(void, duckdb_data_chunk_set_size, , (void *, uint64_t))                                      \
  F(void *, duckdb_data_chunk_get_vector, , (void *, uint64_t))                                  \
  F(void *, duckdb_vector_get_data, , (void *))                                                  \
  F(uint64_t *, duckdb_vector_get_validity, , (void *))                                          \
  F(void, duckdb_vector_ensure_validity_writable, , (void *))                                    \
  F(void, duckdb_validity_set_row_invalid, , (uint64_t *, uint64_t))                             \
  F(void, duckdb_vector_assign_string_element_len, , (void *, uint64_t, const char *, uint64_t)) \
  F(void *, duckdb_list_vector_get_child, , (void *))                                            \
  F(uint64_t, duckdb_list_vector_get_size, , (void *))                                           \
  F(int, duckdb_list_vector_set_size, , (void *, uint64_t))                                      \
  F(int, duckdb_list_vector_reserve, , (void *, uint64_t))                                       \
  F(void *, duckdb_struct_vector_get_child, , (void *, uint64_t))                                \
  F(void *, duckdb_create_logical_type, , (int))                                                 \
  F(void *, duckdb_create_list_type, , (void *))                                                 \
  F(void *, duckdb_create_struct_type, , (void **, const char **, uint64_t))                     \
  F(void, duckdb_destroy_logical_type, , (void **))                                              \
  F(void *, duckdb_create_table_function, , (void))                                              \
  F(void, duckdb_destroy_table_function, , (void **))                                            \
  F(void, duckdb_table_function_set_name, , (void *, const char *))                              \
  F(void, duckdb_table_function_set_bind, , (void *, void (*)(void *)))                          \
  F(void, duckdb_table_function_set_init, , (void *, void (*)(void *)))                          \
  F(void, duckdb_table_function_set_function, , (void *, void (*)(void *, void *)))              \
  F(int, duckdb_register_table_function, , (void *, void *))                                     \
  F(void, duckdb_bind_add_result_column, , (void *, const char *, void *))                       \
  F(void, duckdb_function_set_error, , (void *, const char *))

// A database in memory, with one query at a time. Set `path`, and leave the rest zero.
typedef struct kerf_duckdb {
  const char *path;  // Of the file that messages name.
  KERF_DUCKDB_FUNCTIONS(KERF_FUNCTION_POINTER)
  void *database, *connection, *statement, *chunk;
  kerf_duck_result result;
  bool has_result;
  uint64_t chunks, row, rows;  // The row is one of the chunk's.
} kerf_duckdb;

// Without the library, the error says how to install it.
KERF_MUST_USE kerf_status kerf_duckdb_open(kerf_duckdb *db);
void kerf_duckdb_close(kerf_duckdb *db);
KERF_MUST_USE kerf_status kerf_duckdb_query(kerf_duckdb *db, const char *sql);
KERF_MUST_USE kerf_status kerf_duckdb_next_row(kerf_duckdb *db, bool *has_row);
// Of a column of text, in that row. A null has NULL bytes.
kerf_string kerf_duckdb_cell(const kerf_duckdb *db, int column);
// The name in SQL's quotes.
const char *kerf_sql_name(kerf_arena *arena, kerf_string name);

// A process has one C++ runtime, and conda-forge's DuckDB needs the newer one that lies beside it.
// This loads that, so call it before hwloc or MPI can bring in the system's.
void kerf_duckdb_preload(void);

#endif

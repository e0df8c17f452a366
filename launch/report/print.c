#include "launch/report/print.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/shape.h"
#include "base/text.h"

enum { MAX_COLUMNS = 10 };

const char *kerf_bytes_text(kerf_arena *arena, double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < KERF_COUNT(units); unit++) bytes /= 1024;
  return kerf_arena_printf(arena, "%.*f %s", unit > 0, bytes, units[unit]);
}

const char *kerf_type_text(kerf_arena *arena, const kerf_type *type) {
  return kerf_arena_printf(arena, "%s", KERF_TYPE_TEXT(type));
}

const char *kerf_mesh_text(kerf_arena *arena, const kerf_mesh_info *mesh) {
  kerf_text text = {.arena = arena};
  for (int i = 0; i < mesh->axis_count; i++)
    kerf_text_printf(&text, "%s%s=%d", i ? "," : "", mesh->names[i], mesh->sizes[i]);
  return text.length ? kerf_printable(arena, text.data) : "one device";
}

const char *kerf_transport_text(kerf_arena *arena, const kerf_session *session) {
  const char *transport = kerf_session_transport(session),
             *provider = kerf_session_provider(session);
  return *provider ? kerf_arena_printf(arena, "%s (%s)", transport, provider) : transport;
}

const char *kerf_shard_text(kerf_arena *arena, const kerf_tensor_info *tensor) {
  if (!tensor->shard) return "";
  kerf_text text = {.arena = arena};
  kerf_text_printf(&text, "[");
  for (int d = 0; d < tensor->type.shape.rank; d++) {
    const char *const *axes = tensor->shard[d];
    bool several = axes[0] && axes[1];
    kerf_text_printf(&text, "%s%s%s", d ? ", " : "", several ? "[" : "",
                     axes[0] ? axes[0] : "null");
    for (int i = 1; several && axes[i]; i++)
      kerf_text_printf(&text, ", %s%s", axes[i], axes[i + 1] ? "" : "]");
  }
  kerf_text_printf(&text, "]");
  return kerf_printable(arena, text.data);
}

void kerf_table_row(kerf_table *table, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *row = KERF_NEW(table->arena, char, size);
  va_start(args, format);
  (void)vsnprintf(row, size, format, args);
  va_end(args);
  for (const char *column = table->align; *column; column++)
    KERF_PUSH(table->arena, table->cells, row ? strsep(&row, "\t") : "");
}

void kerf_table_print(const kerf_table *table, int indent) {
  int columns = (int)strlen(table->align), widths[MAX_COLUMNS] = {0};
  assert(columns > 0 && columns <= MAX_COLUMNS);
  for (int i = 0; i < table->cells.count; i++)
    widths[i % columns] = (int)kerf_max(widths[i % columns], (int64_t)strlen(table->cells.at[i]));
  // Spaces are held back until a cell follows them, so that no line ends in any.
  int pending = indent;
  for (int i = 0; i < table->cells.count; i++) {
    const char *cell = table->cells.at[i];
    int column = i % columns, slack = widths[column] - (int)strlen(cell);
    bool right = table->align[column] == '>';
    pending += right ? slack : 0;
    if (*cell) printf("%*s%s", pending, "", cell);
    pending = (*cell ? 0 : pending) + (right ? 0 : slack) + (widths[column] ? 2 : 0);
    if (column + 1 < columns) continue;
    putchar('\n');
    pending = indent;
  }
}

json_t *kerf_json_mesh(const kerf_mesh_info *mesh) {
  json_t *axes = json_object();
  for (int i = 0; i < mesh->axis_count; i++) {
    json_t *name = kerf_json_text(mesh->names[i]);
    json_object_set_new(axes, json_string_value(name), json_integer(mesh->sizes[i]));
    json_decref(name);
  }
  return axes;
}

json_t *kerf_json_shape(const kerf_shape *shape) {
  if (shape->rank == KERF_DYNAMIC) return json_null();
  json_t *sizes = json_array();
  for (int d = 0; d < shape->rank; d++)
    json_array_append_new(
        sizes, shape->dims[d] == KERF_DYNAMIC ? json_null() : json_integer(shape->dims[d]));
  return sizes;
}

static json_t *json_axes(const char *const *axes) {
  if (!axes[0] || !axes[1]) return kerf_json_text(axes[0]);
  json_t *list = json_array();
  for (; *axes; axes++) json_array_append_new(list, kerf_json_text(*axes));
  return list;
}

json_t *kerf_json_tensor(const kerf_tensor_info *tensor) {
  json_t *shard = tensor->shard ? json_array() : json_null();
  for (int d = 0; tensor->shard && d < tensor->type.shape.rank; d++)
    json_array_append_new(shard, json_axes(tensor->shard[d]));
  return json_pack("{so, ss, so, so}", "name", kerf_json_text(tensor->name), "dtype",
                   kerf_dtype_name(tensor->type.dtype), "shape",
                   kerf_json_shape(&tensor->type.shape), "shard", shard);
}

kerf_status kerf_json_print(json_t *object, bool exact) {
  if (!object) return kerf_out_of_memory();
  // A failed write shows when the program flushes its output.
  json_dumpf(object, stdout, JSON_REAL_PRECISION(exact ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG));
  putchar('\n');
  json_decref(object);
  return NULL;
}

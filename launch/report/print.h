// Printing reports, as aligned text or as JSON. Text that is returned lives in `arena`.
#ifndef KERF_LAUNCH_REPORT_PRINT_H
#define KERF_LAUNCH_REPORT_PRINT_H

#include <jansson.h>

#include "base/text.h"
#include "formats/json_values.h"
#include "kerf/inspect.h"

const char *kerf_bytes_text(kerf_arena *arena, double bytes);               // "1.5 MiB"
const char *kerf_type_text(kerf_arena *arena, const kerf_type *type);       // "2x?xf32"
const char *kerf_mesh_text(kerf_arena *arena, const kerf_mesh_info *mesh);  // "data=2,model=2"
const char *kerf_transport_text(kerf_arena *arena, const kerf_session *session);  // "ofi (tcp)"
// "[model, null]", as in a placement file; empty if nothing says how the tensor is split.
const char *kerf_shard_text(kerf_arena *arena, const kerf_tensor_info *tensor);

// Start with `{.arena = arena, .align = "<>>"}`: a character for each column, left or right.
typedef struct kerf_table {
  kerf_arena *arena;
  const char *align;
  KERF_ARRAY(const char *) cells;
} kerf_table;
// Tabs in `format` itself separate the cells. A text from outside must be made printable first.
void kerf_table_row(kerf_table *table, const char *format, ...) KERF_PRINTF(2);
void kerf_table_print(const kerf_table *table, int indent);

json_t *kerf_json_mesh(const kerf_mesh_info *mesh);
json_t *kerf_json_shape(const kerf_shape *shape);  // With null for what is dynamic.
json_t *kerf_json_tensor(const kerf_tensor_info *tensor);
// Consumes `object`, which is NULL if there was no memory to make it. `exact` gives numbers the
// digits of an f64, and not those of an f32.
KERF_MUST_USE kerf_status kerf_json_print(json_t *object, bool exact);

#endif

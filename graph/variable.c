#include "graph/variable.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "graph/ops/common/walk.h"

static kerf_status read_dense(const kerf_variable *self, const kerf_box *box, void *out) {
  kerf_strided from = kerf_strided_of(&(kerf_tensor){self->type, (void *)self->source}, box->start);
  kerf_copy_view(&(kerf_tensor){{self->type.dtype, box->shape}, out}, &from);
  return NULL;
}

static kerf_status read_splat(const kerf_variable *self, const kerf_box *box, void *out) {
  kerf_fill_tensor(&(kerf_tensor){{self->type.dtype, box->shape}, out}, self->source);
  return NULL;
}

static kerf_status identify_dense(const kerf_variable *self, uint64_t *out) {
  size_t bytes = kerf_type_bytes(&self->type);
  *out = bytes > 0 ? kerf_digest(0, self->source, bytes) : 0;
  return NULL;
}

static kerf_status identify_splat(const kerf_variable *self, uint64_t *out) {
  *out = kerf_hash(0, self->source, kerf_dtype_size(self->type.dtype));
  return NULL;
}

void kerf_variable_from_memory(kerf_variable *variable, const void *data, bool splat) {
  variable->source = data;
  variable->reads_in_parts = true;
  variable->read = splat ? read_splat : read_dense;
  variable->identify = splat ? identify_splat : identify_dense;
}

// A compressed tensor is unpacked from its start for each read, so it gets few and large pieces.
static int64_t rows_in_piece(const kerf_variable *variable, int64_t row_bytes) {
  int64_t piece_bytes = variable->reads_in_parts ? 1 << 20 : 256 << 20;
  return kerf_max(1, piece_bytes / row_bytes);
}

kerf_status kerf_variable_digest(const kerf_variable *variable, kerf_digest_share *share) {
  const kerf_type *type = &variable->type;
  int64_t bytes = (int64_t)kerf_type_bytes(type);
  if (bytes == 0) return NULL;
  int64_t rows = type->shape.rank ? type->shape.dims[0] : 1, row_bytes = bytes / rows;
  int64_t step = kerf_min(rows, rows_in_piece(variable, row_bytes));
  const char *name = variable->name ? variable->name : "";
  uint64_t seed = kerf_hash(0, name, strlen(name));
  void *piece = kerf_alloc((size_t)(step * row_bytes));
  kerf_status status = piece ? NULL : kerf_out_of_memory();
  for (int64_t row = 0; row < rows && !status; row += step) {
    if (share->pieces++ % share->count != share->index) continue;
    kerf_box box = {.shape = type->shape, .start = {row}};
    box.shape.dims[0] = kerf_min(step, rows - row);
    status = variable->read(variable, &box, piece);
    if (!status)
      share->sum +=
          kerf_digest(seed + (uint64_t)row, piece, (size_t)(box.shape.dims[0] * row_bytes));
  }
  kerf_free(piece);
  return status;
}

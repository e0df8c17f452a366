#include "runtime/execute/load.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "graph/variable.h"
#include "kernels/cpu/matmul/pack.h"

enum {
  PART_BYTES = 128 << 10,
  // A part that is packed has at least a panel's width of rows, and each thread holds one.
  LONGEST_PACKED_ROW = 1 << 14
};

// A run of a variable's first dimension.
typedef struct part {
  const kerf_weight_load *load;
  int64_t first, rows;
} part;

typedef struct loader {
  const kerf_isa *isa;
  KERF_ARRAY(part) parts;
  size_t thread_bytes;
  char *unpacked;
  _Atomic(kerf_status) failure;
} loader;

kerf_box kerf_variable_box(const kerf_op *variable) {
  kerf_box box = {.shape = variable->attrs->type.shape};
  for (int d = 0; d < box.shape.rank; d++) box.start[d] = variable->attrs->variable.start.at[d];
  return box;
}

static bool is_transposed(const kerf_pack *pack) { return pack->from.column_stride != 1; }

// Whether the pack is of all of a matrix, or of its transpose.
static bool packs_whole(const kerf_pack *pack, const kerf_shape *shape) {
  if (pack->arithmetic || pack->winograd || kerf_shape_count(&pack->batch) != 1 || shape->rank != 2)
    return false;
  const kerf_matrices *from = &pack->from;
  int64_t rows = shape->dims[0], columns = shape->dims[1];
  return is_transposed(pack) ? pack->n == rows && pack->k == columns && from->row_stride == 1 &&
                                   from->column_stride == columns
                             : pack->k == rows && pack->n == columns && from->row_stride == columns;
}

bool kerf_loads_in_parts(const kerf_weight_need *need) {
  const kerf_op *op = need->value->op;
  const kerf_shape *shape = &need->value->type.shape;
  if (op->code != KERF_OP_VARIABLE || shape->rank == 0 || kerf_shape_count(shape) == 0)
    return false;
  const kerf_variable *variable = op->attrs->variable.source;
  if (!variable->read || !variable->reads_in_parts) return false;
  return !need->pack || (packs_whole(need->pack, shape) && shape->dims[1] <= LONGEST_PACKED_ROW);
}

static int64_t row_bytes(const kerf_weight_need *need) {
  return (int64_t)kerf_type_bytes(&need->value->type) / need->value->type.shape.dims[0];
}

static void pack_part(const kerf_isa *isa, const part *p, const float *from) {
  const kerf_pack *pack = p->load->need->pack;
  float *panels = (float *)p->load->out;
  kerf_packing down = {from, &pack->from, p->rows, pack->n, panels, pack->k, p->first};
  kerf_packing across = {from, &pack->from, pack->k, p->rows, panels + p->first * pack->k, pack->k};
  kerf_pack_panels(isa, is_transposed(pack) ? &across : &down);
}

static void load_part(void *context, int64_t index, int thread) {
  loader *l = context;
  if (atomic_load(&l->failure)) return;
  const part *p = &l->parts.at[index];
  const kerf_weight_need *need = p->load->need;
  const kerf_variable *variable = need->value->op->attrs->variable.source;
  kerf_box box = kerf_variable_box(need->value->op);
  box.start[0] += p->first;
  box.shape.dims[0] = p->rows;
  void *out = need->pack ? l->unpacked + thread * l->thread_bytes
                         : p->load->out + p->first * row_bytes(need);
  kerf_status status = variable->read(variable, &box, out), none = NULL;
  if (!status && need->pack) pack_part(l->isa, p, out);
  if (status && !atomic_compare_exchange_strong(&l->failure, &none, status))
    kerf_status_free(status);
}

static void add_parts(loader *l, kerf_arena *scratch, const kerf_weight_load *load) {
  const kerf_weight_need *need = load->need;
  int64_t rows = need->value->type.shape.dims[0];
  int64_t step =
      kerf_round_up(kerf_ceil_div(PART_BYTES, row_bytes(need)), need->pack ? l->isa->panel : 1);
  for (int64_t first = 0; first < rows; first += step)
    KERF_PUSH(scratch, l->parts, (part){load, first, kerf_min(step, rows - first)});
  size_t bytes = kerf_align_up((size_t)(kerf_min(step, rows) * row_bytes(need)), KERF_ALIGNMENT);
  if (need->pack && bytes > l->thread_bytes) l->thread_bytes = bytes;
}

kerf_status kerf_load_in_parts(const kerf_cpu *cpu, kerf_arena *scratch,
                               const kerf_weight_load *loads, int count) {
  loader l = {cpu->isa};
  for (int i = 0; i < count; i++) add_parts(&l, scratch, &loads[i]);
  l.unpacked = kerf_alloc(l.thread_bytes * (size_t)kerf_pool_threads(cpu->pool));
  if (!l.unpacked) return kerf_out_of_memory();
  kerf_pool_run(cpu->pool, l.parts.count, load_part, &l);
  kerf_free(l.unpacked);
  return atomic_load(&l.failure);
}

// Gather and scatter. graph/ops/indexing.c explains the indexed and the dense tensor.
#include "backends/gpu/print/families.h"
#include "graph/ops/common/elementwise.h"
#include "kernels/gpu/order.h"

// A scatter's targets are dealt to at most this many owners, each with at least so many updates.
enum { MOST_OWNERS = 256, OWNER_UPDATES = 8 };
enum { FEWEST_SORTED = 128 };  // Updates.

typedef struct geometry {
  kerf_gpu_printer *p;
  const kerf_indexing *numbers;
  int indices_buffer;
  const kerf_shape *indexed, *indices, *dense;
  kerf_list indexed_window, dense_batch, indices_batch;
  const char *at[KERF_MAX_RANK];  // The coordinates of an element of the dense tensor.
} geometry;

static geometry geometry_of(kerf_gpu_printer *p, const kerf_op *op, int indices,
                            const kerf_shape *dense) {
  const kerf_indexing *numbers = &op->attrs->indexing;
  geometry g = {p,    numbers, indices, kerf_operand_shape(op, 0), kerf_operand_shape(op, indices),
                dense};
  g.indexed_window =
      kerf_other_dims(g.indexed->rank, &numbers->collapsed_dims, &numbers->operand_batch_dims);
  g.dense_batch = kerf_other_dims(dense->rank, &numbers->window_dims, NULL);
  g.indices_batch = kerf_other_dims(g.indices->rank, &KERF_LIST(numbers->index_vector_dim), NULL);
  return g;
}

// Has the variable `index` count through these dimensions of the dense tensor. Returns how far.
static int64_t count_through(geometry *g, const char *index, const kerf_list *dims) {
  kerf_shape shape = kerf_select_dims(g->dense, dims);
  for (int i = 0; i < dims->count; i++)
    g->at[dims->at[i]] = kerf_gpu_coordinate(g->p, index, &shape, i);
  return kerf_shape_count(&shape);
}

static int64_t window_size(const geometry *g, int dim) {
  int i = kerf_list_find(&g->indexed_window, dim);
  return i < 0 ? 1 : g->dense->dims[g->numbers->window_dims.at[i]];
}

// The part of the coordinate along the indexed tensor's `dim` that no index decides.
static const char *fixed_part(const geometry *g, int dim) {
  int i = kerf_list_find(&g->indexed_window, dim);
  if (i >= 0) return g->at[g->numbers->window_dims.at[i]];
  i = kerf_list_find(&g->numbers->operand_batch_dims, dim);
  if (i < 0) return "0";
  return g->at[g->dense_batch
                   .at[kerf_list_find(&g->indices_batch, g->numbers->indices_batch_dims.at[i])]];
}

// Where the window starts along `dim`, clamped to low..high.
static const char *start_along(const geometry *g, int dim, int64_t low, int64_t high) {
  int component = kerf_list_find(&g->numbers->index_map, dim);
  if (component < 0) return "0";
  int64_t strides[KERF_MAX_RANK + 1] = {0};
  kerf_shape_strides(g->indices, strides);
  const char *offset =
      KERF_GPU_FORMAT(g->p, "%" PRId64, component * strides[g->numbers->index_vector_dim]);
  for (int i = 0; i < g->indices_batch.count; i++)
    offset = KERF_GPU_FORMAT(g->p, "%s + %s * %" PRId64, offset, g->at[g->dense_batch.at[i]],
                             strides[g->indices_batch.at[i]]);
  return kerf_gpu_load_index(g->p, g->indices_buffer, offset, low, high);
}

const kerf_gpu_kernel *kerf_gpu_print_gather(kerf_gpu_printer *p, const kerf_op *op) {
  geometry g = geometry_of(p, op, 1, &op->results[0]->type.shape);
  kerf_list all = kerf_other_dims(g.dense->rank, &(kerf_list){0}, NULL);
  int64_t count = count_through(&g, "index", &all);
  p->dtypes[0] = p->dtypes[2] = kerf_unsigned_dtype(p->dtypes[0]);
  if (kerf_shape_count(g.indexed) == 0)
    return kerf_gpu_end_map(p, "gather", count, "b2[index] = 0;\n");
  kerf_text body = {p->arena};
  kerf_text_printf(&body, "ix source = 0;\n");
  for (int d = 0; d < g.indexed->rank; d++)
    kerf_text_printf(&body, "source = source * %" PRId64 " + %s + %s;\n", g.indexed->dims[d],
                     start_along(&g, d, 0, g.indexed->dims[d] - window_size(&g, d)),
                     fixed_part(&g, d));
  kerf_text_printf(&body, "b2[index] = b0[source];\n");
  return kerf_gpu_end_map(p, "gather", count, body.data);
}

// The dense dimensions along which two updates may meet in one target, in the order that the
// reference goes through them.
static kerf_list colliding_dims(const geometry *g) {
  kerf_list dims = {0};
  for (int i = 0; i < g->dense_batch.count; i++)
    if (!kerf_list_has(&g->numbers->indices_batch_dims, g->indices_batch.at[i]) &&
        g->dense->dims[g->dense_batch.at[i]] > 1)
      kerf_list_push(&dims, g->dense_batch.at[i]);
  for (int i = 0; dims.count > 0 && i < g->indexed_window.count; i++)
    if (kerf_list_has(&g->numbers->index_map, g->indexed_window.at[i]))
      kerf_list_push(&dims, g->numbers->window_dims.at[i]);
  return dims;
}

static const char *print_source(const geometry *g) {
  kerf_text text = {g->p->arena};
  kerf_text_printf(&text, "source = 0;\n");
  for (int d = 0; d < g->dense->rank; d++)
    kerf_text_printf(&text, "source = source * %" PRId64 " + %s;\n", g->dense->dims[d], g->at[d]);
  return text.data;
}

// Works out the update's `source` and `target`, and the `place` of that among those that indices
// can choose. Goes on to the next update if the target is outside.
static const char *print_places(const geometry *g) {
  kerf_text text = {g->p->arena};
  kerf_text_printf(&text, "ix source, target = 0, place = 0, at;\n%s", print_source(g));
  for (int d = 0; d < g->indexed->rank; d++) {
    int64_t size = g->indexed->dims[d];
    kerf_text_printf(&text, "at = %s + %s;\n", start_along(g, d, -size, size), fixed_part(g, d));
    if (kerf_list_has(&g->numbers->index_map, d))
      kerf_text_printf(&text,
                       "if ((ux)at >= %" PRId64 ") continue;\nplace = place * %" PRId64 " + at;\n",
                       size, size);
    kerf_text_printf(&text, "target = target * %" PRId64 " + at;\n", size);
  }
  return text.data;
}

// Statements on the running values of a `target`.
typedef struct updating {
  const char *load, *apply, *store;
} updating;

static updating print_update(kerf_gpu_printer *p, const kerf_op *op) {
  int count = op->result_count;
  const char *args[KERF_GPU_MAX_BUFFERS];
  kerf_text loads = {p->arena}, stores = {p->arena};
  for (int i = 0; i < count; i++) {
    int result = kerf_gpu_result_buffer(op, i);
    args[i] = KERF_GPU_FORMAT(p, "s%d", i);
    args[count + i] = kerf_gpu_load_as(p, p->dtypes[result], count + 1 + i, "source");
    kerf_text_printf(&loads, "%s %s = %s;\n", kerf_gpu_type(p->dtypes[result]), args[i],
                     kerf_gpu_load(p, result, "target"));
    kerf_text_printf(&stores, "%s", kerf_gpu_store(p, result, "target", args[i]));
  }
  return (updating){loads.data, kerf_gpu_print_region(p, op->regions[0], args, args), stores.data};
}

static const kerf_gpu_kernel *print_copy_of_inputs(kerf_gpu_printer *p, const kerf_op *op) {
  kerf_text body = {p->arena};
  for (int i = 0; i < op->result_count; i++) {
    int result = kerf_gpu_result_buffer(op, i);
    kerf_text_printf(
        &body, "%s",
        kerf_gpu_store(p, result, "index", kerf_gpu_load_as(p, p->dtypes[result], i, "index")));
  }
  return kerf_gpu_end_map(p, "copy", kerf_shape_count(kerf_operand_shape(op, 0)), body.data);
}

// An owner goes through all the indices.
static const kerf_gpu_kernel *print_owners(const geometry *g, updating u, int64_t updates,
                                           int64_t lanes) {
  int64_t items = 2 * KERF_GPU_ENOUGH_GROUPS * KERF_GPU_MAX_GROUP_SIZE;
  int owners = kerf_gpu_power_of_two(kerf_min(items / lanes, updates / OWNER_UPDATES), MOST_OWNERS);
  const char *body = KERF_GPU_FILL(g->p,
                                   "const ix owner = index / $lanes, lane = index % $lanes;\n"
                                   "for (ix update = 0; update < $updates; update++) {\n"
                                   "$places\n"
                                   "if ((ux)place % $owners != (ux)owner) continue;\n"
                                   "$load$apply$store"
                                   "}\n",
                                   {"lanes", .number = lanes}, {"updates", .number = updates},
                                   {"owners", .number = owners}, {"places", print_places(g)},
                                   {"load", u.load}, {"apply", u.apply}, {"store", u.store});
  return kerf_gpu_end_map(g->p, "scatter", owners * lanes, body);
}

// The updates are sorted by place, and the first for each place owns it. Lanes come in rows that
// have indices of their own.
static const kerf_gpu_kernel *print_sorted(const geometry *g, updating u,
                                           const kerf_gpu_ordering *o, int64_t lanes) {
  kerf_gpu_printer *p = g->p;
  kerf_gpu_hole holes[] = {{"sorted"},
                           {"keys", o->keys},
                           {"updates", .number = o->columns},
                           {"lanes", .number = lanes / o->rows},
                           {"places", print_places(g)},
                           {"source", print_source(g)},
                           {"load", u.load},
                           {"apply", u.apply},
                           {"store", u.store},
                           {0}};
  kerf_gpu_end_map(p, "keys", o->rows * o->columns,
                   kerf_gpu_fill(p,
                                 "const ix update = index % $updates;\n"
                                 "const ix lane = index / $updates * $lanes;\n"
                                 "$keys[index] = ~(u64)0;\n"
                                 "$places\n"
                                 "$keys[index] = place;\n",
                                 holes));
  holes[0].text = kerf_gpu_print_ordering(p, o);
  const char *body =
      kerf_gpu_fill(p,
                    "const ix row = index / $lanes / $updates * $updates, end = row + $updates;\n"
                    "const ix lane = row / $updates * $lanes + index % $lanes;\n"
                    "ix nth = index / $lanes, update = $sorted[nth];\n"
                    "const u64 key = $keys[row + update];\n"
                    "if (nth > row && $keys[row + $sorted[nth - 1]] == key) continue;\n"
                    "$places$load\n"
                    "do {\n"
                    "$source$apply"
                    "} while (++nth < end && $keys[row + (update = $sorted[nth])] == key);\n"
                    "$store",
                    holes);
  return kerf_gpu_end_map(p, "scatter", o->columns * lanes, body);
}

// Each target has one owner, which applies its updates in order. So any body works without atomics,
// and a sum has the same bits on every run.
const kerf_gpu_kernel *kerf_gpu_print_scatter(kerf_gpu_printer *p, const kerf_op *op) {
  geometry g = geometry_of(p, op, op->result_count, kerf_operand_shape(op, op->result_count + 1));
  if (kerf_shape_count(g.dense) == 0) return print_copy_of_inputs(p, op);
  kerf_list colliding = colliding_dims(&g), apart = {0};
  for (int i = 0; i < g.dense_batch.count; i++)
    if (!kerf_list_has(&colliding, g.dense_batch.at[i]))
      kerf_list_push(&apart, g.dense_batch.at[i]);
  kerf_shape rows = kerf_select_dims(g.dense, &apart);
  for (int i = 0; i < g.numbers->window_dims.count; i++)
    if (!kerf_list_has(&colliding, g.numbers->window_dims.at[i]))
      kerf_list_push(&apart, g.numbers->window_dims.at[i]);
  int64_t updates = count_through(&g, "update", &colliding),
          lanes = count_through(&g, "lane", &apart);
  kerf_gpu_ordering ordering = {0};
  if (updates >= FEWEST_SORTED && updates <= INT32_MAX)
    ordering = kerf_gpu_new_ordering(p, kerf_shape_count(&rows), updates, updates);
  print_copy_of_inputs(p, op);
  return ordering.keys ? print_sorted(&g, print_update(p, op), &ordering, lanes)
                       : print_owners(&g, print_update(p, op), updates, lanes);
}

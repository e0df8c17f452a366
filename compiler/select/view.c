#include "compiler/select/view.h"

#include "graph/passes/analysis.h"

kerf_walk_order kerf_order_of(const kerf_shape *shape, const int64_t *strides) {
  kerf_walk_order order = {0};
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (shape->dims[d] == 1) continue;
    int last = order.count - 1;
    if (last >= 0 && strides[d] == order.loops[last].size * order.loops[last].stride) {
      order.loops[last].size *= shape->dims[d];
    } else {
      order.loops[order.count].size = shape->dims[d];
      order.loops[order.count++].stride = strides[d];
    }
  }
  return order;
}

kerf_walk_order kerf_dense_order(int64_t elements) {
  return kerf_order_of(&KERF_SHAPE(elements), (int64_t[]){1});
}

kerf_walk_order kerf_order_repeated(kerf_walk_order order, int64_t times) {
  for (int i = order.count++; i > 0; i--) order.loops[i] = order.loops[i - 1];
  order.loops[0].size = times;
  order.loops[0].stride = 0;
  return order;
}

bool kerf_order_equal(const kerf_walk_order *a, const kerf_walk_order *b) {
  if (a->count != b->count) return false;
  for (int i = 0; i < a->count; i++)
    if (a->loops[i].size != b->loops[i].size || a->loops[i].stride != b->loops[i].stride)
      return false;
  return true;
}

bool kerf_order_is_dense(const kerf_walk_order *order) {
  return order->count == 0 || (order->count == 1 && order->loops[0].stride == 1);
}

int64_t kerf_order_stride(const kerf_walk_order *order, int64_t step) {
  for (int i = 0; i < order->count; i++) {
    if (step < order->loops[i].size) return step * order->loops[i].stride;
    step /= order->loops[i].size;
  }
  return 0;
}

// Each new dimension must lie within one loop of the old walk.
static bool reshape_view(const kerf_op *op, const kerf_view *from, kerf_view *to) {
  const kerf_shape *shape = &op->results[0]->type.shape;
  if (kerf_shape_count(shape) == 0) return true;
  kerf_walk_order order = kerf_order_of(&op->operands[0]->type.shape, from->strides);
  int loop = 0;
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (shape->dims[d] == 1) continue;
    if (order.loops[loop].size % shape->dims[d] != 0) return false;
    to->strides[d] = order.loops[loop].stride;
    order.loops[loop].stride *= shape->dims[d];
    order.loops[loop].size /= shape->dims[d];
    loop += order.loops[loop].size == 1;
  }
  return true;
}

static bool derive_view(const kerf_op *op, const kerf_view *from, kerf_view *to) {
  const kerf_shape *shape = &op->operands[0]->type.shape;
  const kerf_attrs *attrs = op->attrs;
  *to = (kerf_view){from->base, from->offset};
  switch (op->code) {
    case KERF_OP_RESHAPE: return reshape_view(op, from, to);
    case KERF_OP_TRANSPOSE:
      for (int d = 0; d < shape->rank; d++) to->strides[d] = from->strides[attrs->dims.at[d]];
      return true;
    case KERF_OP_BROADCAST:
      for (int d = 0; d < shape->rank; d++)
        if (shape->dims[d] != 1) to->strides[attrs->dims.at[d]] = from->strides[d];
      return true;
    case KERF_OP_SLICE:
      for (int d = 0; d < shape->rank; d++) {
        to->offset += attrs->slice.start.at[d] * from->strides[d];
        if (attrs->type.shape.dims[d] > 1)
          to->strides[d] = attrs->slice.strides.at[d] * from->strides[d];
      }
      return true;
    case KERF_OP_REVERSE:
      *to = *from;
      for (int i = 0; i < attrs->dims.count; i++) {
        int64_t d = attrs->dims.at[i];
        to->offset += (shape->dims[d] - 1) * from->strides[d];
        to->strides[d] = -from->strides[d];
      }
      return true;
    case KERF_OP_BARRIER:
    case KERF_OP_SHARD: *to = *from; return true;
    default: return false;
  }
}

static void make_base(kerf_view *views, const kerf_value *value) {
  views[value->id] = (kerf_view){value};
  if (!kerf_splat_data(value)) kerf_shape_strides(&value->type.shape, views[value->id].strides);
}

static void make_args_bases(kerf_view *views, const kerf_block *block) {
  for (int i = 0; i < block->args.count; i++) make_base(views, block->args.at[i]);
}

static bool is_acceptable(const kerf_op *op, const kerf_view *view) {
  const kerf_shape *shape = &op->results[0]->type.shape;
  if (op->code != KERF_OP_RESHAPE || !kerf_shape_equal(shape, &op->operands[0]->type.shape))
    return true;
  kerf_walk_order order = kerf_order_of(shape, view->strides);
  return kerf_order_is_dense(&order);
}

static void find_view(void *context, const kerf_op *op) {
  kerf_view *views = context;
  if (op->operand_count == 1 && op->result_count == 1 &&
      derive_view(op, &views[op->operands[0]->id], &views[op->results[0]->id]) &&
      is_acceptable(op, &views[op->results[0]->id]))
    return;
  for (int i = 0; i < op->result_count; i++) make_base(views, op->results[i]);
  for (int r = 0; r < op->region_count; r++) make_args_bases(views, op->regions[r]);
}

kerf_view *kerf_find_views(kerf_arena *arena, const kerf_graph *graph) {
  kerf_view *views = KERF_NEW(arena, kerf_view, graph->value_count);
  make_args_bases(views, graph->body);
  kerf_walk(graph->body, find_view, views);
  return views;
}

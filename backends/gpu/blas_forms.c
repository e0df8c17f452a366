#include "backends/gpu/blas_forms.h"

#include "backends/gpu/epilogues.h"
#include "base/map.h"
#include "compiler/rewrite/legalize.h"
#include "graph/passes/analysis.h"
#include "graph/passes/rewrite.h"

// A product by a weight, and the first addition of a fixed row to it.
typedef struct layer {
  const kerf_op *dot, *add;
  const kerf_value *bias;
  struct family *family;
  int64_t first_column;
} layer;

// The layers that read one input.
typedef struct family {
  KERF_ARRAY(layer *) layers;
  int64_t columns;
  int biases;
  kerf_value *product, *biased;
} family;

typedef struct facts {
  kerf_arena *scratch;
  kerf_dtype lowered;
  const bool *fixed;  // These three by the old graph's value ids.
  const kerf_view *views;
  layer **layers;  // Of a dot's or an addition's result.
  kerf_map families;
} facts;

// The type that the product's operands should have.
static kerf_dtype operand_type(const facts *known, const kerf_op *op) {
  if (op->code != KERF_OP_DOT || op->operands[0]->type.dtype != KERF_F32 ||
      !kerf_is_plain_matmul(op) || known->fixed[op->results[0]->id])
    return KERF_DTYPE_COUNT;
  // A batch of products of two activations is part of an attention, and is not a layer.
  if (op->operands[0]->type.shape.rank > 2 && !known->fixed[op->operands[1]->id]) return KERF_F32;
  kerf_dtype left = kerf_widened_from(op->operands[0]), right = kerf_widened_from(op->operands[1]);
  if (left == right && (left == KERF_F16 || left == KERF_BF16)) return left;
  return op->attrs->dot.is_precise ? KERF_F32 : known->lowered;
}

static void note_dot(facts *known, const kerf_block *block, const kerf_op *op) {
  const kerf_value *x = op->operands[0];
  if (x->type.shape.rank != 2 || !known->fixed[op->operands[1]->id]) return;
  const kerf_view *view = &known->views[x->id];
  int64_t key[] = {(intptr_t)block,       view->base->id,         view->offset,
                   view->strides[0],      view->strides[1],       x->type.shape.dims[0],
                   x->type.shape.dims[1], operand_type(known, op)};
  family *f = kerf_map_get(&known->families, key, sizeof key);
  if (!f) {
    f = KERF_NEW(known->scratch, family, 1);
    kerf_map_put(&known->families, known->scratch, kerf_arena_copy(known->scratch, key, sizeof key),
                 sizeof key, f);
  }
  layer *added = known->layers[op->results[0]->id] = KERF_NEW(known->scratch, layer, 1);
  *added = (layer){op, .family = f, .first_column = f->columns};
  KERF_PUSH(known->scratch, f->layers, added);
  f->columns += op->results[0]->type.shape.dims[1];
}

static void note_add(facts *known, const kerf_op *op) {
  for (int side = 0; side < 2; side++) {
    const kerf_value *x = op->operands[side], *row = op->operands[1 - side];
    const kerf_value *base = known->views[x->id].base;
    layer *l = known->layers[base->id];
    if (!l || l->add || base->op != l->dot || !kerf_adds_row(known->views, known->fixed, x, row))
      continue;
    l->add = op;
    l->bias = known->views[row->id].base;
    l->family->biases++;
    known->layers[op->results[0]->id] = l;
  }
}

static void survey(facts *known, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (operand_type(known, op) != KERF_DTYPE_COUNT) note_dot(known, block, op);
    if (op->code == KERF_OP_ADD && !known->fixed[op->results[0]->id]) note_add(known, op);
    for (int r = 0; r < op->region_count; r++) survey(known, op->regions[r]);
  }
}

// A later layer's weight is needed before its turn.
static kerf_value *early(kerf_rewriter *r, const kerf_value *fixed) {
  if (kerf_mapped(r, fixed)) return kerf_mapped(r, fixed);
  for (int i = 0; i < fixed->op->operand_count; i++) early(r, fixed->op->operands[i]);
  if (!r->b.status) kerf_rewrite_copy(r, fixed->op);
  return kerf_mapped(r, fixed);
}

// A value that was widened gets its moves again on what it came from, and a weight is rounded
// before any broadcast. Else the conversion joins the fusion that computes `x`.
static kerf_value *narrowed(kerf_builder *b, kerf_value *x, kerf_dtype dtype) {
  const kerf_op *op = x->op;
  if (dtype == KERF_F32 || !op) return kerf_build_convert(b, x, dtype);
  bool is_exact = kerf_widened_from(x) == dtype;
  if (is_exact && op->code == KERF_OP_CONVERT) return op->operands[0];
  if (!kerf_only_moves(op) || !(is_exact || op->code == KERF_OP_BROADCAST))
    return kerf_build_convert(b, x, dtype);
  kerf_attrs attrs = *op->attrs;
  attrs.type.dtype = dtype;
  return kerf_build(b, op->code, &attrs, (kerf_value *[]){narrowed(b, op->operands[0], dtype)}, 1);
}

static kerf_value *multiply(kerf_rewriter *r, const kerf_op *dot, kerf_value *right) {
  kerf_dtype dtype = operand_type(r->context, dot);
  kerf_attrs attrs = *dot->attrs;
  int last = right->type.shape.rank - 1;
  attrs.type.shape.dims[last] = right->type.shape.dims[last];
  kerf_value *operands[] = {narrowed(&r->b, kerf_mapped(r, dot->operands[0]), dtype),
                            narrowed(&r->b, right, dtype)};
  return kerf_build(&r->b, KERF_OP_DOT, &attrs, operands, 2);
}

static void multiply_family(kerf_rewriter *r, family *f) {
  kerf_builder *b = &r->b;
  int count = f->layers.count;
  kerf_value **parts = KERF_NEW(r->scratch, kerf_value *, count);
  for (int i = 0; i < count; i++) parts[i] = early(r, f->layers.at[i]->dot->operands[1]);
  f->product = multiply(r, f->layers.at[0]->dot, kerf_build_concatenate(b, parts, count, 1));
  if (f->biases < count) return;
  for (int i = 0; i < count; i++) {
    const kerf_value *bias = f->layers.at[i]->bias;
    parts[i] =
        kerf_build_reshape(b, early(r, bias), KERF_SHAPE(kerf_shape_count(&bias->type.shape)));
  }
  kerf_value *rows = kerf_build_broadcast(b, kerf_build_concatenate(b, parts, count, 0),
                                          f->product->type.shape, KERF_LIST(1));
  f->biased = kerf_build_binary(b, KERF_OP_ADD, f->product, rows);
}

// Or NULL, if the op stays as it is.
static kerf_value *restate(kerf_rewriter *r, const kerf_op *op) {
  const facts *known = r->context;
  const layer *l = op->result_count == 1 ? known->layers[op->results[0]->id] : NULL;
  if (!l || l->family->layers.count == 1)
    return operand_type(known, op) == KERF_DTYPE_COUNT
               ? NULL
               : multiply(r, op, kerf_mapped(r, op->operands[1]));
  if (!l->family->product) multiply_family(r, l->family);
  kerf_value *whole = op == l->dot ? l->family->product : l->family->biased;
  kerf_box columns = {.shape = l->dot->results[0]->type.shape, .start = {0, l->first_column}};
  return whole ? kerf_build_reshape(&r->b, kerf_build_slice(&r->b, whole, &columns),
                                    op->results[0]->type.shape)
               : NULL;
}

static void rewrite(kerf_rewriter *r, const kerf_op *op) {
  if (op->result_count > 0 && kerf_mapped(r, op->results[0])) return;
  kerf_value *result = restate(r, op);
  if (result)
    r->map[op->results[0]->id] = result;
  else
    kerf_rewrite_copy(r, op);
}

kerf_status kerf_restate_for_blas(kerf_arena *arena, kerf_arena *scratch, const kerf_graph *graph,
                                  kerf_dtype lowered, kerf_graph **out) {
  facts known = {scratch, lowered, kerf_find_fixed(scratch, graph), kerf_find_views(scratch, graph),
                 KERF_NEW(scratch, layer *, graph->value_count)};
  survey(&known, graph->body);
  kerf_rewriter rewriter = {.rewrite = rewrite, .context = &known};
  return kerf_rewrite(&rewriter, arena, scratch, graph, out);
}

// A region on scalars, as statements. Each value is a variable, which is named after its place so
// that equal regions give equal text.
#include "backends/gpu/print/region.h"

#include "base/map.h"
#include "graph/ops.h"

typedef struct region_printer {
  kerf_gpu_printer *p;
  kerf_text text;
  kerf_map names;  // By value id.
} region_printer;

static bool keeps_its_element(const kerf_op *op) {
  switch (op->code) {
    case KERF_OP_RESHAPE:
    case KERF_OP_BROADCAST:
    case KERF_OP_TRANSPOSE:
    case KERF_OP_REVERSE:
    case KERF_OP_SLICE:
    case KERF_OP_BARRIER:
    case KERF_OP_SHARD: return true;
    default: return false;
  }
}

bool kerf_gpu_can_print_region(const kerf_block *region) {
  for (int i = 0; i < region->ops.count; i++) {
    const kerf_op *op = region->ops.at[i];
    if (!kerf_op_is(op, KERF_ELEMENTWISE | KERF_CONTROL_FLOW) && !keeps_its_element(op) &&
        op->code != KERF_OP_CONSTANT && op->code != KERF_OP_BITCAST)
      return false;
    for (int k = 0; k < op->result_count; k++)
      if (kerf_shape_count(&op->results[k]->type.shape) != 1) return false;
    for (int k = 0; k < op->region_count; k++)
      if (!kerf_gpu_can_print_region(op->regions[k])) return false;
  }
  return true;
}

static const char *name_of(const region_printer *r, const kerf_value *value) {
  return kerf_map_get(&r->names, &value->id, sizeof value->id);
}

static void define(region_printer *r, const kerf_value *value, const char *expression) {
  char *name = KERF_GPU_FORMAT(r->p, "r%zu", r->names.count);
  kerf_map_put(&r->names, r->p->arena, &value->id, sizeof value->id, name);
  kerf_text_printf(&r->text, "%s %s = %s;\n", kerf_gpu_type(value->type.dtype), name, expression);
}

static void print_block(region_printer *r, const kerf_block *block);

// The block's arguments start as the op's results are now.
static void enter(region_printer *r, const kerf_op *op, const kerf_block *block) {
  for (int i = 0; i < block->args.count; i++)
    define(r, block->args.at[i], name_of(r, op->results[i]));
  print_block(r, block);
}

static void leave(region_printer *r, const kerf_op *op, const kerf_block *block) {
  for (int i = 0; i < op->result_count; i++)
    kerf_text_printf(&r->text, "%s = %s;\n", name_of(r, op->results[i]),
                     name_of(r, block->results.at[i]));
  kerf_text_printf(&r->text, "}\n");
}

static void print_while(region_printer *r, const kerf_op *op) {
  for (int i = 0; i < op->result_count; i++) define(r, op->results[i], name_of(r, op->operands[i]));
  kerf_text_printf(&r->text, "for (;;) {\n");
  enter(r, op, op->regions[0]);
  kerf_text_printf(&r->text, "if (!%s) break;\n", name_of(r, op->regions[0]->results.at[0]));
  enter(r, op, op->regions[1]);
  leave(r, op, op->regions[1]);
}

static void print_case(region_printer *r, const kerf_op *op) {
  for (int i = 0; i < op->result_count; i++) define(r, op->results[i], "0");
  for (int k = 0; k < op->region_count; k++) {
    kerf_text_printf(&r->text, "if (LEAST((u32)%s, %d) == %d) {\n", name_of(r, op->operands[0]),
                     op->region_count - 1, k);
    enter(r, op, op->regions[k]);
    leave(r, op, op->regions[k]);
  }
}

static const char *expression_of(const region_printer *r, const kerf_op *op) {
  kerf_gpu_printer *p = r->p;
  kerf_dtype to = op->results[0]->type.dtype;
  if (op->code == KERF_OP_CONSTANT)
    return kerf_gpu_literal(p, to, kerf_load(to, op->attrs->constant.data, 0));
  const char *operands[3] = {0};
  for (int k = 0; k < op->operand_count; k++) operands[k] = name_of(r, op->operands[k]);
  kerf_dtype from = op->operands[0]->type.dtype;
  if (keeps_its_element(op)) return operands[0];
  if (op->code == KERF_OP_BITCAST)
    return kerf_gpu_from_bits(p, to, kerf_gpu_to_bits(p, from, operands[0]));
  return kerf_gpu_round(p, to, kerf_gpu_print_element(p, op->code, op->attrs, from, operands));
}

static void print_block(region_printer *r, const kerf_block *block) {
  for (int i = 0; i < block->ops.count; i++) {
    const kerf_op *op = block->ops.at[i];
    if (op->code == KERF_OP_WHILE)
      print_while(r, op);
    else if (op->code == KERF_OP_CASE)
      print_case(r, op);
    else
      define(r, op->results[0], expression_of(r, op));
  }
}

const char *kerf_gpu_print_region(kerf_gpu_printer *p, const kerf_block *region,
                                  const char *const *args, const char *const *results) {
  region_printer r = {p, {p->arena}};
  kerf_text_printf(&r.text, "{\n");
  for (int i = 0; i < region->args.count; i++) define(&r, region->args.at[i], args[i]);
  print_block(&r, region);
  for (int i = 0; i < region->results.count; i++)
    kerf_text_printf(&r.text, "%s = %s;\n", results[i], name_of(&r, region->results.at[i]));
  kerf_text_printf(&r.text, "}\n");
  return r.text.data;
}

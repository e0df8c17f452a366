// The loop for the few ops that have no vector form.
#include "graph/ops/common/elementwise.h"
#include "kernels/cpu/vector/lanes.h"

typedef struct scalar_op {
  const kerf_op_def *def;
  kerf_attrs attrs;
  kerf_dtype operands[KERF_MAX_ELEMENTWISE_OPERANDS], result;
} scalar_op;

const void *kerf_scalar_context(kerf_arena *arena, const kerf_vprogram *program, int instruction) {
  const kerf_vinstruction *source = &program->instructions[instruction];
  scalar_op *op = KERF_NEW(arena, scalar_op, 1);
  op->def = kerf_op_def_of(source->code);
  op->result = source->dtype;
  if (source->attrs) op->attrs = *source->attrs;
  for (int i = 0; i < op->def->operand_count; i++)
    op->operands[i] = program->instructions[kerf_voperand(source, i)].dtype;
  return op;
}

void kerf_scalar_loop(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  const scalar_op *op = step->context;
  kerf_scalar operands[KERF_MAX_ELEMENTWISE_OPERANDS] = {0};
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t column = 0; column < columns; column++) {
      for (int i = 0; i < op->def->operand_count; i++)
        operands[i] =
            kerf_load(kerf_lane_type(op->operands[i]), kerf_row_of(&step->in[i], bases, row),
                      step->in[i].column_stride ? column : 0);
      kerf_scalar exact = kerf_apply_element(op->def, &op->attrs, op->operands[0], operands);
      kerf_store(kerf_lane_type(op->result), kerf_row_of(&step->out, bases, row), column,
                 kerf_scalar_round(op->result, exact));
    }
  }
}

int kerf_count_scalar_ops(const kerf_isa *isa, const kerf_vprogram *program) {
  kerf_lane_program code;
  kerf_lower_to_lanes(isa, program, &code);
  int count = 0;
  for (int i = 0; i < code.count; i++) count += code.at[i].code == KERF_V_SCALAR;
  return count;
}

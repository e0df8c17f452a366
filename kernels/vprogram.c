#include "kernels/vprogram.h"

#include "graph/ops.h"

int kerf_voperand_count(kerf_vcode code) {
  if (code < KERF_OP_COUNT) return kerf_op_def_of(code)->operand_count;
  return kerf_vstores(code) || code == KERF_V_REDUCE || code == KERF_V_TAKE ? 1 : 0;
}

bool kerf_vprogram_reduces(const kerf_vprogram *program) {
  for (int i = 0; i < program->instruction_count; i++)
    if (program->instructions[i].code == KERF_V_REDUCE) return true;
  return false;
}

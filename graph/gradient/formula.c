// The gradients of elementwise ops, by the formulas of kerf_element_def.
#include <string.h>

#include "graph/gradient/tape.h"
#include "graph/passes/analysis.h"

static bool is_linear(const kerf_backward *k, const char *formula, int operand) {
  bool scales = k->op->code == KERF_OP_MULTIPLY || (k->op->code == KERF_OP_DIVIDE && operand == 0);
  return k->op->code == KERF_OP_SELECT || !strpbrk(formula, "xyr") ||
         (scales && kerf_splat_data(k->x[1 - operand]));
}

// What a select does not take may be infinite, as in the expansion of erfc. That must not make a
// gradient of 0 into NaN.
static void give_by_formula(const kerf_backward *k, const char *formula, int operand) {
  kerf_value *values[5] = {k->g, k->result};
  for (int i = 0; i < k->op->operand_count; i++) values[2 + i] = k->x[i];
  kerf_value *gradient = kerf_nn_formula(k->b, "grxyz", values, "%s", formula);
  bool *masks = k->tape->is_masked, is_masked = masks[k->op->results[0]->id];
  if (is_masked && !is_linear(k, formula, operand))
    gradient = KERF_FORMULA(k->b, "gd", (k->g, gradient), "g = 0 ? 0 : d");
  masks[k->op->operands[operand]->id] |= is_masked || k->op->code == KERF_OP_SELECT;
  kerf_give(k, operand, gradient);
}

void kerf_formula_gradient(const kerf_backward *k) {
  const char *const *formulas = kerf_op_def_of(k->op->code)->element.gradients;
  for (int i = 0; i < k->op->operand_count; i++) {
    if (!kerf_wants(k, i)) continue;
    if (!*formulas[i])
      kerf_refuse_gradient(k, " for this operand");
    else if (strcmp(formulas[i], "0") != 0)
      give_by_formula(k, formulas[i], i);
  }
}

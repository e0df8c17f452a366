// Builds the formulas of kerf_element_def. They are kerf's own, so they are taken on trust.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "graph/gradient/tape.h"
#include "graph/passes/analysis.h"

typedef struct reader {
  const kerf_backward *k;
  const char *at;
} reader;

static bool take(reader *r, char mark) {
  r->at += strspn(r->at, " ");
  return *r->at == mark && ++r->at;
}

static kerf_value *choice(reader *r);

// factor = "-" factor | "(" choice ")" | number | letter | op "(" choice ["," choice] ")"
static kerf_value *factor(reader *r) {
  const kerf_backward *k = r->k;
  if (take(r, '-')) return kerf_build_unary(k->b, KERF_OP_NEGATE, factor(r));
  const char *name = r->at;
  if (isdigit((unsigned char)*name))
    return kerf_build_splat(k->b, &k->g->type, strtod(name, (char **)&r->at));
  size_t length = strcspn(name, " (),*/+-");
  r->at += length;
  if (length == 1) return *name == 'g' ? k->g : *name == 'r' ? k->result : k->x[*name - 'x'];
  kerf_value *operands[2] = {0};
  int count = 0;
  while (take(r, count ? ',' : '(')) operands[count++] = choice(r);
  take(r, ')');
  return length ? kerf_build(k->b, kerf_op_def_named(name, length)->code, NULL, operands, count)
                : operands[0];
}

// product = factor {("*" | "/") factor}
static kerf_value *product(reader *r) {
  kerf_value *x = factor(r);
  for (bool divides; (divides = take(r, '/')) || take(r, '*');)
    x = kerf_build_binary(r->k->b, divides ? KERF_OP_DIVIDE : KERF_OP_MULTIPLY, x, factor(r));
  return x;
}

// sum = product {("+" | "-") product}
static kerf_value *sum(reader *r) {
  kerf_value *x = product(r);
  for (bool adds; (adds = take(r, '+')) || take(r, '-');)
    x = kerf_build_binary(r->k->b, adds ? KERF_OP_ADD : KERF_OP_SUBTRACT, x, product(r));
  return x;
}

// choice = sum [("<" | "=") sum] ["?" sum ":" choice]
static kerf_value *choice(reader *r) {
  kerf_value *x = sum(r);
  bool is_less = take(r, '<');
  if (is_less || take(r, '='))
    x = kerf_build_compare(r->k->b, is_less ? KERF_LT : KERF_EQ, x, sum(r));
  if (!take(r, '?')) return x;
  kerf_value *chosen = sum(r);
  take(r, ':');
  return kerf_build_select(r->k->b, x, chosen, choice(r));
}

static bool is_linear(const kerf_backward *k, const char *formula, int operand) {
  bool scales = k->op->code == KERF_OP_MULTIPLY || (k->op->code == KERF_OP_DIVIDE && operand == 0);
  return k->op->code == KERF_OP_SELECT || !strpbrk(formula, "xyr") ||
         (scales && kerf_splat_data(k->x[1 - operand]));
}

// What a select does not take may be infinite, as in the expansion of erfc. That must not make a
// gradient of 0 into NaN.
static void give_by_formula(const kerf_backward *k, const char *formula, int operand) {
  kerf_value *gradient = choice(&(reader){k, formula});
  bool *masks = k->tape->is_masked, is_masked = masks[k->op->results[0]->id];
  if (is_masked && !is_linear(k, formula, operand)) {
    kerf_value *zero = kerf_build_splat(k->b, &k->g->type, 0);
    gradient =
        kerf_build_select(k->b, kerf_build_compare(k->b, KERF_EQ, k->g, zero), zero, gradient);
  }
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

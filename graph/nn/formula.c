// Builds elementwise formulas. They are kerf's own, so they are taken on trust.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/nn/nn.h"
#include "graph/ops.h"

enum { LONGEST_FORMULA = 512, MOST_OPERANDS = 3 };

typedef struct reader {
  kerf_builder *b;
  const char *letters;
  kerf_value *const *values;
  const char *at;
} reader;

// A number stays one until it meets a tensor, whose type it then takes.
typedef struct term {
  kerf_value *value;
  double number;
} term;

static bool take(reader *r, char mark) {
  r->at += strspn(r->at, " ");
  return *r->at == mark && ++r->at;
}

static term apply(const reader *r, kerf_opcode code, const kerf_attrs *attrs, const term *terms,
                  int count) {
  kerf_value *operands[MOST_OPERANDS];
  int tensors = 0;
  kerf_dtype dtype = r->values[0]->type.dtype;
  for (int i = 0; i < count; i++) {
    if (!terms[i].value) continue;
    operands[tensors++] = terms[i].value;
    if (i > 0 || code != KERF_OP_SELECT) dtype = terms[i].value->type.dtype;
  }
  kerf_nn_broadcast(r->b, operands, tensors);
  kerf_type type = {dtype, tensors ? operands[0]->type.shape : (kerf_shape){0}};
  for (int i = count - 1; i >= 0; i--)
    operands[i] = terms[i].value && tensors ? operands[--tensors]
                                            : kerf_build_splat(r->b, &type, terms[i].number);
  return (term){kerf_build(r->b, code, attrs, operands, count)};
}

static term choice(reader *r);

// factor = number | "-" factor | "(" choice ")" | letter | op "(" choice ["," choice] ")"
static term factor(reader *r) {
  char *end;
  double number = strtod(r->at, &end);
  if (end != r->at) return r->at = end, (term){NULL, number};
  term terms[MOST_OPERANDS] = {0};
  if (take(r, '-')) return terms[0] = factor(r), apply(r, KERF_OP_NEGATE, NULL, terms, 1);
  const char *name = r->at;
  size_t length = strcspn(name, " (),*/+-<>=?:");
  r->at += length;
  if (length == 1) return (term){r->values[strchr(r->letters, *name) - r->letters]};
  int count = 0;
  while (take(r, count ? ',' : '(')) terms[count++] = choice(r);
  take(r, ')');
  return length ? apply(r, kerf_op_def_named(name, length)->code, NULL, terms, count) : terms[0];
}

// product = factor {("*" | "/") factor}
static term product(reader *r) {
  term x = factor(r);
  for (bool divides; (divides = take(r, '/')) || take(r, '*');)
    x = apply(r, divides ? KERF_OP_DIVIDE : KERF_OP_MULTIPLY, NULL, (term[]){x, factor(r)}, 2);
  return x;
}

// sum = product {("+" | "-") product}
static term sum(reader *r) {
  term x = product(r);
  for (bool adds; (adds = take(r, '+')) || take(r, '-');)
    x = apply(r, adds ? KERF_OP_ADD : KERF_OP_SUBTRACT, NULL, (term[]){x, product(r)}, 2);
  return x;
}

// choice = sum [("<" | "<=" | ">" | ">=" | "=") sum] ["?" sum ":" choice]
static term choice(reader *r) {
  term x = sum(r);
  bool is_less = take(r, '<'), is_more = take(r, '>'), is_equal = take(r, '=');
  kerf_direction direction = is_less   ? (is_equal ? KERF_LE : KERF_LT)
                             : is_more ? (is_equal ? KERF_GE : KERF_GT)
                                       : KERF_EQ;
  if (is_less || is_more || is_equal)
    x = apply(r, KERF_OP_COMPARE, &(kerf_attrs){.compare = {direction}}, (term[]){x, sum(r)}, 2);
  if (!take(r, '?')) return x;
  term chosen = sum(r);
  take(r, ':');
  return apply(r, KERF_OP_SELECT, NULL, (term[]){x, chosen, choice(r)}, 3);
}

kerf_value *kerf_nn_formula(kerf_builder *b, const char *letters, kerf_value *const *values,
                            const char *format, ...) {
  char text[LONGEST_FORMULA];
  va_list numbers;
  va_start(numbers, format);
  (void)vsnprintf(text, sizeof text, format, numbers);
  va_end(numbers);
  return choice(&(reader){b, letters, values, text}).value;
}

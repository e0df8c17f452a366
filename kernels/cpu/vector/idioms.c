#include "kernels/cpu/vector/idioms.h"

#include <math.h>
#include <string.h>

// The program is moved up to make room for the constants that leave a value as it is.
enum { ONE, MINUS_ZERO, ADDED };

typedef struct rewriter {
  kerf_vinstruction *at;
  int count;
  int uses[KERF_V_MAX_INSTRUCTIONS];  // By instructions that are used themselves.
} rewriter;

static bool is_store(kerf_vcode code) { return code == KERF_V_STORE || code == KERF_V_STORE_TILE; }

static void count_uses(rewriter *r) {
  memset(r->uses, 0, sizeof r->uses);
  for (int i = r->count - 1; i >= 0; i--) {
    if (!r->uses[i] && !is_store(r->at[i].code)) continue;
    for (int o = 0; o < kerf_voperand_count(r->at[i].code); o++) {
      r->uses[kerf_voperand(&r->at[i], o)]++;
    }
  }
}

// An idiom reads its operands where its last instruction stood, and a value that is stored before
// that may have overwritten them.
static bool stores_between(const rewriter *r, int first, int last) {
  for (int i = first; i < r->count; i++) {
    if (is_store(r->at[i].code) && r->at[i].a > first && r->at[i].a < last) return true;
  }
  return false;
}

// Replaces instruction `root`, if `core` is then unused. It reads nothing earlier than `first` did.
static bool replace(rewriter *r, int root, kerf_vinstruction with, int first, int core) {
  if (stores_between(r, first, root)) return false;
  kerf_vinstruction before = r->at[root];
  r->at[root] = with;
  count_uses(r);
  if (!r->uses[core]) return true;
  r->at[root] = before;
  count_uses(r);
  return false;
}

static float constant_of(const kerf_vinstruction *instruction) {
  float value = NAN;
  if (instruction->code == KERF_V_CONSTANT) memcpy(&value, &instruction->immediate, sizeof value);
  return value;
}

// A value in terms of some x: a polynomial, plus another times one function of a third.
enum { TERMS = 4 };
typedef struct formula {
  bool known;
  double plain[TERMS], times_function[TERMS];
} formula;

static formula sum_of(formula a, const formula *b, double sign) {
  a.known &= b->known;
  for (int i = 0; i < TERMS; i++) {
    a.plain[i] += sign * b->plain[i];
    a.times_function[i] += sign * b->times_function[i];
  }
  return a;
}

static formula product_of(const formula *a, const formula *b) {
  formula product = {a->known && b->known};
  for (int i = 0; i < TERMS; i++) {
    for (int j = 0; j < TERMS; j++) {
      double plain = a->plain[i] * b->plain[j];
      double once = a->plain[i] * b->times_function[j] + a->times_function[i] * b->plain[j];
      product.known &= a->times_function[i] * b->times_function[j] == 0;
      if (i + j < TERMS) {
        product.plain[i + j] += plain;
        product.times_function[i + j] += once;
      } else {
        product.known &= plain == 0 && once == 0;
      }
    }
  }
  return product;
}

static formula formula_of(const rewriter *r, const formula *earlier, int index) {
  const kerf_vinstruction *self = &r->at[index];
  switch (self->code) {
    case KERF_V_CONSTANT: return (formula){true, {constant_of(self)}};
    case KERF_V_NEGATE: return sum_of((formula){true}, &earlier[self->a], -1);
    case KERF_V_ADD: return sum_of(earlier[self->a], &earlier[self->b], 1);
    case KERF_V_SUBTRACT: return sum_of(earlier[self->a], &earlier[self->b], -1);
    case KERF_V_MULTIPLY: return product_of(&earlier[self->a], &earlier[self->b]);
    case KERF_V_DIVIDE:
      return product_of(&earlier[self->a], &(formula){true, {1 / constant_of(&r->at[self->b])}});
    default: return (formula){false};
  }
}

// To within a few roundings of the model's constants.
static bool is_formula(const formula *got, const formula *want) {
  bool same = got->known;
  for (int i = 0; i < TERMS; i++) {
    same &= fabs(got->plain[i] - want->plain[i]) <= 3e-7 * fabs(want->plain[i]) &&
            got->times_function[i] == want->times_function[i];
  }
  return same;
}

#define TANH_SLOPE (M_2_SQRTPI * M_SQRT1_2)
static const struct {
  kerf_vcode function, gelu;
  formula argument, result;
} gelus[] = {{KERF_V_ERF, KERF_V_GELU, {true, {0, M_SQRT1_2}}, {true, {0, 0.5}, {0, 0.5}}},
             {KERF_V_ERFC, KERF_V_GELU, {true, {0, -M_SQRT1_2}}, {true, {0}, {0, 0.5}}},
             {KERF_V_TANH,
              KERF_V_TANH_GELU,
              {true, {0, TANH_SLOPE, 0, TANH_SLOPE * 0.044715}},
              {true, {0, 0.5}, {0, 0.5}}}};

// Replaces the GELU of `x` that `function` is a part of, if there is one.
static bool replace_gelu(rewriter *r, int kind, int function, int x) {
  formula formulas[KERF_V_MAX_INSTRUCTIONS];
  for (int i = 0; i < r->count; i++) {
    formulas[i] = i == x ? (formula){true, {0, 1}} : formula_of(r, formulas, i);
    if (i == function) {
      if (!is_formula(&formulas[r->at[i].a], &gelus[kind].argument)) return false;
      formulas[i] = (formula){true, {0}, {1}};
    }
    if (!is_formula(&formulas[i], &gelus[kind].result)) continue;
    kerf_vinstruction with = {gelus[kind].gelu, r->at[x].a, r->at[x].b};
    if (r->at[x].code == KERF_V_ADD && replace(r, i, with, x, x)) return true;
    return replace(r, i, (kerf_vinstruction){with.code, x, MINUS_ZERO}, x, function);
  }
  return false;
}

static void find_gelu(rewriter *r, int function) {
  for (int kind = 0; kind < (int)KERF_COUNT(gelus); kind++) {
    for (int x = function - 1; x >= 0 && r->at[function].code == gelus[kind].function; x--) {
      if (replace_gelu(r, kind, function, x)) return;
    }
  }
}

static void find_multiply_add(rewriter *r, int add) {
  const kerf_vinstruction sum = r->at[add];
  for (int o = 0; o < 2 && sum.code == KERF_V_ADD; o++) {
    int multiply = kerf_voperand(&sum, o);
    const kerf_vinstruction *product = &r->at[multiply];
    kerf_vinstruction with = {KERF_V_MULTIPLY_ADD, product->a, product->b,
                              kerf_voperand(&sum, 1 - o)};
    if (product->code == KERF_V_MULTIPLY && replace(r, add, with, multiply, multiply)) return;
  }
}

// If `value` is `code` of something and a constant, returns the first, and gives the second.
static int limited_by(const rewriter *r, int value, kerf_vcode code, int *limit) {
  const kerf_vinstruction *self = &r->at[value];
  for (int o = 0; o < 2 && self->code == code; o++) {
    *limit = kerf_voperand(self, o);
    if (r->at[*limit].code == KERF_V_CONSTANT) return kerf_voperand(self, 1 - o);
  }
  return -1;
}

static void find_clamp(rewriter *r, int root) {
  int low, high, raised = limited_by(r, root, KERF_V_MIN, &high);
  int x = raised < 0 ? -1 : limited_by(r, raised, KERF_V_MAX, &low);
  if (x < 0 || r->at[low].immediate == r->at[MINUS_ZERO].immediate) return;
  float top = constant_of(&r->at[high]);
  if (!isfinite(constant_of(&r->at[low])) || !isfinite(top) || top == 0) return;
  replace(r, root, (kerf_vinstruction){KERF_V_CLAMP, x, low, high}, x, raised);
}

// Quantizing clamps to a small integer type's range, and so the conversion need not saturate again.
// A NaN becomes 0 first, which the clamp must leave.
static void find_clamp_to_int(rewriter *r, int root) {
  int low, high, raised = limited_by(r, root, KERF_V_INT_MIN, &high);
  int converted = raised < 0 ? -1 : limited_by(r, raised, KERF_V_INT_MAX, &low);
  if (converted < 0 || r->at[converted].code != KERF_V_FLOAT_TO_INT) return;
  int clamped = r->at[converted].a;
  kerf_vinstruction with = r->at[clamped];
  if (with.code != KERF_V_CLAMP) return;
  double bottom = constant_of(&r->at[with.b]), top = constant_of(&r->at[with.c]);
  if (bottom < (int32_t)r->at[low].immediate || bottom > 0 || top < 0 ||
      top > (int32_t)r->at[high].immediate)
    return;
  with.code = KERF_V_CLAMP_TO_INT;
  replace(r, root, with, with.a, clamped);
}

// Some frameworks take the maximum with -infinity as well.
static int without_floor(const rewriter *r, int value) {
  const kerf_vinstruction *self = &r->at[value];
  if (self->code != KERF_V_MAX) return value;
  if (constant_of(&r->at[self->a]) == -INFINITY) return self->b;
  return constant_of(&r->at[self->b]) == -INFINITY ? self->a : value;
}

// The value `x`, as a softmax's operands. They take over its multiply or add if they can.
static kerf_vinstruction softmax_of(const rewriter *r, int x) {
  const kerf_vinstruction *self = &r->at[x];
  kerf_vinstruction softmax = {KERF_V_SOFTMAX, self->a, self->b, self->c};
  if (self->code == KERF_V_MULTIPLY_ADD) return softmax;
  if (self->code == KERF_V_MULTIPLY)
    return (kerf_vinstruction){softmax.code, self->a, self->b, MINUS_ZERO};
  if (self->code == KERF_V_ADD) return (kerf_vinstruction){softmax.code, self->a, ONE, self->b};
  return (kerf_vinstruction){softmax.code, x, ONE, MINUS_ZERO};
}

static void find_softmax(rewriter *r, int divide) {
  const kerf_vinstruction *at = r->at;
  if (at[divide].code != KERF_V_DIVIDE) return;
  int powers = at[divide].a, sum = at[divide].b;
  if (at[sum].code != KERF_V_ROW_SUM || at[sum].a != powers || at[powers].code != KERF_V_EXP)
    return;
  const kerf_vinstruction *shifted = &at[at[powers].a];
  if (shifted->code != KERF_V_SUBTRACT) return;
  int x = shifted->a, largest = without_floor(r, shifted->b);
  if (at[largest].code != KERF_V_ROW_MAX || at[largest].a != x) return;
  if (replace(r, divide, softmax_of(r, x), x, x)) return;
  replace(r, divide, (kerf_vinstruction){KERF_V_SOFTMAX, x, ONE, MINUS_ZERO}, x, powers);
}

kerf_vprogram kerf_replace_idioms(const kerf_vprogram *program, bool whole_rows,
                                  kerf_vinstruction *room) {
  rewriter r = {room, program->instruction_count + ADDED};
  if (r.count > KERF_V_MAX_INSTRUCTIONS) return *program;
  room[ONE] = (kerf_vinstruction){KERF_V_CONSTANT, .immediate = 0x3f800000};
  room[MINUS_ZERO] = (kerf_vinstruction){KERF_V_CONSTANT, .immediate = 0x80000000};
  for (int i = ADDED; i < r.count; i++) {
    const kerf_vinstruction *old = &program->instructions[i - ADDED];
    room[i] = (kerf_vinstruction){old->code, old->a + ADDED, old->b + ADDED, old->c + ADDED,
                                  old->immediate};
  }
  for (int i = ADDED; i < r.count; i++) find_gelu(&r, i);
  for (int i = ADDED; i < r.count; i++) find_multiply_add(&r, i);
  for (int i = ADDED; i < r.count; i++) find_clamp(&r, i);
  for (int i = ADDED; i < r.count; i++) find_clamp_to_int(&r, i);
  for (int i = ADDED; i < r.count && whole_rows; i++) find_softmax(&r, i);
  kerf_vprogram shorter = *program;
  shorter.instructions = room;
  shorter.instruction_count = r.count;
  return shorter;
}

#include "kernels/cpu/vector/idioms.h"

#include <math.h>
#include <string.h>

#include "graph/ops/common/elementwise.h"

enum { ONE = KERF_LANE_ONE, MINUS_ZERO = KERF_LANE_MINUS_ZERO };

typedef struct rewriter {
  kerf_vinstruction *at;
  int count;
  int uses[KERF_MOST_LANE_INSTRUCTIONS];  // By instructions that are used themselves.
} rewriter;

static bool is_f32(const kerf_vinstruction *instruction, kerf_vcode code) {
  return instruction->code == code && instruction->dtype == KERF_F32;
}

static bool is_f32_reduction(const kerf_vinstruction *instruction, kerf_opcode combiner) {
  return is_f32(instruction, KERF_V_REDUCE) && instruction->immediate == combiner;
}

static void count_uses(rewriter *r) {
  memset(r->uses, 0, sizeof r->uses);
  for (int i = r->count - 1; i >= 0; i--) {
    if (!r->uses[i] && !kerf_vstores(r->at[i].code)) continue;
    for (int o = 0; o < kerf_lane_operand_count(&r->at[i]); o++) {
      r->uses[kerf_voperand(&r->at[i], o)]++;
    }
  }
}

// An idiom reads its operands where its last instruction stood, and a value that is stored before
// that may have overwritten them.
static bool stores_between(const rewriter *r, int first, int last) {
  for (int i = first; i < r->count; i++) {
    if (kerf_vstores(r->at[i].code) && r->at[i].a > first && r->at[i].a < last) return true;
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
  if (!is_f32(instruction, KERF_V_CONSTANT)) return NAN;
  return (float)kerf_scalar_from_bits(KERF_F32, instruction->immediate).f;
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
  if (self->dtype != KERF_F32) return (formula){false};
  switch (self->code) {
    case KERF_V_CONSTANT: return (formula){true, {constant_of(self)}};
    case KERF_OP_NEGATE: return sum_of((formula){true}, &earlier[self->a], -1);
    case KERF_OP_ADD: return sum_of(earlier[self->a], &earlier[self->b], 1);
    case KERF_OP_SUBTRACT: return sum_of(earlier[self->a], &earlier[self->b], -1);
    case KERF_OP_MULTIPLY: return product_of(&earlier[self->a], &earlier[self->b]);
    case KERF_OP_DIVIDE:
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
} gelus[] = {{KERF_OP_ERF, KERF_V_GELU, {true, {0, M_SQRT1_2}}, {true, {0, 0.5}, {0, 0.5}}},
             {KERF_OP_ERFC, KERF_V_GELU, {true, {0, -M_SQRT1_2}}, {true, {0}, {0, 0.5}}},
             {KERF_OP_TANH,
              KERF_V_TANH_GELU,
              {true, {0, TANH_SLOPE, 0, TANH_SLOPE * 0.044715}},
              {true, {0, 0.5}, {0, 0.5}}}};

// Replaces the GELU of `x` that `function` is a part of, if there is one.
static bool replace_gelu(rewriter *r, int kind, int function, int x) {
  formula formulas[KERF_MOST_LANE_INSTRUCTIONS];
  for (int i = 0; i < r->count; i++) {
    formulas[i] = i == x ? (formula){true, {0, 1}} : formula_of(r, formulas, i);
    if (i == function) {
      if (!is_formula(&formulas[r->at[i].a], &gelus[kind].argument)) return false;
      formulas[i] = (formula){true, {0}, {1}};
    }
    if (!is_formula(&formulas[i], &gelus[kind].result)) continue;
    kerf_vinstruction with = {gelus[kind].gelu, KERF_F32, r->at[x].a, r->at[x].b};
    if (is_f32(&r->at[x], KERF_OP_ADD) && replace(r, i, with, x, x)) return true;
    return replace(r, i, (kerf_vinstruction){with.code, KERF_F32, x, MINUS_ZERO}, x, function);
  }
  return false;
}

static void find_gelu(rewriter *r, int function) {
  for (int kind = 0; kind < (int)KERF_COUNT(gelus); kind++) {
    for (int x = function - 1; x >= 0 && is_f32(&r->at[function], gelus[kind].function); x--) {
      if (replace_gelu(r, kind, function, x)) return;
    }
  }
}

static void find_multiply_add(rewriter *r, int add) {
  const kerf_vinstruction sum = r->at[add];
  for (int o = 0; o < 2 && sum.code == KERF_OP_ADD && kerf_dtype_is_float(sum.dtype); o++) {
    int multiply = kerf_voperand(&sum, o);
    const kerf_vinstruction *product = &r->at[multiply];
    kerf_vinstruction with = {KERF_V_MULTIPLY_ADD, sum.dtype, product->a, product->b,
                              kerf_voperand(&sum, 1 - o)};
    if (product->code == KERF_OP_MULTIPLY && product->dtype == sum.dtype &&
        replace(r, add, with, multiply, multiply))
      return;
  }
}

// If `value` is `code` of something and a constant, returns the first, and gives the second.
static int limited_by(const rewriter *r, int value, kerf_vcode code, kerf_dtype lane, int *limit) {
  const kerf_vinstruction *self = &r->at[value];
  for (int o = 0; o < 2 && self->code == code && self->dtype == lane; o++) {
    *limit = kerf_voperand(self, o);
    if (r->at[*limit].code == KERF_V_CONSTANT) return kerf_voperand(self, 1 - o);
  }
  return -1;
}

static void find_clamp(rewriter *r, int root) {
  int low, high, raised = limited_by(r, root, KERF_OP_MINIMUM, KERF_F32, &high);
  int x = raised < 0 ? -1 : limited_by(r, raised, KERF_OP_MAXIMUM, KERF_F32, &low);
  if (x < 0 || r->at[low].immediate == r->at[MINUS_ZERO].immediate) return;
  float top = constant_of(&r->at[high]);
  if (!isfinite(constant_of(&r->at[low])) || !isfinite(top) || top == 0) return;
  replace(r, root, (kerf_vinstruction){KERF_V_CLAMP, KERF_F32, x, low, high}, x, raised);
}

// Quantizing clamps to a small integer type's range, and so the conversion need not saturate again.
// A NaN becomes 0 first, which the clamp must leave.
static void find_clamp_to_int(rewriter *r, int root) {
  int low, high, raised = limited_by(r, root, KERF_OP_MINIMUM, KERF_I32, &high);
  int converted = raised < 0 ? -1 : limited_by(r, raised, KERF_OP_MAXIMUM, KERF_I32, &low);
  if (converted < 0 || r->at[converted].code != KERF_OP_CONVERT ||
      r->at[converted].dtype != KERF_I32 || r->at[converted].immediate != KERF_F32)
    return;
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

// A round of Threefry.
static void find_rotation(rewriter *r, int root) {
  const kerf_vinstruction mixed = r->at[root];
  for (int n = 0; n < 4 && mixed.code == KERF_OP_XOR && mixed.dtype == KERF_U32; n++) {
    int rotated = kerf_voperand(&mixed, n / 2);
    const kerf_vinstruction *either = &r->at[rotated];
    if (either->code != KERF_OP_OR) continue;
    const kerf_vinstruction *up = &r->at[kerf_voperand(either, n % 2)],
                            *down = &r->at[kerf_voperand(either, 1 - n % 2)];
    if (up->code != KERF_OP_SHIFT_LEFT || down->code != KERF_OP_SHIFT_RIGHT_LOGICAL ||
        up->a != down->a || r->at[up->b].code != KERF_V_CONSTANT ||
        r->at[down->b].code != KERF_V_CONSTANT)
      continue;
    uint64_t left = r->at[up->b].immediate, right = r->at[down->b].immediate;
    kerf_vinstruction with = {KERF_V_ROTATE_XOR, KERF_U32, up->a, up->b,
                              kerf_voperand(&mixed, 1 - n / 2)};
    if (left > 0 && right > 0 && left + right == 32 &&
        replace(r, root, with, (int)kerf_min(either->a, either->b), rotated))
      return;
  }
}

// Some frameworks take the maximum with -infinity as well.
static int without_floor(const rewriter *r, int value) {
  const kerf_vinstruction *self = &r->at[value];
  if (!is_f32(self, KERF_OP_MAXIMUM)) return value;
  if (constant_of(&r->at[self->a]) == -INFINITY) return self->b;
  return constant_of(&r->at[self->b]) == -INFINITY ? self->a : value;
}

// The value `x`, as a softmax's operands. They take over its multiply or add if they can.
static kerf_vinstruction softmax_of(const rewriter *r, int x) {
  const kerf_vinstruction *self = &r->at[x];
  kerf_vinstruction softmax = {KERF_V_SOFTMAX, KERF_F32, self->a, self->b, self->c};
  if (is_f32(self, KERF_V_MULTIPLY_ADD)) return softmax;
  if (is_f32(self, KERF_OP_MULTIPLY))
    return (kerf_vinstruction){softmax.code, KERF_F32, self->a, self->b, MINUS_ZERO};
  if (is_f32(self, KERF_OP_ADD))
    return (kerf_vinstruction){softmax.code, KERF_F32, self->a, ONE, self->b};
  return (kerf_vinstruction){softmax.code, KERF_F32, x, ONE, MINUS_ZERO};
}

static void find_softmax(rewriter *r, int divide) {
  const kerf_vinstruction *at = r->at;
  if (!is_f32(&at[divide], KERF_OP_DIVIDE)) return;
  int powers = at[divide].a, sum = at[divide].b;
  if (!is_f32_reduction(&at[sum], KERF_OP_ADD) || at[sum].a != powers ||
      !is_f32(&at[powers], KERF_OP_EXP))
    return;
  const kerf_vinstruction *shifted = &at[at[powers].a];
  if (!is_f32(shifted, KERF_OP_SUBTRACT)) return;
  int x = shifted->a, largest = without_floor(r, shifted->b);
  if (!is_f32_reduction(&at[largest], KERF_OP_MAXIMUM) || at[largest].a != x) return;
  if (replace(r, divide, softmax_of(r, x), x, x)) return;
  replace(r, divide, (kerf_vinstruction){KERF_V_SOFTMAX, KERF_F32, x, ONE, MINUS_ZERO}, x, powers);
}

void kerf_replace_idioms(kerf_lane_program *program, bool whole_rows) {
  rewriter r = {program->at, program->count};
  for (int i = 0; i < r.count; i++) find_gelu(&r, i);
  for (int i = 0; i < r.count; i++) find_multiply_add(&r, i);
  for (int i = 0; i < r.count; i++) find_rotation(&r, i);
  for (int i = 0; i < r.count; i++) find_clamp(&r, i);
  for (int i = 0; i < r.count; i++) find_clamp_to_int(&r, i);
  for (int i = 0; i < r.count && whole_rows; i++) find_softmax(&r, i);
}

#include "compiler/select/vector_ops.h"

#include <math.h>
#include <string.h>

enum { NO_FORM = -1 };

// The ops that are one instruction. No op is a load, so that code marks the gaps.
// `small` serves bools and the integers under 32 bits, where widening must not change the result.
static const struct {
  kerf_vcode of_floats, of_i32, of_u32, of_small;
} direct[KERF_OP_COUNT] = {
    [KERF_OP_ADD] = {KERF_V_ADD, KERF_V_INT_ADD, KERF_V_INT_ADD},
    [KERF_OP_SUBTRACT] = {KERF_V_SUBTRACT, KERF_V_INT_SUBTRACT, KERF_V_INT_SUBTRACT},
    [KERF_OP_MULTIPLY] = {KERF_V_MULTIPLY, KERF_V_INT_MULTIPLY, KERF_V_INT_MULTIPLY},
    [KERF_OP_DIVIDE] = {KERF_V_DIVIDE},
    [KERF_OP_MAXIMUM] = {KERF_V_MAX, KERF_V_INT_MAX, .of_small = KERF_V_INT_MAX},
    [KERF_OP_MINIMUM] = {KERF_V_MIN, KERF_V_INT_MIN, .of_small = KERF_V_INT_MIN},
    [KERF_OP_NEGATE] = {KERF_V_NEGATE},
    [KERF_OP_ABS] = {KERF_V_ABS},
    [KERF_OP_SQRT] = {KERF_V_SQRT},
    [KERF_OP_RSQRT] = {KERF_V_RSQRT},
    [KERF_OP_FLOOR] = {KERF_V_FLOOR},
    [KERF_OP_CEIL] = {KERF_V_CEIL},
    [KERF_OP_ROUND_EVEN] = {KERF_V_ROUND_EVEN},
    [KERF_OP_ROUND_AFZ] = {KERF_V_ROUND_AWAY},
    [KERF_OP_EXP] = {KERF_V_EXP},
    [KERF_OP_LOG] = {KERF_V_LOG},
    [KERF_OP_TANH] = {KERF_V_TANH},
    [KERF_OP_LOGISTIC] = {KERF_V_LOGISTIC},
    [KERF_OP_ERF] = {KERF_V_ERF},
    [KERF_OP_ERFC] = {KERF_V_ERFC},
    [KERF_OP_AND] = {.of_i32 = KERF_V_AND, KERF_V_AND, KERF_V_AND},
    [KERF_OP_OR] = {.of_i32 = KERF_V_OR, KERF_V_OR, KERF_V_OR},
    [KERF_OP_XOR] = {.of_i32 = KERF_V_XOR, KERF_V_XOR, KERF_V_XOR},
    [KERF_OP_SHIFT_LEFT] = {.of_i32 = KERF_V_SHIFT_LEFT, KERF_V_SHIFT_LEFT},
    [KERF_OP_SHIFT_RIGHT_LOGICAL] = {.of_i32 = KERF_V_SHIFT_RIGHT_LOGICAL,
                                     KERF_V_SHIFT_RIGHT_LOGICAL},
    [KERF_OP_SHIFT_RIGHT_ARITHMETIC] = {.of_i32 = KERF_V_SHIFT_RIGHT_ARITHMETIC,
                                        KERF_V_SHIFT_RIGHT_ARITHMETIC},
};

// Without a list it only pretends, which is how kerf_has_vector_form tries an op out.
int kerf_append_instruction(kerf_vcode_list *code, kerf_vinstruction instruction) {
  if (!code) return 0;
  KERF_PUSH(code->arena, code->instructions, instruction);
  return code->instructions.count - 1;
}

static int append(kerf_vcode_list *code, kerf_vcode vcode, int a, int b) {
  return kerf_append_instruction(code, (kerf_vinstruction){vcode, a, b});
}

static int append_bits(kerf_vcode_list *code, uint32_t bits) {
  return kerf_append_instruction(code, (kerf_vinstruction){KERF_V_CONSTANT, .immediate = bits});
}

static int append_float(kerf_vcode_list *code, float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return append_bits(code, bits);
}

int kerf_append_constant(kerf_vcode_list *code, kerf_dtype dtype, const void *element) {
  // An f32 goes by its bits, since a trip through double would change a signalling NaN.
  kerf_scalar value = kerf_load(dtype == KERF_F32 ? KERF_U32 : dtype, element, 0);
  if (dtype == KERF_F16 || dtype == KERF_BF16) return append_float(code, (float)value.f);
  return append_bits(code, (uint32_t)value.u);
}

int kerf_append_code(kerf_vcode_list *code, const kerf_vcode_list *other, int first_slot) {
  int shift = code->instructions.count;
  for (int i = 0; i < other->instructions.count; i++) {
    kerf_vinstruction moved = other->instructions.at[i];
    moved.a += shift;
    moved.b += shift;
    moved.c += shift;
    if (moved.code == KERF_V_LOAD) moved.immediate += (uint32_t)first_slot;
    kerf_append_instruction(code, moved);
  }
  return shift;
}

static int round_to(kerf_vcode_list *code, kerf_dtype dtype, int value) {
  if (dtype == KERF_F16) return append(code, KERF_V_ROUND_TO_F16, value, 0);
  return dtype == KERF_BF16 ? append(code, KERF_V_ROUND_TO_BF16, value, 0) : value;
}

static int append_not(kerf_vcode_list *code, int condition) {
  return append(code, KERF_V_XOR, condition, append_bits(code, 1));
}

static int append_compare(kerf_vcode_list *code, const kerf_op *op, int x, int y) {
  kerf_dtype dtype = op->operands[0]->type.dtype;
  kerf_direction direction = op->attrs->compare.direction;
  if (kerf_dtype_is_float(dtype)) {
    static const kerf_vcode forms[] = {
        [KERF_EQ] = KERF_V_EQUAL,      [KERF_NE] = KERF_V_NOT_EQUAL, [KERF_LT] = KERF_V_LESS,
        [KERF_LE] = KERF_V_LESS_EQUAL, [KERF_GT] = KERF_V_LESS,      [KERF_GE] = KERF_V_LESS_EQUAL};
    if (op->attrs->compare.total_order) return NO_FORM;
    bool swap = direction == KERF_GT || direction == KERF_GE;
    return append(code, forms[direction], swap ? y : x, swap ? x : y);
  }
  bool orders = direction != KERF_EQ && direction != KERF_NE;
  if (orders && dtype == KERF_U32) return NO_FORM;
  bool swap = direction == KERF_GT || direction == KERF_LE;
  int holds = append(code, orders ? KERF_V_INT_LESS : KERF_V_INT_EQUAL, swap ? y : x, swap ? x : y);
  bool negate = direction == KERF_NE || direction == KERF_LE || direction == KERF_GE;
  return negate ? append_not(code, holds) : holds;
}

static int32_t lowest_of(kerf_dtype small) {
  return kerf_dtypes[small].kind == KERF_KIND_SIGNED ? -(1 << (8 * kerf_dtypes[small].size - 1))
                                                     : 0;
}

static int32_t highest_of(kerf_dtype small) {
  return lowest_of(small) + (1 << 8 * kerf_dtypes[small].size) - 1;
}

static int append_saturate(kerf_vcode_list *code, kerf_dtype to, int x) {
  if (to == KERF_U32) return NO_FORM;
  x = append(code, KERF_V_FLOAT_TO_INT, x, 0);
  if (to == KERF_I32) return x;
  x = append(code, KERF_V_INT_MAX, x, append_bits(code, (uint32_t)lowest_of(to)));
  return append(code, KERF_V_INT_MIN, x, append_bits(code, (uint32_t)highest_of(to)));
}

static int append_wrap(kerf_vcode_list *code, kerf_dtype from, kerf_dtype to, int x) {
  if (from == KERF_BOOL || kerf_dtype_size(to) == 4) return x;
  if (kerf_dtype_size(from) < kerf_dtype_size(to) && lowest_of(to) <= lowest_of(from)) return x;
  if (lowest_of(to) == 0)
    return append(code, KERF_V_AND, x, append_bits(code, (uint32_t)highest_of(to)));
  int spare = append_bits(code, 32 - 8 * (uint32_t)kerf_dtype_size(to));
  return append(code, KERF_V_SHIFT_RIGHT_ARITHMETIC, append(code, KERF_V_SHIFT_LEFT, x, spare),
                spare);
}

static int append_convert(kerf_vcode_list *code, kerf_dtype from, kerf_dtype to, int x) {
  bool narrow = kerf_dtype_size(from) < 4;
  if (to == KERF_BOOL)
    return kerf_dtype_is_float(from)
               ? append(code, KERF_V_NOT_EQUAL, x, append_float(code, 0))
               : append_not(code, append(code, KERF_V_INT_EQUAL, x, append_bits(code, 0)));
  if (kerf_dtype_is_float(from))
    return kerf_dtype_is_float(to) ? round_to(code, to, x) : append_saturate(code, to, x);
  if (!kerf_dtype_is_float(to)) return append_wrap(code, from, to, x);
  if (!narrow && (from != KERF_I32 || to != KERF_F32)) return NO_FORM;  // It would round twice.
  return round_to(code, to, append(code, KERF_V_INT_TO_FLOAT, x, 0));
}

int64_t kerf_reduced_columns(const kerf_op *op) {
  if (op->code != KERF_OP_COMBINE) return 0;
  const kerf_shape *shape = &op->operands[0]->type.shape;
  int64_t columns = 1;
  bool trailing = true;
  for (int d = shape->rank - 1; d >= 0; d--) {
    if (shape->dims[d] == 1) continue;
    bool reduced = kerf_list_find(&op->attrs->combine.dims, d) >= 0;
    if (reduced && !trailing) return 0;
    trailing = reduced;
    if (reduced) columns *= shape->dims[d];
  }
  return columns;
}

static int append_combine(kerf_vcode_list *code, const kerf_op *op, int x) {
  kerf_dtype dtype = op->results[0]->type.dtype;
  kerf_opcode combiner = op->attrs->combine.combiner;
  if (kerf_reduced_columns(op) < 2) return NO_FORM;
  if (dtype == KERF_BOOL && (combiner == KERF_OP_AND || combiner == KERF_OP_OR)) {
    x = append_convert(code, KERF_BOOL, KERF_F32, x);
    x = append(code, combiner == KERF_OP_AND ? KERF_V_ROW_MIN : KERF_V_ROW_MAX, x, 0);
    return append_convert(code, KERF_F32, KERF_BOOL, x);
  }
  if (dtype != KERF_F32) return NO_FORM;
  switch (combiner) {
    case KERF_OP_ADD: return append(code, KERF_V_ROW_SUM, x, 0);
    case KERF_OP_MAXIMUM: return append(code, KERF_V_ROW_MAX, x, 0);
    case KERF_OP_MINIMUM: return append(code, KERF_V_ROW_MIN, x, 0);
    default: return NO_FORM;
  }
}

static int append_direct(kerf_vcode_list *code, const kerf_op *op, int x, int y) {
  kerf_dtype dtype = op->results[0]->type.dtype;
  kerf_vcode vcode = direct[op->code].of_small;
  if (kerf_dtype_is_float(dtype)) vcode = direct[op->code].of_floats;
  if (dtype == KERF_I32) vcode = direct[op->code].of_i32;
  if (dtype == KERF_U32) vcode = direct[op->code].of_u32;
  return vcode == KERF_V_LOAD ? NO_FORM : round_to(code, dtype, append(code, vcode, x, y));
}

int kerf_append_op(kerf_vcode_list *code, const kerf_op *op, const int *operands) {
  kerf_dtype from = op->operands[0]->type.dtype, to = op->results[0]->type.dtype;
  int x = operands[0], y = operands[1];
  switch (op->code) {
    case KERF_OP_COMPARE: return append_compare(code, op, x, y);
    case KERF_OP_CONVERT: return append_convert(code, from, to, x);
    case KERF_OP_COMBINE: return append_combine(code, op, x);
    case KERF_OP_SELECT:
      return kerf_append_instruction(code, (kerf_vinstruction){KERF_V_SELECT, x, y, operands[2]});
    case KERF_OP_BITCAST:
      return kerf_dtype_size(from) == 4 && kerf_dtype_size(to) == 4 ? x : NO_FORM;
    case KERF_OP_NOT: return from == KERF_BOOL ? append_not(code, x) : NO_FORM;
    case KERF_OP_IS_FINITE:
      x = append(code, KERF_V_ABS, x, 0);
      return append(code, KERF_V_LESS, x, append_float(code, INFINITY));
    default: return append_direct(code, op, x, y);
  }
}

bool kerf_has_vector_form(const kerf_op *op) {
  if (op->result_count != 1 || op->operand_count < 1 || op->operand_count > 3) return false;
  for (int i = 0; i < op->operand_count; i++)
    if (kerf_dtype_size(op->operands[i]->type.dtype) > 4) return false;
  return kerf_dtype_size(op->results[0]->type.dtype) <= 4 &&
         kerf_append_op(NULL, op, (int[3]){0}) != NO_FORM;
}

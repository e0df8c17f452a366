#include "kernels/cpu/vector/lanes.h"

#include <math.h>

#include "graph/ops/common/elementwise.h"

enum {
  NO_LOOP = -1,
  LONGEST_REDUCTION = 5,
  LONGEST_FORM = 36  // The most lane instructions that one op becomes, constants included.
};

typedef struct lowering {
  const kerf_isa *isa;
  const kerf_vprogram *program;
  kerf_lane_program *out;
} lowering;

kerf_dtype kerf_lane_type(kerf_dtype dtype) {
  if (kerf_dtype_size(dtype) >= 4) return dtype;
  return kerf_dtype_is_float(dtype) ? KERF_F32 : KERF_I32;
}

int kerf_lane_operand_count(const kerf_vinstruction *instruction) {
  kerf_vcode code = instruction->code;
  if (code == KERF_V_REDUCE) return 2;
  if (code < KERF_V_CODE_COUNT) return kerf_voperand_count(code);
  if (code < KERF_V_EQUAL) return 1;
  return code < KERF_V_MULTIPLY_ADD ? 2 : 3;
}

double kerf_vector_ns(kerf_vcode code) {
  if (code == KERF_V_SCALAR) return 100;
  if (code == KERF_V_TAKE) return 6;
  if (code == KERF_V_LOAD || kerf_vstores(code)) return 2;
  bool is_function = kerf_vcode_is_function(code) || code == KERF_V_GELU ||
                     code == KERF_V_TANH_GELU || code == KERF_V_SOFTMAX;
  return is_function ? 4 : 0.4;
}

static int append(const lowering *l, kerf_vinstruction instruction) {
  l->out->at[l->out->count] = instruction;
  return l->out->count++;
}

static int apply(const lowering *l, kerf_vcode code, kerf_dtype lane, int a, int b) {
  return append(l, (kerf_vinstruction){code, lane, a, b});
}

static int constant_bits(const lowering *l, kerf_dtype lane, uint64_t bits) {
  for (int i = 0; i < l->out->count; i++) {
    const kerf_vinstruction *known = &l->out->at[i];
    if (known->code == KERF_V_CONSTANT && known->dtype == lane && known->immediate == bits)
      return i;
  }
  return append(l, (kerf_vinstruction){KERF_V_CONSTANT, lane, .immediate = bits});
}

static int constant(const lowering *l, kerf_dtype lane, kerf_scalar value) {
  return constant_bits(l, lane, kerf_scalar_to_bits(lane, value));
}

static int with_integer(const lowering *l, kerf_vcode code, kerf_dtype lane, int x, int64_t y) {
  return apply(l, code, lane, x, constant(l, lane, (kerf_scalar){.i = y}));
}

static bool is_wide(kerf_dtype dtype) { return kerf_dtype_size(dtype) == 8; }

static kerf_dtype signed_dtype(kerf_dtype dtype) {
  static const kerf_dtype by_size[] = {
      [1] = KERF_I8, [2] = KERF_I16, [4] = KERF_I32, [8] = KERF_I64};
  return by_size[kerf_dtype_size(dtype)];
}

static int convert_lanes(const lowering *l, kerf_dtype from, int x, kerf_dtype to) {
  bool are_integers = !kerf_dtype_is_float(from) && !kerf_dtype_is_float(to);
  if (from == to || (are_integers && is_wide(from) == is_wide(to))) return x;
  if (!l->isa->conversion_loop(from, to))  // Then a wider type holds the operand exactly.
    return convert_lanes(l, KERF_F64, convert_lanes(l, from, x, KERF_F64), to);
  return append(l, (kerf_vinstruction){KERF_OP_CONVERT, to, x, .immediate = from});
}

// Rounds or wraps a lane to what a tensor of `dtype` would hold.
static int narrow(const lowering *l, kerf_dtype dtype, int x) {
  int bits = kerf_dtype_bits(dtype);
  if (bits >= 32 || dtype == KERF_BOOL) return x;
  if (kerf_dtype_is_float(dtype))
    return apply(l, dtype == KERF_F16 ? KERF_V_ROUND_TO_F16 : KERF_V_ROUND_TO_BF16, KERF_F32, x, 0);
  if (!kerf_dtype_is_signed(dtype))
    return with_integer(l, KERF_OP_AND, KERF_I32, x, (1 << bits) - 1);
  x = with_integer(l, KERF_OP_SHIFT_LEFT, KERF_I32, x, 32 - bits);
  return with_integer(l, KERF_OP_SHIFT_RIGHT_ARITHMETIC, KERF_I32, x, 32 - bits);
}

// The comparisons' loops give 0 or 1 in lanes as wide as their operands'.
static int compare(const lowering *l, kerf_direction direction, kerf_dtype lane, int x, int y) {
  static const kerf_vcode codes[] = {
      [KERF_EQ] = KERF_V_EQUAL,      [KERF_NE] = KERF_V_NOT_EQUAL, [KERF_LT] = KERF_V_LESS,
      [KERF_LE] = KERF_V_LESS_EQUAL, [KERF_GT] = KERF_V_LESS,      [KERF_GE] = KERF_V_LESS_EQUAL};
  bool swaps = direction == KERF_GT || direction == KERF_GE;
  int holds = apply(l, codes[direction], lane, swaps ? y : x, swaps ? x : y);
  return convert_lanes(l, signed_dtype(lane), holds, KERF_I32);
}

// A signed integer that sorts as the float does in IEEE 754's total order.
static int order_key(const lowering *l, kerf_dtype lane, int x) {
  int sign = with_integer(l, KERF_OP_SHIFT_RIGHT_ARITHMETIC, lane, x, kerf_dtype_bits(lane) - 1);
  return apply(l, KERF_OP_XOR, lane, x,
               with_integer(l, KERF_OP_SHIFT_RIGHT_LOGICAL, lane, sign, 1));
}

static int lower_compare(const lowering *l, const kerf_attrs *attrs, kerf_dtype dtype, int x,
                         int y) {
  kerf_dtype lane = kerf_lane_type(dtype);
  if (kerf_dtype_is_float(dtype) && attrs->compare.total_order) {
    lane = signed_dtype(lane);
    x = order_key(l, lane, x);
    y = order_key(l, lane, y);
  }
  return compare(l, attrs->compare.direction, lane, x, y);
}

// Clears so many low bits, and sets the next if any of them was set. Rounding to fewer bits than
// are left then gives what it would have given before.
static int round_to_odd(const lowering *l, int x, int bits) {
  int64_t low = (INT64_C(1) << bits) - 1;
  int sticky =
      with_integer(l, KERF_OP_ADD, KERF_U64, with_integer(l, KERF_OP_AND, KERF_U64, x, low), low);
  return with_integer(l, KERF_OP_AND, KERF_U64, apply(l, KERF_OP_OR, KERF_U64, x, sticky), ~low);
}

// An f64 that f32 holds exactly, and that rounds to a 16-bit float as `x` does.
static int short_f64(const lowering *l, kerf_dtype from, int x) {
  if (from == KERF_I64 || from == KERF_U64) {
    int size = from == KERF_I64 ? apply(l, KERF_OP_ABS, from, x, x) : x;
    int is_long = with_integer(l, KERF_OP_SHIFT_RIGHT_LOGICAL, KERF_U64, size, 53);
    int odd = round_to_odd(l, x, 11);
    x = append(l, (kerf_vinstruction){KERF_OP_SELECT, KERF_I64, is_long, odd, x});
  }
  return round_to_odd(l, convert_lanes(l, from, x, KERF_F64), 40);
}

static int lower_convert(const lowering *l, kerf_dtype from, int x, kerf_dtype to) {
  kerf_dtype from_lane = kerf_lane_type(from), to_lane = kerf_lane_type(to);
  if (to == KERF_BOOL) return compare(l, KERF_NE, from_lane, x, constant_bits(l, from_lane, 0));
  bool is_narrow = kerf_dtype_size(to) < 4;
  if (is_narrow && kerf_dtype_is_float(to) && kerf_dtype_size(from) >= 4 && from != KERF_F32) {
    x = short_f64(l, from, x);
    from_lane = KERF_F64;
  }
  x = convert_lanes(l, from_lane, x, to_lane);
  if (from == KERF_BOOL) return x;
  if (!is_narrow || !kerf_dtype_is_float(from) || kerf_dtype_is_float(to)) return narrow(l, to, x);
  x = with_integer(l, KERF_OP_MAXIMUM, KERF_I32, x, kerf_combiner_identity(KERF_OP_MAXIMUM, to).i);
  return with_integer(l, KERF_OP_MINIMUM, KERF_I32, x,
                      kerf_combiner_identity(KERF_OP_MINIMUM, to).i);
}

static kerf_opcode opcode_on_bools(kerf_opcode code) {
  if (code == KERF_OP_ADD || code == KERF_OP_MAXIMUM) return KERF_OP_OR;
  return code == KERF_OP_MULTIPLY || code == KERF_OP_MINIMUM ? KERF_OP_AND : code;
}

// Whether the op's result on narrow operands, or on 16-bit floats, always fits their type.
static bool stays_in_range(kerf_opcode code, kerf_dtype dtype) {
  switch (code) {
    case KERF_OP_MAXIMUM:
    case KERF_OP_MINIMUM:
    case KERF_OP_SIGN:
    case KERF_OP_AND:
    case KERF_OP_OR:
    case KERF_OP_XOR: return true;
    case KERF_OP_ABS:
    case KERF_OP_NEGATE: return kerf_dtype_is_float(dtype);
    default: return false;
  }
}

static int lower_mulhi(const lowering *l, kerf_dtype dtype, int x, int y) {
  if (is_wide(dtype)) return NO_LOOP;
  if (dtype == KERF_U32) return apply(l, KERF_OP_MULHI, dtype, x, y);
  x = convert_lanes(l, kerf_lane_type(dtype), x, KERF_I64);
  y = convert_lanes(l, kerf_lane_type(dtype), y, KERF_I64);
  int high = with_integer(l, KERF_OP_SHIFT_RIGHT_LOGICAL, KERF_I64,
                          apply(l, KERF_OP_MULTIPLY, KERF_I64, x, y), kerf_dtype_bits(dtype));
  return narrow(l, dtype, convert_lanes(l, KERF_I64, high, KERF_I32));
}

// Divides by a constant power of two with shifts. A negative number is first raised by all but one.
static int lower_division(const lowering *l, kerf_opcode code, kerf_dtype lane, int x, int y) {
  uint64_t divisor = l->out->at[y].immediate;
  int bits = kerf_dtype_bits(lane), shift = __builtin_ctzll(divisor | UINT64_C(1) << 63);
  if (l->out->at[y].code != KERF_V_CONSTANT || divisor != UINT64_C(1) << shift || shift == 0 ||
      shift == bits - 1)
    return apply(l, code, lane, x, y);
  int raised = x;
  if (kerf_dtype_is_signed(lane)) {
    int sign = with_integer(l, KERF_OP_SHIFT_RIGHT_ARITHMETIC, lane, x, bits - 1);
    raised = apply(l, KERF_OP_ADD, lane, x,
                   with_integer(l, KERF_OP_AND, lane, sign, (int64_t)divisor - 1));
  }
  if (code == KERF_OP_REMAINDER)
    return apply(l, KERF_OP_SUBTRACT, lane, x,
                 with_integer(l, KERF_OP_AND, lane, raised, -(int64_t)divisor));
  return with_integer(l, raised == x ? KERF_OP_SHIFT_RIGHT_LOGICAL : KERF_OP_SHIFT_RIGHT_ARITHMETIC,
                      lane, raised, shift);
}

// An op whose operands and result have one type.
static int lower_uniform(const lowering *l, kerf_opcode code, kerf_dtype dtype, int x, int y) {
  kerf_dtype lane = kerf_lane_type(dtype);
  if (code == KERF_OP_NOT)
    return narrow(l, dtype, with_integer(l, KERF_OP_XOR, lane, x, dtype == KERF_BOOL ? 1 : -1));
  if (code == KERF_OP_MULHI) return lower_mulhi(l, dtype, x, y);
  if (code == KERF_OP_ABS && kerf_dtypes[dtype].kind == KERF_KIND_UNSIGNED) return x;
  if (dtype == KERF_BOOL) code = opcode_on_bools(code);
  if (!l->isa->loop(code, lane) || (code == KERF_OP_NEXT_AFTER && lane != dtype)) return NO_LOOP;
  // These see the bits above a narrow integer's own.
  if (code == KERF_OP_SHIFT_RIGHT_ARITHMETIC) x = narrow(l, signed_dtype(dtype), x);
  if (code == KERF_OP_SHIFT_RIGHT_LOGICAL || code == KERF_OP_POPCNT || code == KERF_OP_CLZ)
    x = narrow(l, kerf_unsigned_dtype(dtype), x);
  bool divides =
      (code == KERF_OP_DIVIDE || code == KERF_OP_REMAINDER) && !kerf_dtype_is_float(lane);
  x = divides ? lower_division(l, code, lane, x, y) : apply(l, code, lane, x, y);
  if (code == KERF_OP_CLZ && lane != dtype)
    return with_integer(l, KERF_OP_SUBTRACT, lane, x, 32 - kerf_dtype_bits(dtype));
  return stays_in_range(code, dtype) ? x : narrow(l, dtype, x);
}

static int lower_reduction(const lowering *l, kerf_opcode combiner, kerf_dtype dtype, int x) {
  kerf_dtype lane = kerf_lane_type(dtype);
  if (dtype == KERF_BOOL) combiner = opcode_on_bools(combiner);
  kerf_scalar identity = kerf_combiner_identity(combiner, lane);
  if (combiner == KERF_OP_ADD && kerf_dtype_is_float(lane)) identity.f = -0.0;
  x = append(l, (kerf_vinstruction){KERF_V_REDUCE, lane, x, constant(l, lane, identity),
                                    .immediate = combiner});
  return stays_in_range(combiner, dtype) ? x : narrow(l, dtype, x);
}

static int choose(const lowering *l, kerf_dtype lane, int condition, int x, int y) {
  lane = signed_dtype(lane);
  return append(l, (kerf_vinstruction){KERF_OP_SELECT, lane,
                                       convert_lanes(l, KERF_I32, condition, lane), x, y});
}

// Rounds the mantissa on the bits, and then sends what the exponent cannot hold to 0 or infinity.
static int lower_reduce_precision(const lowering *l, const kerf_attrs *attrs, kerf_dtype dtype,
                                  int x) {
  if (dtype == KERF_F16 || attrs->precision.mantissa_bits == 0) return NO_LOOP;
  dtype = kerf_lane_type(dtype);
  kerf_dtype bits = signed_dtype(dtype);
  int64_t dropped = kerf_dtypes[dtype].mantissa_bits - attrs->precision.mantissa_bits;
  int y = x;
  if (dropped > 0) {
    int odd = with_integer(l, KERF_OP_AND, bits,
                           with_integer(l, KERF_OP_SHIFT_RIGHT_LOGICAL, bits, x, dropped), 1);
    y = with_integer(l, KERF_OP_ADD, bits, apply(l, KERF_OP_ADD, bits, x, odd),
                     (INT64_C(1) << (dropped - 1)) - 1);
    y = with_integer(l, KERF_OP_AND, bits, y, -(INT64_C(1) << dropped));
  }
  if (attrs->precision.exponent_bits < kerf_dtypes[dtype].exponent_bits) {
    int highest = (1 << (attrs->precision.exponent_bits - 1)) - 1,
        size = apply(l, KERF_OP_ABS, dtype, y, y);
    for (int side = -1; side <= 1; side += 2) {
      int limit = constant(l, dtype, (kerf_scalar){ldexp(2, side * highest)});
      int passes = compare(l, side < 0 ? KERF_LT : KERF_GE, dtype, size, limit);
      int factor = constant(l, dtype, (kerf_scalar){side < 0 ? 0 : INFINITY});
      y = choose(l, dtype, passes, apply(l, KERF_OP_MULTIPLY, dtype, y, factor), y);
    }
  }
  return choose(l, dtype, compare(l, KERF_NE, dtype, x, x), x, y);
}

// `op` has lane instructions as its operands. `from` is the type of the first.
static int lower_op(const lowering *l, kerf_vinstruction op, kerf_dtype from) {
  kerf_dtype lane = kerf_lane_type(from);
  switch (op.code) {
    case KERF_OP_BITCAST: return op.a;
    case KERF_OP_COMPARE: return lower_compare(l, op.attrs, from, op.a, op.b);
    case KERF_OP_CONVERT: return lower_convert(l, from, op.a, op.dtype);
    case KERF_OP_IS_FINITE:
      op.a = apply(l, KERF_OP_ABS, lane, op.a, 0);
      return compare(l, KERF_LT, lane, op.a, constant(l, lane, (kerf_scalar){INFINITY}));
    case KERF_OP_SELECT: return choose(l, kerf_lane_type(op.dtype), op.a, op.b, op.c);
    case KERF_OP_REDUCE_PRECISION: return lower_reduce_precision(l, op.attrs, from, op.a);
    default: return lower_uniform(l, op.code, from, op.a, op.b);
  }
}

// Clamps to 0..largest, as an i32.
static int lower_index(const lowering *l, kerf_dtype dtype, int x, int64_t largest) {
  kerf_dtype lane = kerf_lane_type(dtype);
  if (kerf_dtype_is_signed(dtype)) x = with_integer(l, KERF_OP_MAXIMUM, lane, x, 0);
  return convert_lanes(l, lane, with_integer(l, KERF_OP_MINIMUM, lane, x, largest), KERF_I32);
}

static int lower_instruction(const lowering *l, int index, const int *lowered) {
  kerf_vinstruction op = l->program->instructions[index];
  kerf_dtype dtype = op.dtype, lane = kerf_lane_type(dtype);
  if (op.code == KERF_V_CONSTANT)  // An f32 goes by its bits, which keeps a signalling NaN.
    return lane == dtype ? constant_bits(l, lane, op.immediate)
                         : constant(l, lane, kerf_scalar_from_bits(dtype, op.immediate));
  int operands = kerf_voperand_count(op.code);
  kerf_dtype from = operands ? l->program->instructions[op.a].dtype : dtype;
  op.a = operands > 0 ? lowered[op.a] : 0;
  op.b = operands > 1 ? lowered[op.b] : op.a;
  op.c = operands > 2 ? lowered[op.c] : op.a;
  if (op.code == KERF_V_TAKE)
    op.a = lower_index(l, from, op.a, l->program->slots[op.immediate].largest);
  if (op.code >= KERF_V_LOAD && op.code != KERF_V_REDUCE) {
    op.dtype = lane;
    return append(l, op);
  }
  if (op.code == KERF_V_REDUCE) return lower_reduction(l, (kerf_opcode)op.immediate, dtype, op.a);

  // Any later op can still be one scalar instruction; a reduction or a take needs its whole form.
  int first = l->out->count,
      needed = LONGEST_FORM + l->program->instruction_count - index +
               (KERF_V_MAX_REDUCTIONS + KERF_V_MAX_SLOTS) * LONGEST_REDUCTION;
  bool has_room = first + needed <= KERF_MOST_LANE_INSTRUCTIONS || op.code == KERF_OP_BITCAST;
  int result = has_room ? lower_op(l, op, from) : NO_LOOP;
  if (result == NO_LOOP)
    return append(l, (kerf_vinstruction){KERF_V_SCALAR, lane, op.a, op.b, op.c, (uint64_t)index});
  // In place, a value must be defined and read where the program says, even if it is only a copy.
  if (result < first && l->program->in_place)
    return apply(l, KERF_OP_OR, signed_dtype(lane), result, result);
  return result;
}

void kerf_lower_to_lanes(const kerf_isa *isa, const kerf_vprogram *program,
                         kerf_lane_program *out) {
  const lowering l = {isa, program, out};
  int lowered[KERF_V_MAX_INSTRUCTIONS];
  out->count = 0;
  constant(&l, KERF_F32, (kerf_scalar){1});
  constant(&l, KERF_F32, (kerf_scalar){-0.0});
  for (int i = 0; i < program->instruction_count; i++)
    lowered[i] = lower_instruction(&l, i, lowered);
}

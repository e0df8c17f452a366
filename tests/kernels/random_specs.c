// Seeded vector programs and windows.
#include <math.h>

#include "graph/ops.h"
#include "tests/kernels/harness.h"

typedef struct generator {
  test_program *p;
  kerf_random *random;
} generator;

static kerf_dtype random_dtype(kerf_random *random) {
  return PICK(random, 0, 1, 1) ? (kerf_dtype)kerf_random_between(random, 0, KERF_DTYPE_COUNT - 1)
                               : KERF_F32;
}

// One of the last few values.
static int recent(generator *g) {
  int count = g->p->program.instruction_count;
  int value = (int)kerf_random_between(g->random, kerf_max(count - 4, 0), count - 1);
  return kerf_vstores(g->p->instructions[value].code) ? g->p->instructions[value].a : value;
}

static int add_load(generator *g, kerf_dtype dtype, bool is_small) {
  static const double special[] = {0.0,   -0.0, INFINITY,      -INFINITY, NAN,
                                   1e-40, 0.5,  -1.5,          2.5,       65520,
                                   3e38,  1,    0x1.fffffep-2, 0x1p31,    0x1p23 + 1};
  kerf_shape domain = domain_of(g->p);
  layout where = random_layout(g->random, &domain, true);
  void *data = new_buffer(where.count * kerf_dtype_size(dtype));
  for (int64_t i = 0; i < where.count; i++) {
    uint64_t bits = kerf_random_bits(g->random);
    kerf_scalar x = {.u = dtype == KERF_BOOL ? bits & 1
                                             : (bits >> bits % 64) * (bits & 64 ? -1 : 1)};
    if (kerf_dtype_is_float(dtype) && is_small)
      x.f = (double)(bits % 7) - 3;
    else if (kerf_dtype_is_float(dtype))
      x.f = bits % 64 < KERF_COUNT(special) ? special[bits % 64]
                                            : 20 * kerf_random_unit(g->random) - 10;
    kerf_store(dtype, data, i, x);
  }
  return emit_load(g->p, dtype, where, data);
}

static bool is_exact_on(kerf_opcode code, kerf_dtype dtype) {
  const kerf_element_def *element = &kerf_op_def_of(code)->element;
  if (!kerf_dtype_is_float(dtype))
    return (dtype == KERF_BOOL ? element->boolean : element->integer) != NULL;
  return (element->unary || element->binary) && code != KERF_OP_RSQRT && code != KERF_OP_ZETA &&
         code != KERF_OP_POLYGAMMA && !kerf_vcode_is_function(code);
}

static void add_operation(generator *g) {
  test_program *p = g->p;
  int a = recent(g), other = recent(g);
  if (PICK(g->random, 0, 0, 1)) a = emit_convert(p, a, random_dtype(g->random));
  kerf_dtype dtype = p->instructions[a].dtype;
  int b = emit_convert(p, other, dtype);
  kerf_opcode code = KERF_OP_SELECT;
  do code = (kerf_opcode)kerf_random_between(g->random, KERF_OP_ABS, KERF_OP_SELECT);
  while (code < KERF_OP_COMPARE && !is_exact_on(code, dtype));
  if (code == KERF_OP_SELECT) {
    emit_typed(p, (kerf_vinstruction){code, dtype, emit_convert(p, recent(g), KERF_BOOL), a, b});
  } else if (code == KERF_OP_COMPARE) {
    kerf_attrs *attrs = KERF_NEW(&test_arena, kerf_attrs, 1);
    attrs->compare.direction = (kerf_direction)kerf_random_between(g->random, KERF_EQ, KERF_GE);
    emit_typed(p, (kerf_vinstruction){code, KERF_BOOL, a, b, .attrs = attrs});
  } else {
    emit(p, code, a, b);
  }
}

// Floats are summed only as small integers, which is exact. The total is stored once per row.
static void add_reduction(generator *g) {
  int input = recent(g);
  kerf_dtype dtype = g->p->instructions[input].dtype;
  kerf_opcode combiner =
      (kerf_opcode)PICK(g->random, KERF_OP_ADD, KERF_OP_MAXIMUM, KERF_OP_MINIMUM);
  if (!kerf_dtype_is_float(dtype) && PICK(g->random, 0, 1))
    combiner = (kerf_opcode)PICK(g->random, KERF_OP_MULTIPLY, KERF_OP_AND, KERF_OP_OR);
  if (kerf_dtype_is_float(dtype) && combiner == KERF_OP_ADD) input = add_load(g, dtype, true);
  emit_store(g->p, emit_reduce(g->p, combiner, input), dtype,
             random_layout(g->random, &g->p->program.rows, false));
}

test_program *random_program(kerf_random *random, kerf_shape rows, int64_t columns,
                             int reductions) {
  generator g = {new_program(rows, columns), random};
  kerf_shape domain = domain_of(g.p);
  emit_constant(g.p, 0.75f);
  for (int round = 0; round < 4; round++) {
    kerf_dtype dtype = random_dtype(random);
    for (int i = 0; i < 2; i++) add_load(&g, dtype, false);
    if (round < reductions) add_reduction(&g);
    for (int i = 0; i < 4; i++) add_operation(&g);
    int value = recent(&g);
    emit_store(g.p, value, g.p->instructions[value].dtype, random_layout(random, &domain, false));
  }
  return g.p;
}

// Output sizes are arbitrary, so that windows hang over either end or lie wholly outside.
kerf_sliding random_window(kerf_random *random, int64_t channels) {
  kerf_sliding window = {PICK(random, 1, 1, 2), channels};
  int64_t unused = PICK(random, 0, 1, 1, 1, 2);
  bool pointwise = kerf_random_between(random, 0, 7) == 0;
  for (int d = 0; d < KERF_SPATIAL_RANK; d++) {
    bool plain = d < unused || pointwise;
    window.input[d] = d < unused ? 1 : kerf_random_between(random, 1, d == 2 ? 14 : 5);
    window.output[d] = plain ? window.input[d] : kerf_random_between(random, 1, d == 2 ? 13 : 4);
    window.size[d] = plain ? 1 : PICK(random, 1, 2, 3, 3, 5);
    window.strides[d] = plain ? 1 : PICK(random, 1, 1, 2, 3);
    window.padding[d] = plain ? 0 : PICK(random, 0, 1, 1, 3, -1);
    window.dilations[d] = plain ? 1 : PICK(random, 1, 1, 1, 2, 3);
    window.input_dilations[d] = plain ? 1 : PICK(random, 1, 1, 1, 1, 2, 4);
  }
  return window;
}

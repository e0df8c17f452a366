// Every elementwise op on every type that it takes, against the reference, at awkward values. One
// kernel has all the ops from one type to another, since a kernel costs more to build than to run.
#include "kernels/gpu/element.h"

#include <math.h>

#include "graph/ops/common/elementwise.h"
#include "tests/graph/literal.h"
#include "tests/kernels/gpu/trial.h"

static const double floats[] = {
    0,     -0.0, 1,        -1,       0.3, 2.5, -3.5, 7, 1e-7, 300, -1e10, 0x1p31, 1 + 0x1.00001p-11,
    65520, NAN,  INFINITY, -INFINITY};
static const int64_t integers[] = {0,
                                   1,
                                   -1,
                                   2,
                                   7,
                                   -8,
                                   31,
                                   32,
                                   64,
                                   127,
                                   -128,
                                   255,
                                   INT16_MIN,
                                   INT32_MAX,
                                   INT32_MIN,
                                   INT64_MIN,
                                   INT64_C(0x4040000000000001)};
enum { VALUE_COUNT = KERF_COUNT(floats), PAIRS = VALUE_COUNT * VALUE_COUNT };
_Static_assert(KERF_COUNT(integers) == VALUE_COUNT, "the lists differ in length");

typedef KERF_ARRAY(const kerf_op *) op_list;

static void add_if_valid(kerf_builder *b, op_list *ops, kerf_opcode code, kerf_attrs attrs,
                         kerf_value *x) {
  int count = kerf_op_def_of(code)->operand_count;
  const kerf_op *op =
      kerf_build_op(b, &(kerf_op_spec){code, count, 0, (kerf_value *[]){x, x, x}, NULL, &attrs});
  kerf_status_free(kerf_builder_take_status(b));
  if (op) KERF_PUSH(&test_arena, *ops, op);
}

static op_list ops_on(kerf_dtype dtype) {
  kerf_builder *b = new_builder();
  kerf_value *x = kerf_block_add_arg(b, b->block, &(kerf_type){dtype, KERF_SHAPE(PAIRS)});
  op_list ops = {0};
  for (kerf_opcode code = KERF_OP_ABS; code < KERF_OP_COMPARE; code++)
    add_if_valid(b, &ops, code, (kerf_attrs){0}, x);
  for (int i = 0; i < 12; i++)
    add_if_valid(b, &ops, KERF_OP_COMPARE, (kerf_attrs){.compare = {i / 2, i % 2}}, x);
  for (kerf_dtype to = 0; to < KERF_DTYPE_COUNT; to++)
    add_if_valid(b, &ops, KERF_OP_CONVERT, (kerf_attrs){{to, x->type.shape}}, x);
  add_if_valid(b, &ops, KERF_OP_REDUCE_PRECISION, (kerf_attrs){.precision = {4, 2}}, x);
  add_if_valid(b, &ops, KERF_OP_REDUCE_PRECISION, (kerf_attrs){.precision = {11, 0}}, x);
  return ops;
}

static kerf_tensor new_operand(kerf_dtype dtype, int period) {
  kerf_tensor tensor = {{dtype, KERF_SHAPE(PAIRS)}, new_buffer(PAIRS * kerf_dtype_size(dtype))};
  for (int i = 0; i < PAIRS; i++) {
    int at = i / period % VALUE_COUNT;
    kerf_store(
        dtype, tensor.data, i,
        kerf_dtype_is_float(dtype) ? (kerf_scalar){floats[at]} : (kerf_scalar){.i = integers[at]});
  }
  return tensor;
}

static bool is_approximate(const kerf_op *op) {
  return kerf_dtype_is_float(op->results[0]->type.dtype) &&
         ((op->code >= KERF_OP_RSQRT && op->code <= KERF_OP_BESSEL_I1E) ||
          op->code == KERF_OP_POWER || op->code == KERF_OP_ATAN2 || op->code == KERF_OP_ZETA ||
          op->code == KERF_OP_POLYGAMMA);
}

static void try_ops(kerf_dtype dtype, bool approximate) {
  kerf_gpu_printer *p = kerf_gpu_printer_new(&test_arena);
  kerf_tensor operands[] = {new_operand(dtype, 1), new_operand(dtype, VALUE_COUNT)};
  trial t = {0};
  const char *body = "", *label = kerf_dtype_name(dtype);
  for (int i = 0; i < 2; i++) {
    add_buffer(&t, (trial_buffer){dtype, PAIRS, 0, operands[i].data});
    body = KERF_GPU_FORMAT(p, "%sconst %s %c = %s;\n", body, kerf_gpu_type(dtype), "xy"[i],
                           kerf_gpu_load(p, kerf_gpu_add_buffer(p, dtype), "index"));
  }
  op_list ops = ops_on(dtype);
  for (int i = 0; i < ops.count; i++) {
    const kerf_op *op = ops.at[i];
    if (is_approximate(op) != approximate) continue;
    const kerf_type *type = &op->results[0]->type;
    kerf_tensor want = {*type, new_buffer(kerf_type_bytes(type))};
    REQUIRE_OK(kerf_evaluate_op(&(kerf_eval){&test_arena}, op, operands, &want));
    add_buffer(&t, (trial_buffer){type->dtype, PAIRS, .after = want.data});
    int buffer = kerf_gpu_add_buffer(p, type->dtype);
    const char *value =
        kerf_gpu_print_element(p, op->code, op->attrs, dtype, (const char *[]){"x", "y", NULL});
    body = KERF_GPU_FORMAT(p, "%s%s", body, kerf_gpu_store(p, buffer, "index", value));
    label = KERF_GPU_FORMAT(p, "%s %d:%s", label, buffer, kerf_op_def_of(op->code)->name);
  }
  trial *added = new_trial(label, NULL, kerf_gpu_end_map(p, "elements", PAIRS, body));
  added->buffers = t.buffers;
  // OpenCL allows 16 ULP, and in f64 the sums of zeta add to that.
  int ulps = dtype == KERF_F32 ? 16 : 64;
  if (approximate) added->relative = ldexp(ulps, -kerf_dtypes[dtype].mantissa_bits);
}

static void exact_ops_match_on_every_type(void) {
  for (kerf_dtype dtype = 0; dtype < KERF_DTYPE_COUNT; dtype++) try_ops(dtype, false);
  run_trials();
}

// The 16-bit types have f32's text.
static void functions_are_within_what_opencl_allows(void) {
  try_ops(KERF_F32, true);
  try_ops(KERF_F64, true);
  run_trials();
}

TEST_MAIN(TEST(exact_ops_match_on_every_type), TEST(functions_are_within_what_opencl_allows))

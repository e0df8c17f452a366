// Ops that work out each element of their result from one place.
#include "backends/gpu/print/families.h"
#include "graph/ops/common/elementwise.h"
#include "kernels/gpu/window.h"

static const kerf_gpu_kernel *end_on_result(kerf_gpu_printer *p, const kerf_op *op,
                                            const char *statements, const char *value) {
  const char *store = kerf_gpu_store(p, kerf_gpu_result_buffer(op, 0), "index", value);
  return kerf_gpu_end_map(p, kerf_op_def_of(op->code)->name,
                          kerf_shape_count(&op->results[0]->type.shape),
                          KERF_GPU_FORMAT(p, "%s%s", statements, store));
}

// Has the kernel see a buffer's elements as unsigned integers, so that a NaN keeps its payload.
static void as_bits(kerf_gpu_printer *p, int buffer) {
  p->dtypes[buffer] = kerf_unsigned_dtype(p->dtypes[buffer]);
}

const kerf_gpu_kernel *kerf_gpu_print_iota(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_type *type = &op->results[0]->type;
  const char *statement = KERF_GPU_FILL(
      p, "const i64 x = (i64)$start + $along;\n", {"start", .number = op->attrs->iota.start},
      {"along", kerf_gpu_coordinate(p, "index", &type->shape, (int)op->attrs->iota.dim)});
  return end_on_result(p, op, statement, kerf_gpu_convert(p, KERF_I64, "x", type->dtype));
}

const kerf_gpu_kernel *kerf_gpu_print_map(kerf_gpu_printer *p, const kerf_op *op) {
  const char *args[KERF_GPU_MAX_BUFFERS];
  for (int i = 0; i < op->operand_count; i++) args[i] = kerf_gpu_load(p, i, "index");
  const char *statements =
      KERF_GPU_FORMAT(p, "%s mapped;\n%s", kerf_gpu_type(op->results[0]->type.dtype),
                      kerf_gpu_print_region(p, op->regions[0], args, (const char *[]){"mapped"}));
  return end_on_result(p, op, statements, "mapped");
}

// The narrower elements are the parts of a wider one from its lowest bits up; a bool is one bit.
const kerf_gpu_kernel *kerf_gpu_print_bitcast(kerf_gpu_printer *p, const kerf_op *op) {
  int bits[2];
  for (int i = 0; i < 2; i++) {
    bits[i] = p->dtypes[i] == KERF_BOOL ? 1 : kerf_dtype_bits(p->dtypes[i]);
    as_bits(p, i);
  }
  bool joins = bits[0] < bits[1];
  int narrow = bits[!joins];
  const char *form =
      joins ? "u64 bits = 0;\n"
              "for (int i = 0; i < $parts; i++)\n"
              "bits |= (b0[index * $parts + i] & $mask) << i * $narrow;\n"
            : "const u64 bits = b0[index / $parts] >> index % $parts * $narrow & $mask;\n";
  const char *statements = KERF_GPU_FILL(
      p, form, {"parts", .number = bits[joins] / narrow}, {"narrow", .number = narrow},
      {"mask", KERF_GPU_FORMAT(p, "0x%" PRIx64 "UL", UINT64_MAX >> (64 - narrow))});
  return end_on_result(p, op, statements, "bits");
}

// Padding is what a window of one element sees.
const kerf_gpu_kernel *kerf_gpu_print_pad(kerf_gpu_printer *p, const kerf_op *op) {
  const kerf_shape *input = kerf_operand_shape(op, 0);
  kerf_gpu_window window = {0};
  for (int d = 0; d < input->rank; d++) {
    kerf_gpu_add_plain_dim(&window, input->dims[d]);
    window.padding[d] = op->attrs->pad.low.at[d];
    window.input_dilations[d] = op->attrs->pad.interior.at[d] + 1;
  }
  window.output = op->results[0]->type.shape;
  for (int i = 0; i < p->buffer_count; i++) as_bits(p, i);
  kerf_gpu_tap tap = kerf_gpu_print_tap(p, &window, "index", "0");
  return end_on_result(p, op, "",
                       KERF_GPU_FORMAT(p, "%s ? b0[%s] : b1[0]", tap.inside, tap.offset));
}

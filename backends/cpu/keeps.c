// Which ops the CPU has a good kernel for. The compiler restates the others in plain ops.
#include "backends/cpu/claims.h"
#include "compiler/rewrite/convolution_forms.h"
#include "compiler/rewrite/legalize.h"
#include "compiler/schedule/work.h"
#include "graph/ops/common/family.h"

enum {
  FEWEST_CHANNELS = 4,  // The window kernels have their vectors along the channels.
  MOST_OVERLAP = 32,    // A pooling kernel reads each element once for each window that has it.
  MOST_SMALL_TAPS = 128
};

static bool fits_f32(kerf_dtype dtype) { return kerf_dtype_is_float(dtype) && dtype != KERF_F64; }

static bool keeps_pool(const kerf_op *op) {
  kerf_pooling pooling;
  if (!fits_f32(op->results[0]->type.dtype) || !kerf_describe_pool(op, &pooling)) return false;
  const kerf_sliding *window = &pooling.window;
  double overlap = kerf_volume(window->size) / kerf_volume(window->strides);
  bool is_global = kerf_volume(window->output) == 1;
  return is_global || (window->channels >= FEWEST_CHANNELS && overlap <= MOST_OVERLAP);
}

static bool has_product_kernel(const kerf_op *op) {
  bool are_floats = kerf_dtype_is_float(op->operands[0]->type.dtype) ||
                    kerf_dtype_is_float(op->results[0]->type.dtype);
  return are_floats || kerf_multiplies_bytes(op);
}

static bool keeps_convolution(const kerf_op *op) {
  if (!has_product_kernel(op)) return false;
  const kerf_shape *filter = &op->operands[1]->type.shape;
  int64_t features = filter->dims[filter->rank - 1];
  bool is_depthwise =
      filter->dims[filter->rank - 2] == 1 && features == op->attrs->convolution.feature_groups;
  return !is_depthwise || kerf_shape_count(filter) > MOST_SMALL_TAPS * features ||
         kerf_is_filter_gradient(op) ||
         (features >= FEWEST_CHANNELS && op->results[0]->type.dtype != KERF_F64);
}

bool kerf_cpu_keeps(KERF_UNUSED const kerf_target *target, const kerf_op *op) {
  switch (op->code) {
    case KERF_OP_ATTENTION:
      return !kerf_has_empty_operand(op) && op->results[0]->type.dtype == KERF_F32;
    case KERF_OP_SCAN: return true;
    case KERF_OP_POOL: return keeps_pool(op);
    case KERF_OP_DOT: return has_product_kernel(op);
    case KERF_OP_CONVOLUTION: return keeps_convolution(op);
    default:
      return false;  // Softmax and norm become vector programs, and fuse with their neighbours.
  }
}

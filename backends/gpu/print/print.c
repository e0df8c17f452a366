#include "backends/gpu/print/print.h"

#include "backends/gpu/print/families.h"

// Views stand for the other layout ops, and copies for concatenation and dynamic slices.
static kerf_gpu_op_printer *const printers[KERF_OP_COUNT] = {
    [KERF_OP_IOTA] = kerf_gpu_print_iota,
    [KERF_OP_BITCAST] = kerf_gpu_print_bitcast,
    [KERF_OP_PAD] = kerf_gpu_print_pad,
    [KERF_OP_GATHER] = kerf_gpu_print_gather,
    [KERF_OP_SCATTER] = kerf_gpu_print_scatter,
    [KERF_OP_DOT] = kerf_gpu_print_dot,
    [KERF_OP_CONVOLUTION] = kerf_gpu_print_convolution,
    [KERF_OP_REDUCE] = kerf_gpu_print_reduce,
    [KERF_OP_COMBINE] = kerf_gpu_print_reduce,
    [KERF_OP_REDUCE_WINDOW] = kerf_gpu_print_reduce_window,
    [KERF_OP_POOL] = kerf_gpu_print_reduce_window,
    [KERF_OP_SELECT_AND_SCATTER] = kerf_gpu_print_select_and_scatter,
    [KERF_OP_SCAN] = kerf_gpu_print_scan,
    [KERF_OP_TOP_K] = kerf_gpu_print_top_k,
    [KERF_OP_MAP] = kerf_gpu_print_map,
    [KERF_OP_RNG_BITS] = kerf_gpu_print_random_bits,
};

const char *kerf_gpu_offset_along(kerf_gpu_printer *p, const char *index, const kerf_shape *shape,
                                  const kerf_list *dims) {
  int64_t strides[KERF_MAX_RANK], chosen[KERF_MAX_RANK];
  kerf_shape_strides(shape, strides);
  for (int i = 0; i < dims->count; i++) chosen[i] = strides[dims->at[i]];
  kerf_shape counted = kerf_select_dims(shape, dims);
  return kerf_gpu_offset(p, index, &counted, chosen);
}

const kerf_gpu_kernel *kerf_gpu_print_op(kerf_arena *arena, const kerf_op *op) {
  kerf_gpu_op_printer *print = printers[op->code];
  int count = op->operand_count + op->result_count;
  if (!print || count >= KERF_GPU_MAX_BUFFERS) return NULL;
  for (int r = 0; r < op->region_count; r++)
    if (!kerf_gpu_can_print_region(op->regions[r])) return NULL;
  kerf_gpu_printer *p = kerf_gpu_printer_new(arena);
  for (int i = 0; i < count; i++) {
    const kerf_value *value =
        i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count];
    kerf_gpu_add_buffer(p, value->type.dtype);
    kerf_gpu_reach(p, kerf_shape_count(&value->type.shape));
  }
  return print(p, op);
}

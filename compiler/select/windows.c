// Describes convolutions and poolings, in the forms that legalize.c leaves, as kernels' specs.
#include <string.h>

#include "compiler/select/fusion.h"

bool kerf_describe_sliding(const kerf_shape *input, const kerf_shape *output,
                           const kerf_window *window, int first, int count, int skipped,
                           kerf_sliding *out) {
  if (count > KERF_SPATIAL_RANK) return false;
  *out = (kerf_sliding){.batch = 1, .channels = 1};
  for (int d = 0; d < first; d++) out->batch *= input->dims[d];
  for (int d = first + count; d < input->rank; d++) out->channels *= input->dims[d];
  for (int i = 0; i < KERF_SPATIAL_RANK; i++) {
    int d = first + i - (KERF_SPATIAL_RANK - count), w = d - skipped;
    bool used = d >= first;
    out->input[i] = used ? input->dims[d] : 1;
    out->output[i] = used ? output->dims[d] : 1;
    out->size[i] = used ? window->size.at[w] : 1;
    out->strides[i] = used ? window->strides.at[w] : 1;
    out->padding[i] = used ? window->low.at[w] : 0;
    out->dilations[i] = used ? window->dilations.at[w] : 1;
    out->input_dilations[i] = used ? window->input_dilations.at[w] : 1;
  }
  return true;
}

bool kerf_describe_convolution(const kerf_op *op, kerf_convolution *out) {
  const kerf_shape *filter = &op->operands[1]->type.shape;
  kerf_window window = op->attrs->convolution.window;
  memcpy(window.size.at, filter->dims, sizeof window.size.at);
  *out = (kerf_convolution){.features = filter->dims[filter->rank - 1],
                            .groups = op->attrs->convolution.feature_groups};
  return op->attrs->convolution.batch_groups == 1 &&
         kerf_describe_sliding(&op->operands[0]->type.shape, &op->results[0]->type.shape, &window,
                               1, filter->rank - 2, 1, &out->window);
}

void kerf_open_convolution(kerf_selector *s, const kerf_op *op, const kerf_convolution *convolution,
                           kerf_ref input, kerf_ref filter) {
  kerf_step *step = kerf_new_step(s, KERF_STEP_CONVOLUTION, op);
  step->convolution = *convolution;
  kerf_add_ref(s, step, input);
  kerf_add_ref(s, step, filter);
  kerf_open_fusion(s, step, op->results[0], convolution->features);
}

static bool slides_along(const kerf_window *window, int d) {
  return window->size.at[d] != 1 || window->strides.at[d] != 1 || window->low.at[d] != 0 ||
         window->high.at[d] != 0 || window->input_dilations.at[d] != 1;
}

bool kerf_describe_pooled(const kerf_shape *input, const kerf_shape *output,
                          const kerf_window *window, kerf_sliding *out) {
  int first = 0, end = window->size.count;
  while (first < end && !slides_along(window, first)) first++;
  while (first < end && !slides_along(window, end - 1)) end--;
  return kerf_describe_sliding(input, output, window, first, end - first, 0, out);
}

bool kerf_describe_pool(const kerf_op *op, kerf_pooling *out) {
  kerf_opcode combiner = out->combine = op->attrs->pool.combiner;
  return (combiner == KERF_OP_ADD || combiner == KERF_OP_MAXIMUM || combiner == KERF_OP_MINIMUM) &&
         kerf_describe_pooled(&op->operands[0]->type.shape, &op->results[0]->type.shape,
                              &op->attrs->pool.window, &out->window);
}

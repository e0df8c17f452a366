#include "compiler/rewrite/convolution_forms.h"

#include "graph/passes/analysis.h"

enum { MOST_PHASES = 64 };

bool kerf_is_filter_gradient(const kerf_op *convolution) {
  if (convolution->attrs->convolution.feature_groups != 1) return false;
  if (convolution->attrs->convolution.batch_groups > 1) return true;
  const kerf_op *transpose = kerf_made_by(convolution->operands[0], KERF_OP_TRANSPOSE);
  return transpose && transpose->attrs->dims.at[transpose->attrs->dims.count - 1] == 0;
}

// A convolution that is yet to be built.
typedef struct form {
  kerf_attrs attrs;
  kerf_value *filter;
  bool is_zero;  // No tap lands on the input.
} form;

// Has the positions `phase`, `phase + spread`, ... of spatial dimension `d`.
static form phase_of(kerf_builder *b, form f, const kerf_value *input, int d, int64_t phase) {
  kerf_window *window = &f.attrs.convolution.window;
  int64_t spread = window->input_dilations.at[d], low = window->low.at[d];
  int64_t first_tap = ((low - phase) % spread + spread) % spread;
  int64_t positions = kerf_ceil_div(f.attrs.type.shape.dims[d + 1], spread);
  f.attrs.type.shape.dims[d + 1] = positions;
  kerf_attrs slice = {f.filter->type};
  f.is_zero = first_tap >= slice.type.shape.dims[d];
  if (f.is_zero) return f;
  int64_t taps = kerf_ceil_div(slice.type.shape.dims[d] - first_tap, spread);
  slice.type.shape.dims[d] = taps;
  for (int e = 0; e < slice.type.shape.rank; e++) {
    kerf_list_push(&slice.slice.start, e == d ? first_tap : 0);
    kerf_list_push(&slice.slice.strides, e == d ? spread : 1);
  }
  f.filter = kerf_build(b, KERF_OP_SLICE, &slice, &f.filter, 1);
  window->input_dilations.at[d] = 1;
  window->low.at[d] = (low - phase - first_tap) / spread;
  window->high.at[d] = positions + taps - 1 - input->type.shape.dims[d + 1] - window->low.at[d];
  return f;
}

static kerf_value *interleave(kerf_builder *b, kerf_value **phases, int count, int dim,
                              const kerf_shape *wanted) {
  kerf_shape shape = *wanted, runs = KERF_SHAPE(1, 1, 1);
  shape.dims[dim] = kerf_ceil_div(shape.dims[dim], count);
  for (int d = 0; d < shape.rank; d++) runs.dims[d <= dim ? 0 : 2] *= shape.dims[d];
  for (int i = 0; i < count; i++) phases[i] = kerf_build_reshape(b, phases[i], runs);
  shape.dims[dim] *= count;
  kerf_value *all = kerf_build_reshape(b, kerf_build_concatenate(b, phases, count, 1), shape);
  return kerf_build_slice(b, all, &(kerf_box){.shape = *wanted});
}

static kerf_value *build_form(kerf_builder *b, const form *f, kerf_value *input, int most_phases) {
  const kerf_window *window = &f->attrs.convolution.window;
  if (f->is_zero) return kerf_build_splat(b, &f->attrs.type, 0);
  for (int d = 0; d < window->strides.count; d++) {
    int64_t spread = window->input_dilations.at[d];
    if (spread == 1 || spread > most_phases || window->strides.at[d] != 1 ||
        window->dilations.at[d] != 1)
      continue;
    kerf_value *phases[MOST_PHASES];
    for (int i = 0; i < spread; i++) {
      form phase = phase_of(b, *f, input, d, i);
      phases[i] = build_form(b, &phase, input, most_phases / (int)spread);
    }
    return interleave(b, phases, (int)spread, d + 1, &f->attrs.type.shape);
  }
  kerf_value *dense = kerf_build(b, KERF_OP_RESHAPE, &(kerf_attrs){f->filter->type}, &f->filter, 1);
  return kerf_build(b, KERF_OP_CONVOLUTION, &f->attrs, (kerf_value *[]){input, dense}, 2);
}

kerf_value *kerf_build_dense_convolution(kerf_builder *b, const kerf_attrs *attrs,
                                         kerf_value *input, kerf_value *filter) {
  bool is_empty = !kerf_shape_count(&input->type.shape) || !kerf_shape_count(&filter->type.shape) ||
                  !kerf_shape_count(&attrs->type.shape);
  return build_form(b, &(form){*attrs, filter}, input, is_empty ? 1 : MOST_PHASES);
}

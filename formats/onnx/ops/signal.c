// Fourier transforms and their windows. The last dimension has a real part, or both parts.
#include <math.h>

#include "formats/onnx/site.h"

// In f64: ONNX holds each element to its own precision, even beside far larger ones.
static kerf_complex parts_of(onnx_site *s, kerf_value *x) {
  x = kerf_build_convert(s->b, x, KERF_F64);
  int last = onnx_axis(s, -1, onnx_rank(x));
  if (onnx_size(s, x, last) == 2) return kerf_complex_parts(s->b, x, last);
  ONNX_DEMAND(s, onnx_size(s, x, last) == 1, "needs real or complex numbers");
  kerf_complex z = {kerf_nn_pick(s->b, x, last, 0)};
  z.imaginary = kerf_build_splat(s->b, &z.real->type, 0);
  return z;
}

static kerf_value *with_length(onnx_site *s, kerf_value *x, int dim, int64_t length) {
  kerf_list low = {onnx_rank(x)}, high = low;
  high.at[dim] = length - onnx_size(s, x, dim);
  return high.at[dim] > 0 ? kerf_nn_pad(s->b, x, NULL, low, high)
                          : kerf_nn_slice(s->b, x, dim, 0, length);
}

static kerf_value *spectrum(onnx_site *s, kerf_complex z, int dim, bool is_inverse,
                            bool keeps_half) {
  kerf_value *x = kerf_complex_join(s->b, kerf_nn_fft(s->b, z, dim, is_inverse), onnx_rank(z.real));
  x = kerf_build_convert(s->b, x, s->in[0]->type.dtype);
  return keeps_half ? with_length(s, x, dim, onnx_size(s, x, dim) / 2 + 1) : x;
}

static void transform(onnx_site *s) {
  kerf_value *x = s->in[0];
  int dim = onnx_axis(s, onnx_scalar(s, "axis", s->in[2], s->opset < 20 ? 1 : -2), onnx_rank(x));
  bool is_inverse = onnx_int(s, "inverse", 0), is_one_sided = onnx_int(s, "onesided", 0),
       to_reals = is_inverse && is_one_sided;
  int64_t length = onnx_scalar(s, NULL, s->in[1],
                               to_reals ? 2 * (onnx_size(s, x, dim) - 1) : onnx_size(s, x, dim));
  ONNX_DEMAND(s, dim + 1 < onnx_rank(x) && length > 0, "needs a dimension to work along");
  kerf_complex z = parts_of(s, with_length(s, x, dim, to_reals ? length / 2 + 1 : length));
  x = spectrum(s, to_reals ? kerf_nn_whole_spectrum(s->b, z, dim, length) : z, dim, is_inverse,
               is_one_sided && !to_reals);
  s->out[0] = to_reals ? with_length(s, x, onnx_axis(s, -1, onnx_rank(x)), 1) : x;
}

static void short_time_transform(onnx_site *s) {
  kerf_value *x = onnx_rank(s->in[0]) == 2 ? kerf_nn_add_dim(s->b, s->in[0], 2) : s->in[0],
             *window = s->in[2];
  int64_t size = onnx_size(s, x, 1), step = onnx_scalar(s, NULL, s->in[1], 0);
  int64_t length = onnx_scalar(s, NULL, s->in[3], window ? onnx_size(s, window, 0) : size);
  ONNX_DEMAND(s, step > 0 && length > 0 && length <= size, "has frames that do not fit its signal");
  kerf_value *at = onnx_count(s, KERF_I64, (size - length) / step + 1, 0, 2);
  at = ONNX_FORMULA(s, "fi", (at, onnx_count(s, KERF_I64, length, 1, 2)), "f * %" PRId64 " + i",
                    step);
  x = kerf_nn_index_select(s->b, x, at, 1, 0);
  if (window) x = kerf_nn_binary(s->b, KERF_OP_MULTIPLY, x, onnx_along(s, window, 0, 2));
  s->out[0] = spectrum(s, parts_of(s, x), 2, false, onnx_int(s, "onesided", 1));
}

static void window(onnx_site *s) {
  int64_t size = onnx_scalar(s, NULL, s->in[0], 0);
  double turn = 2 * M_PI / (double)(size - !onnx_int(s, "periodic", 1));
  kerf_value *x =
      kerf_build_with(s->b, KERF_OP_MULTIPLY, onnx_count(s, KERF_F64, size, 0, 1), turn);
  double alpha = s->opset < 29 ? 25.0 / 46 : 0.54F, beta = s->opset < 29 ? 21.0 / 46 : 0.46F;
  if (s->rule->formula) {
    x = ONNX_FORMULA(s, "x", (x), "%s", s->rule->formula);
  } else {
    alpha = onnx_real(s, "alpha", alpha);
    x = ONNX_FORMULA(s, "x", (x), "%a - %a * cosine(x)", alpha, onnx_real(s, "beta", beta));
  }
  s->out[0] = kerf_build_convert(s->b, x, onnx_type(s, "output_datatype", KERF_F32));
}

const onnx_rule kerf_onnx_signal[] = {
    {"DFT", transform, 1, ONNX_WIDENS},
    {"STFT", short_time_transform, 2, ONNX_WIDENS},
    {"HammingWindow", window, 1},
    {"HannWindow", window, 1, .formula = "0.5 - 0.5 * cosine(x)"},
    {"BlackmanWindow", window, 1, .formula = "0.42 - 0.5 * cosine(x) + 0.08 * cosine(2 * x)"},
    {0}};

// Fourier transforms as small matrix products, which every back end is good at.
#include <math.h>

#include "graph/nn/nn.h"

// A length is cut into factors up to the first. A prime past the second goes by Bluestein's chirp.
enum { LARGEST_RADIX = 32, LONGEST_DIRECT = 512 };

kerf_complex kerf_complex_parts(kerf_builder *b, kerf_value *x, int dim) {
  kerf_complex z = {kerf_nn_pick(b, x, dim, 0)};
  z.imaginary = kerf_nn_pick(b, x, dim, 1);
  return z;
}

kerf_value *kerf_complex_join(kerf_builder *b, kerf_complex z, int dim) {
  return kerf_nn_stack(b, (kerf_value *[]){z.real, z.imaginary}, 2, dim);
}

static kerf_complex swapped(kerf_complex z) { return (kerf_complex){z.imaginary, z.real}; }

// exp(-2 pi i j k / period), for j along the first dimension of `shape` and k along its last.
static kerf_complex roots(kerf_builder *b, kerf_dtype dtype, kerf_shape shape, int64_t period) {
  kerf_value *j = kerf_build_iota(b, &(kerf_type){KERF_I64, shape}, 0);
  kerf_value *k = kerf_build_iota(b, &j->type, shape.rank - 1);
  kerf_value *turns = kerf_build_convert(
      b, KERF_FORMULA(b, "jk", (j, k), "remainder(j * k, %" PRId64 ")", period), KERF_F64);
  turns = kerf_build_with(b, KERF_OP_MULTIPLY, turns, -2 * M_PI / (double)period);
  kerf_complex z = {kerf_build_convert(b, kerf_build_unary(b, KERF_OP_COS, turns), dtype)};
  z.imaginary = kerf_build_convert(b, kerf_build_unary(b, KERF_OP_SIN, turns), dtype);
  return z;
}

static kerf_complex laid_out(kerf_builder *b, kerf_complex z, kerf_shape before, kerf_list order,
                             kerf_shape after) {
  for (int i = 0; i < 2; i++) {
    kerf_value **part = i ? &z.imaginary : &z.real;
    *part = kerf_build_reshape(
        b, kerf_build_transpose(b, kerf_build_reshape(b, *part, before), order), after);
  }
  return z;
}

// From here on, a tensor is rows x length.
static kerf_complex directly(kerf_builder *b, kerf_complex x, int64_t rows, int64_t n) {
  kerf_complex w = roots(b, x.real->type.dtype, KERF_SHAPE(n, n), n);
  kerf_value *products[4];
  kerf_attrs attrs = {
      {x.real->type.dtype, KERF_SHAPE(rows, n)},
      .dot = {
          .lhs_contracting = KERF_LIST(1), .rhs_contracting = KERF_LIST(0), .is_precise = true}};
  for (int i = 0; i < 4; i++)
    products[i] =
        kerf_build(b, KERF_OP_DOT, &attrs,
                   (kerf_value *[]){i / 2 ? x.imaginary : x.real, i % 2 ? w.imaginary : w.real}, 2);
  x.real = kerf_build_binary(b, KERF_OP_SUBTRACT, products[0], products[3]);
  x.imaginary = kerf_build_binary(b, KERF_OP_ADD, products[1], products[2]);
  return x;
}

static kerf_complex transform(kerf_builder *b, kerf_complex x, int64_t rows, int64_t n);

static kerf_complex by_chirp(kerf_builder *b, kerf_complex x, int64_t rows, int64_t n) {
  int64_t size = LARGEST_RADIX;
  while (size < 2 * n - 1) size *= 2;
  kerf_complex chirp = roots(b, x.real->type.dtype, KERF_SHAPE(n), 2 * n), kernel = chirp;
  x = kerf_complex_function(b, "multiply", x, chirp);
  kernel.imaginary = kerf_build_unary(b, KERF_OP_NEGATE, chirp.imaginary);
  for (int i = 0; i < 2; i++) {
    kerf_value **part = i ? &x.imaginary : &x.real, **taps = i ? &kernel.imaginary : &kernel.real;
    *part = kerf_nn_pad(b, *part, NULL, KERF_LIST(0, 0), KERF_LIST(0, size - n));
    kerf_value *mirror = kerf_nn_reverse(b, kerf_nn_slice(b, *taps, 0, 1, n - 1), KERF_LIST(0));
    mirror = kerf_nn_pad(b, mirror, NULL, KERF_LIST(size - 2 * n + 1), KERF_LIST(0));
    *taps = kerf_build_concatenate(b, (kerf_value *[]){*taps, mirror}, 2, 0);
    *taps = kerf_build_reshape(b, kerf_build_with(b, KERF_OP_DIVIDE, *taps, (double)size),
                               KERF_SHAPE(1, size));
  }
  x = transform(b, x, rows, size);
  x = kerf_complex_function(b, "multiply", x, transform(b, kernel, 1, size));
  x = swapped(transform(b, swapped(x), rows, size));
  x.real = kerf_nn_slice(b, x.real, 1, 0, n);
  x.imaginary = kerf_nn_slice(b, x.imaginary, 1, 0, n);
  return kerf_complex_function(b, "multiply", x, chirp);
}

static kerf_complex transform(kerf_builder *b, kerf_complex x, int64_t rows, int64_t n) {
  int64_t radix = kerf_min(LARGEST_RADIX, (int64_t)sqrt(2.0 * (double)n));
  while (radix > 1 && n % radix) radix--;
  if (n <= 2L * LARGEST_RADIX || (radix == 1 && n <= LONGEST_DIRECT))
    return directly(b, x, rows, n);
  if (radix == 1) return by_chirp(b, x, rows, n);
  int64_t rest = n / radix;
  x = laid_out(b, x, KERF_SHAPE(rows, radix, rest), KERF_LIST(0, 2, 1),
               KERF_SHAPE(rows * rest, radix));
  x = directly(b, x, rows * rest, radix);
  x = laid_out(b, x, KERF_SHAPE(rows, rest, radix), KERF_LIST(0, 2, 1),
               KERF_SHAPE(rows, radix, rest));
  x = kerf_complex_function(b, "multiply", x,
                            roots(b, x.real->type.dtype, KERF_SHAPE(radix, rest), n));
  x = laid_out(b, x, KERF_SHAPE(rows * radix, rest), KERF_LIST(0, 1),
               KERF_SHAPE(rows * radix, rest));
  x = transform(b, x, rows * radix, rest);
  return laid_out(b, x, KERF_SHAPE(rows, radix, rest), KERF_LIST(0, 2, 1), KERF_SHAPE(rows, n));
}

kerf_value *kerf_decompose_fft(kerf_builder *b, KERF_UNUSED const kerf_attrs *attrs,
                               kerf_value *const *operands) {
  const kerf_type *type = &operands[0]->type;
  if (kerf_shape_count(&type->shape) == 0) return operands[0];
  int64_t n = type->shape.dims[type->shape.rank - 1], rows = kerf_shape_count(&type->shape) / n / 2;
  kerf_value *x = kerf_build_reshape(b, kerf_nn_widen(b, operands[0]), KERF_SHAPE(2, rows, n));
  x = kerf_complex_join(b, transform(b, kerf_complex_parts(b, x, 0), rows, n), 0);
  return kerf_build_convert(b, kerf_build_reshape(b, x, type->shape), type->dtype);
}

kerf_complex kerf_nn_fft(kerf_builder *b, kerf_complex x, int dim, bool is_inverse) {
  int last = x.real->type.shape.rank;
  kerf_value *both = kerf_complex_join(b, is_inverse ? swapped(x) : x, 0);
  if (b->status) return x;
  double n = (double)both->type.shape.dims[dim + 1];
  both = kerf_build_unary(b, KERF_OP_FFT, kerf_nn_move_dim(b, both, dim + 1, last));
  if (is_inverse) both = kerf_build_with(b, KERF_OP_DIVIDE, both, n);
  x = kerf_complex_parts(b, kerf_nn_move_dim(b, both, last, dim + 1), 0);
  return is_inverse ? swapped(x) : x;
}

kerf_complex kerf_nn_whole_spectrum(kerf_builder *b, kerf_complex half, int dim, int64_t n) {
  for (int i = 0; i < 2 && n > 2; i++) {
    kerf_value **part = i ? &half.imaginary : &half.real;
    kerf_value *mirror =
        kerf_nn_reverse(b, kerf_nn_slice(b, *part, dim, 1, (n - 1) / 2), KERF_LIST(dim));
    if (i) mirror = kerf_build_unary(b, KERF_OP_NEGATE, mirror);
    *part = kerf_build_concatenate(b, (kerf_value *[]){*part, mirror}, 2, dim);
  }
  return half;
}

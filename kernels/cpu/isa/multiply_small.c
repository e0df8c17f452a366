// Small products, read where they lie. The sums go in the same order as those of multiply.c.
#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/isa/tile.h"

// So many rows of each product, and one vector of its columns. `depth` may be a constant.
INLINE void multiply_rows(const kerf_small_products *p, int64_t row, int rows, int64_t column,
                          int64_t depth, bool wide) {
  const int64_t word = sizeof(float), lanes = kerf_min(p->n * (wide ? 2 : 1) - column, LANES);
  const char *a = p->a + row * p->a_row_stride, *b = p->b + column * word;
  char *out = p->out + row * p->out_stride + column * word;
  for (int64_t n = 0; n < p->count;
       n++, a += p->a_step, b += p->b_step, out += p->m * p->out_stride) {
    vf32 sums[4] = {0};
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; k++) {
      vf32 right = vf_load_first(b + k * p->b_row_stride, (int)lanes);
      UNROLL for (int i = 0; i < rows; i++) {
        const float *left = (const float *)(a + i * p->a_row_stride + k * p->a_column_stride);
        sums[i] = wide ? add_wide_product(sums[i], left, right)
                       : add_product(sums[i], vf_splat(*left), right);
      }
    }
    UNROLL for (int i = 0; i < rows; i++) vf_store(out + i * p->out_stride, sums[i]);
  }
}

INLINE void multiply_all(const kerf_small_products *products, bool wide) {
  const kerf_small_products p = *products;  // The stores cannot alias a copy.
  for (int64_t column = 0; column < p.n * (wide ? 2 : 1); column += LANES) {
    for (int64_t row = 0; row < p.m; row += 4) {
      if (p.m == 3 && p.k == 3)  // Rotations, and all else in three dimensions.
        multiply_rows(&p, row, 3, column, 3, wide);
      else if (p.m - row >= 4)
        multiply_rows(&p, row, 4, column, p.k, wide);
      else if (p.m - row == 3)
        multiply_rows(&p, row, 3, column, p.k, wide);
      else if (p.m - row == 2)
        multiply_rows(&p, row, 2, column, p.k, wide);
      else
        multiply_rows(&p, row, 1, column, p.k, wide);
    }
  }
}

void PER_ISA(multiply_small)(const kerf_small_products *products) {
  if (products->wide)
    multiply_all(products, true);
  else
    multiply_all(products, false);
}

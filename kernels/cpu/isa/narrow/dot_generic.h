// Any CPU, through the compiler's own vectors. forms.h says what each function does.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_DOT_GENERIC_H
#define KERF_KERNELS_CPU_ISA_NARROW_DOT_GENERIC_H

enum { LEFT_OFFSET = 0 };

INLINE vi32 vi_larger(vi32 a, vi32 b) { return (vi32)vf_select(a > b, (vf32)a, (vf32)b); }

INLINE vu32 vi_narrow(const vi32 x[4]) {
  int8_t bytes[4 * LANES];
  for (int i = 0; i < 4 * LANES; i++) {
    bytes[i] = (int8_t)kerf_min(kerf_max(x[i / LANES][i % LANES], INT8_MIN), INT8_MAX);
  }
  return (vu32)vf_load(bytes);
}

INLINE vu32 vi_narrow_to_shorts(vi32 a, vi32 b) {
  int16_t shorts[2 * LANES];
  for (int i = 0; i < LANES; i++) shorts[i] = (int16_t)a[i], shorts[LANES + i] = (int16_t)b[i];
  return (vu32)vf_load(shorts);
}

INLINE vu32 vi_dot_shorts(vu32 sum, vu32 a, vu32 b) {
  return sum + (vu32)(((vi32)(a << 16) >> 16) * ((vi32)(b << 16) >> 16)) +
         (vu32)(((vi32)a >> 16) * ((vi32)b >> 16));
}

INLINE vu32 add_halves(vi16 x) { return (vu32)(((vi32)((vu32)x << 16) >> 16) + ((vi32)x >> 16)); }

INLINE vu32 vi_dot_bytes(vu32 sum, vu32 a, vu32 b) {
  return sum + add_halves(even_bytes(a) * even_bytes(b)) + add_halves(odd_bytes(a) * odd_bytes(b));
}

#endif

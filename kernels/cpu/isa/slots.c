// The vector interpreter's loads and stores: any strides, and any type.
#include <string.h>

#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/isa/functions.h"

typedef uint8_t vu8 __attribute__((vector_size(LANES)));
typedef uint16_t vu16 __attribute__((vector_size(2 * LANES)));

// A vector's elements as memory holds them.
typedef union narrow {
  vu8 bytes;
  vu16 halves;
  vf32 words;
} narrow;

INLINE vf32 widen(kerf_dtype dtype, int64_t size, const narrow *x) {
  if (dtype == KERF_F16) return vf_from_f16(x);
  vu32 bits = __builtin_convertvector(
      size == 2 ? x->halves : __builtin_convertvector(x->bytes, vu16), vu32);
  if (dtype == KERF_BF16) return (vf32)(bits << 16);
  if (dtype != KERF_I8 && dtype != KERF_I16) return (vf32)bits;
  int spare = 32 - 8 * (int)size;
  return (vf32)((vi32)(bits << spare) >> spare);
}

INLINE void shorten(kerf_dtype dtype, int64_t size, vf32 x, narrow *out) {
  if (size == 1) {
    vu32 bits = (vu32)x & (dtype == KERF_BOOL ? 1U : 0xffU);
    out->bytes = __builtin_convertvector(__builtin_convertvector(bits, vu16), vu8);
  } else if (dtype == KERF_F16) {
    vf_to_f16(out, x);
  } else {
    vu32 bits = dtype == KERF_BF16 ? (vu32)vf_round_to_bf16(x) >> 16 : (vu32)x;
    out->halves = __builtin_convertvector(bits, vu16);
  }
}

// Quantized models load and store i8 after every layer. Compilers convert a plain loop over a whole
// vector of bytes in far fewer steps than a quarter of one. These return how many they did.
enum { BYTES_AT_ONCE = sizeof(vf32) };

static int64_t widen_bytes(int32_t *restrict to, const char *restrict from, int64_t count,
                           bool is_signed) {
  int64_t at = 0;
  const int32_t sign = is_signed ? 0x80 : 0;
  for (; at + BYTES_AT_ONCE <= count; at += BYTES_AT_ONCE) {
    for (int i = 0; i < BYTES_AT_ONCE; i++) to[at + i] = ((uint8_t)from[at + i] ^ sign) - sign;
  }
  return at;
}

static int64_t shorten_to_bytes(int8_t *restrict to, const char *restrict from, int64_t count) {
  int64_t at = 0;
  for (; at + BYTES_AT_ONCE <= count; at += BYTES_AT_ONCE) {
    for (int i = 0; i < BYTES_AT_ONCE; i++) {
      int32_t word;
      memcpy(&word, from + (at + i) * sizeof word, sizeof word);
      to[at + i] = (int8_t)word;
    }
  }
  return at;
}

// The destination is a register, which has room for whole vectors.
INLINE void load_rows(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                      int64_t size) {
  const int64_t stride = step->in[0].column_stride;
  const kerf_dtype dtype = step->dtype;
  for (int64_t row = 0; row < rows; row++) {
    const char *from = kerf_row_of(&step->in[0], bases, row);
    float *to = (float *)kerf_row_of(&step->out, bases, row);
    int64_t column = 0;
    if (size == 1 && stride == 1)
      column = widen_bytes((int32_t *)to, from, columns, dtype == KERF_I8);
    for (; column < columns; column += LANES) {
      narrow x = {.words = {0}};
      if (stride == size && column + LANES <= columns) {
        memcpy(&x, from + column * size, LANES * size);
      } else {
        int64_t last = columns - 1;
        UNROLL for (int i = 0; i < LANES; i++) {
          memcpy((char *)&x + i * size, from + kerf_min(column + i, last) * stride, size);
        }
      }
      vf_store(to + column, widen(dtype, size, &x));
    }
  }
}

INLINE void store_rows(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                       int64_t size) {
  const int64_t stride = step->out.column_stride, from_stride = step->in[0].column_stride;
  const kerf_dtype dtype = step->dtype;
  if (stride == 0) columns = 1;
  for (int64_t row = 0; row < rows; row++) {
    const char *from = kerf_row_of(&step->in[0], bases, row);
    char *to = kerf_row_of(&step->out, bases, row);
    int64_t column = 0;
    if (size == 1 && stride == 1 && from_stride)
      column = shorten_to_bytes((int8_t *)to, from, columns);
    for (; column < columns; column += LANES) {
      int64_t count = kerf_min(columns - column, LANES);
      narrow x;
      shorten(dtype, size, vf_load_lanes(from + column * from_stride, count), &x);
      if (stride == size && count == LANES) {
        memcpy(to + column * size, &x, LANES * size);
      } else {
        for (int i = 0; i < count; i++)
          memcpy(to + (column + i) * stride, (char *)&x + i * size, size);
      }
    }
  }
}

INLINE void copy_lanes(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                       int64_t size) {
  const kerf_vplace in = step->in[0], out = step->out;
  const char *from = kerf_row_of(&in, bases, 0);
  char *to = kerf_row_of(&out, bases, 0);
  const int64_t whole = in.column_stride == size || in.column_stride == 0
                            ? (int64_t)sizeof(vf32) / size
                            : columns + 1;
  for (int64_t row = 0; row < rows; row++, from += in.row_stride, to += out.row_stride) {
    int64_t i = 0;
    for (; out.column_stride == size && i + whole <= columns; i += whole)
      vf_store(to + i * size, vf_load(from + i * in.column_stride));
    for (; i < columns; i++) memcpy(to + i * out.column_stride, from + i * in.column_stride, size);
  }
}

// Elements of 32 or 64 bits are their own lanes, of so many `words`.
INLINE void load_lanes(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                       int64_t words) {
  const kerf_vplace in = step->in[0], out = step->out;
  const int64_t word = sizeof(float);
  const char *from = kerf_row_of(&in, bases, 0);
  char *to = kerf_row_of(&out, bases, 0);
  if (in.column_stride == 0) {
    for (int64_t row = 0; row < rows; row++, from += in.row_stride, to += out.row_stride) {
      float single;
      double wide;
      memcpy(words == 1 ? (void *)&single : &wide, from, words * word);
      vf32 repeated = words == 1 ? vf_splat(single) : (vf32)vd_splat(wide);
      for (int64_t at = 0; at < columns * words; at += LANES) vf_store(to + at * word, repeated);
    }
  } else if (in.column_stride == words * word) {
    PER_ISA(gather)
    (&(kerf_gather){rows, columns * words, (const float *)from, in.row_stride / word, 1,
                    (float *)to, out.row_stride / word, .pad = true});
  } else if (words == 1) {
    PER_ISA(gather)
    (&(kerf_gather){rows, columns, (const float *)from, in.row_stride / word,
                    in.column_stride / word, (float *)to, out.row_stride / word});
  } else {
    copy_lanes(step, bases, rows, columns, sizeof(double));
  }
}

void PER_ISA(load)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  switch (kerf_dtypes[step->dtype].size) {
    case 1: load_rows(step, bases, rows, columns, 1); break;
    case 2: load_rows(step, bases, rows, columns, 2); break;
    case 8: load_lanes(step, bases, rows, columns, 2); break;
    default: load_lanes(step, bases, rows, columns, 1); break;
  }
}

void PER_ISA(store)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  switch (kerf_dtypes[step->dtype].size) {
    case 1: store_rows(step, bases, rows, columns, 1); break;
    case 2: store_rows(step, bases, rows, columns, 2); break;
    case 8: copy_lanes(step, bases, rows, step->out.column_stride ? columns : 1, 8); break;
    default: copy_lanes(step, bases, rows, step->out.column_stride ? columns : 1, 4); break;
  }
}

INLINE const char *entry_at(const kerf_vstep *step, const char *table, const char *index) {
  int32_t at;
  memcpy(&at, index, sizeof at);
  return table + at * step->index_stride;
}

INLINE void take_rows(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns,
                      int64_t size) {
  enum { ROWS_AHEAD = 4, PREFETCHED_BYTES = 512 };
  const kerf_vstep s = *step;  // The stores cannot alias a copy.
  const int64_t bytes = columns * size, across = s.in[1].column_stride;
  for (int64_t row = 0; row < rows; row++) {
    const char *indices = kerf_row_of(&s.in[0], bases, row),
               *table = kerf_row_of(&s.in[1], bases, row);
    char *to = kerf_row_of(&s.out, bases, row);
    if (s.in[0].column_stride == 0 && across == size) {
      const char *from = entry_at(&s, table, indices);
      const char *ahead =
          entry_at(&s, table, kerf_row_of(&s.in[0], bases, kerf_min(row + ROWS_AHEAD, rows - 1)));
      for (int64_t at = 0; at < kerf_min(bytes, PREFETCHED_BYTES); at += KERF_CACHE_LINE)
        __builtin_prefetch(ahead + at);
      int64_t at = 0;
      for (; at + (int64_t)sizeof(vf32) <= bytes; at += sizeof(vf32))
        vf_store(to + at, vf_load(from + at));
      for (; at < bytes; at += size) memcpy(to + at, from + at, size);
      continue;
    }
    _Pragma("GCC unroll 4") for (int64_t i = 0; i < columns; i++) memcpy(
        to + i * size, entry_at(&s, table + i * across, indices + i * s.in[0].column_stride), size);
  }
}

void PER_ISA(take)(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns) {
  if (kerf_dtypes[step->dtype].size == sizeof(float))
    take_rows(step, bases, rows, columns, sizeof(float));
  else
    take_rows(step, bases, rows, columns, sizeof(double));
}

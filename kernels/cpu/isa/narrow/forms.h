// The packed forms of narrow operands, and the instructions that multiply them.
//
// The build compiles this folder once for each instruction set and again for each of its
// extensions, with KERF_DOT_BYTES and perhaps KERF_DOT_BF16 defined. The set's dot_NAME.h supplies
// either
//
//   vi_dot_bytes(sum, a, b)   Adds the four products of each lane's bytes. b's are signed.
//   LEFT_OFFSET               128 if a's are unsigned, else 0.
//
// or, on x86 without VNNI, where it defines SATURATES,
//
//   vi_pair_bytes(a, b)       Sums of two products of unsigned and signed bytes, which saturate.
//   vi_pair_shorts(a, b)      Sums of two products of 16-bit integers.
//
// and with KERF_DOT_BF16, vf_dot_bf16(sum, a, b). Each also has
//
//   vi_larger(a, b)           Of signed integers.
//   vi_dot_shorts(sum, a, b)  Adds the two products of each lane's 16-bit integers.
//   vi_narrow_to_shorts(a, b) The integers of two vectors, in order, which fit 16 bits.
//   vi_narrow(x)              The integers of four vectors, in order, clamped to signed bytes.
//
// Two extensions multiply whole matrices, for the forms DOT_BYTES and DOT_BF16. KERF_DOT_TILES is
// Intel's AMX, in amx.h. KERF_DOT_SQUARES is Arm's, whose header has add_square_products.
//
// The depth is padded with zeros, and taken in steps. For each step a panel has a row of one
// 32-bit word for each column.
#ifndef KERF_KERNELS_CPU_ISA_NARROW_FORMS_H
#define KERF_KERNELS_CPU_ISA_NARROW_FORMS_H

#include "kernels/cpu/isa/build.h"
#include "kernels/cpu/matmul/narrow.h"

typedef int16_t vi16 __attribute__((vector_size(sizeof(vf32))));
typedef uint16_t vu16 __attribute__((vector_size(sizeof(vf32))));

// The signed bytes at even or at odd addresses.
INLINE vi16 even_bytes(vu32 x) { return (vi16)((vu16)x << 8) >> 8; }
INLINE vi16 odd_bytes(vu32 x) { return (vi16)x >> 8; }

#include KERF_DOT_HEADER

typedef enum narrow_form {
  //             A step of a row    A column's word
  WIDEN_F16,   // 2 f32             Half of each of two vectors of f16
  WIDEN_BF16,  // 2 f32             2 bf16
  DOT_BF16,    // 2 bf16            2 bf16
  DOT_BYTES,   // 4 bytes           4 bytes
  DOT_PAIRS,   // 2 i16             2 i16
  DOT_SHORTS,  // 4 i16             4 bytes, in the order 0, 2, 1, 3
  BOUNDED      // 4 bytes           4 bytes; see below
} narrow_form;

// BOUNDED adds up a run of 8 steps in 16-bit lanes, which spares the multiplier nearly half of its
// work. A lane takes two of each step's four products. Its sum cannot overflow, by Cauchy and
// Schwarz, because the scales are chosen so that the 16 integers that it takes from either side are
// at most LONGEST as a vector. LEFT_OFFSET's share of the sum wraps, and is taken off beforehand:
// in a column, each run starts with a word that holds the two lanes' first values.
//
// Simulated on short texts, MiniLM's worst cosine with f32 was 0.996 unbounded, 0.995 like this,
// and 0.992 with runs of 16 steps, which have 6% fewer multiplications.
enum { RUN_STEPS = 8, RUN_DEPTH = 4 * RUN_STEPS, LONGEST = 181 };
_Static_assert((LONGEST * LONGEST) <= INT16_MAX, "a run's sum must fit its lane");
// Rounding 16 numbers adds at most 2 to their length.
#define LONGEST_UNROUNDED (LONGEST - 2.1f)

// A row starts with its scale. A column starts with its scale, and then its sum's first value.
enum { WORD = 4, HEADER_WORDS = 2 };
#ifdef KERF_DOT_TILES
enum { DEPTH_UNIT = 64 };
#else
enum { DEPTH_UNIT = 16 };
#endif

// DOT_PAIRS scales each row and each column to this length, unless an element would not fit. By
// Cauchy and Schwarz no sum then passes 2^31, which is 46,340 squared. Rounding adds at most half
// the root of the depth to a length, and the rest covers the error of the length itself.
#define PAIRS_LENGTH 46000.0f
_Static_assert(KERF_DEEPEST_SCALED <= 4 * 182 * 182, "rounding must add little to a length");

INLINE narrow_form form_of(kerf_arithmetic arithmetic) {
  if (arithmetic == KERF_F32_BY_F16) return WIDEN_F16;
  if (arithmetic == KERF_SCALED_I16) return DOT_PAIRS;
#ifdef KERF_DOT_BF16
  if (arithmetic == KERF_BF16_BY_BF16) return DOT_BF16;
#endif
  if (arithmetic == KERF_F32_BY_BF16 || arithmetic == KERF_BF16_BY_BF16) return WIDEN_BF16;
#ifdef SATURATES
  return arithmetic == KERF_SCALED_I8 ? BOUNDED : DOT_SHORTS;
#else
  return DOT_BYTES;
#endif
}

// Rows are quantized this many elements at a time, and have room for that.
enum { QUANTIZED_AT_ONCE = 64 };

INLINE bool is_integer(narrow_form form) { return form >= DOT_BYTES; }
INLINE int64_t padded_depth(int64_t k) { return (k + DEPTH_UNIT - 1) & -DEPTH_UNIT; }
INLINE int64_t step_count(narrow_form form, int64_t k) {
  if (form == BOUNDED) return kerf_ceil_div(k, RUN_DEPTH) * RUN_STEPS;
  return padded_depth(k) / (is_integer(form) && form != DOT_PAIRS ? 4 : 2);
}
INLINE int64_t row_step_bytes(narrow_form form) {
  return form == WIDEN_F16 || form == WIDEN_BF16 || form == DOT_SHORTS ? 2 * WORD : WORD;
}

INLINE bool takes_squares(narrow_form form) {
#ifdef KERF_DOT_SQUARES
  return form == DOT_BYTES || form == DOT_BF16;
#else
  return (void)form, false;
#endif
}

// Adding this to a small float rounds it to an integer, which it leaves in the low bits.
#define INTEGER_ROUNDER 0x1.8p23f

INLINE vi32 nearest_integer(vf32 x) {
  return (vi32)((vu32)(x + INTEGER_ROUNDER) - (vu32)vf_splat(INTEGER_ROUNDER));
}

// Scales are at least this, so that their inverses are finite.
#define SMALLEST_SCALE 0x1p-120f

void PER_ISA(pack_row)(kerf_arithmetic arithmetic, int64_t k, const void *from, const float *gains,
                       char *to, float *scratch);
void PER_ISA(pack_columns)(const kerf_narrow_columns *columns);

#endif

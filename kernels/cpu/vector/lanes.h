// Lane programs: vector programs in the form that the CPU's loops run.
//
// A value lies in lanes of f32, f64, i32, u32, i64 or u64. A 16-bit float is the f32 that equals
// it, a narrow integer is extended to 32 bits, and a bool is 0 or 1. An instruction's `dtype` is
// the type of lane that its loop works on, and its code is one that kernels/cpu/isa.h has a loop
// for.
#ifndef KERF_KERNELS_CPU_VECTOR_LANES_H
#define KERF_KERNELS_CPU_VECTOR_LANES_H

#include "kernels/cpu/isa.h"

enum { KERF_MOST_LANE_INSTRUCTIONS = 576 };

typedef struct kerf_lane_program {
  int count;
  kerf_vinstruction at[KERF_MOST_LANE_INSTRUCTIONS];
} kerf_lane_program;

kerf_dtype kerf_lane_type(kerf_dtype dtype);
int kerf_lane_operand_count(const kerf_vinstruction *instruction);

// A convert gets the type of its operand's lanes as `immediate`, and a reduction gets its
// combiner's identity as a second operand. An op that has no loop becomes KERF_V_SCALAR, with the
// index of its instruction in `program` as `immediate`.
void kerf_lower_to_lanes(const kerf_isa *isa, const kerf_vprogram *program, kerf_lane_program *out);

// Roughly how long an instruction takes for one vector.
double kerf_vector_ns(kerf_vcode code);

// The first instructions of every lane program are these f32 constants, for the idioms to use.
enum { KERF_LANE_ONE, KERF_LANE_MINUS_ZERO };

// The loop of KERF_V_SCALAR, which runs an op's reference on one element at a time. Its step's
// `context` comes from kerf_scalar_context.
void kerf_scalar_loop(const kerf_vstep *step, char *const *bases, int64_t rows, int64_t columns);
const void *kerf_scalar_context(kerf_arena *arena, const kerf_vprogram *program, int instruction);

#endif

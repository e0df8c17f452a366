// What the kernels' tests share: the CPUs to try, seeded data, and a plain interpreter as oracle.
#ifndef KERF_TESTS_KERNELS_HARNESS_H
#define KERF_TESTS_KERNELS_HARNESS_H

#include "base/random.h"
#include "kernels/cpu/cpu.h"
#include "tests/support/test.h"

// Calls `check` with each seed below `seeds`, on every ISA, with 1 and with 3 threads. The test
// fails, naming all three, if that returns false. Each call's buffers are freed after it.
typedef bool (*kernel_check)(const kerf_cpu *cpu, kerf_random *random);
void check_everywhere(kernel_check check, int seeds);
// The same, and also on each extension of an ISA, which changes only its narrow products.
void check_every_extension(kernel_check check, int seeds);

// Has exactly `bytes`, so that a sanitizer sees any access outside. Every f32 in it is a NaN.
void *new_buffer(size_t bytes);
void free_buffers(void);
// Products and sums of these are exact, so that any order of summing must give the same result.
float *small_integers(kerf_random *random, int64_t count);
float *fractions(kerf_random *random, int64_t count);  // Between -1 and 1.
#define PICK(random, ...) \
  ((const int64_t[]){__VA_ARGS__})[kerf_random_between(random, 0, KERF_ARITY(__VA_ARGS__) - 1)]

// Picks strides for `shape`: in any order, with gaps and reversals, and with 0 if `may_repeat`.
typedef struct layout {
  int64_t strides[KERF_MAX_RANK];
  int64_t origin, count;  // Element 0 is `origin` into a buffer of `count` elements.
} layout;
layout random_layout(kerf_random *random, const kerf_shape *shape, bool may_repeat);
layout dense_layout(const kerf_shape *shape);
int64_t layout_offset(const kerf_shape *shape, const int64_t *strides, int64_t index);

void run_kernel(const kerf_kernel *kernel, void *const *buffers);

// These print the first difference. All NaNs are alike, and so are the zeros for `close_floats`.
bool same_floats(const float *got, const float *want, int64_t count);
bool close_floats(const float *got, const float *want, int64_t count, double tolerance);

// A program under construction. Each slot has two buffers: the kernel's, and the oracle's.
typedef struct test_program {
  kerf_vprogram program;
  kerf_vinstruction instructions[KERF_V_MAX_INSTRUCTIONS];
  kerf_vslot slots[KERF_V_MAX_SLOTS];
  layout layouts[KERF_V_MAX_SLOTS];
  char *got[KERF_V_MAX_SLOTS], *want[KERF_V_MAX_SLOTS];
} test_program;

test_program *new_program(kerf_shape rows, int64_t columns);
kerf_shape domain_of(const test_program *p);  // The rows and then the columns.
int emit_typed(test_program *p, kerf_vinstruction instruction);
int emit(test_program *p, kerf_vcode code, int a, int b);  // Of the type of `a`; a tile is f32.
int emit_convert(test_program *p, int x, kerf_dtype to);
int emit_reduce(test_program *p, kerf_opcode combiner, int x);
int emit_constant(test_program *p, float value);
// `data` is a buffer of `where.count` elements.
int emit_load(test_program *p, kerf_dtype dtype, layout where, void *data);
void emit_store(test_program *p, int value, kerf_dtype dtype, layout where);
// Appends a softmax of `x` along the rows.
int emit_softmax(test_program *p, int x);
// Reads the tile, applies some of bias, scale, residual, clamp and others, and stores the result.
void emit_random_epilogue(test_program *p, kerf_random *random);
// Of every instruction whose result is exact, with up to four reductions.
test_program *random_program(kerf_random *random, kerf_shape rows, int64_t columns, int reductions);
kerf_sliding random_window(kerf_random *random, int64_t channels);

// Runs `kernel` on its own `buffers` and the program's slots.
void run_with_slots(const kerf_kernel *kernel, void *const *buffers, int count,
                    const test_program *p);
// Runs the oracle. `tile` is dense, or NULL.
void evaluate(const test_program *p, float *tile);
// Compares whole buffers, gaps included. A tolerance of 0 asks for the same bits.
bool slots_agree(const test_program *p, double tolerance);

typedef union lane {
  float f;
  int32_t i;
  uint32_t u;
} lane;

#endif

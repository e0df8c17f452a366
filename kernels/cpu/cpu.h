// The CPU kernels. Each is planned once, into an arena, and then run any number of times.
//
// Planning copies what it is given and cannot fail, but for the arena. Running allocates nothing,
// splits its work over the pool, and gives the same bits on any number of threads. `scratch` has
// the plan's `scratch_bytes`, aligned to 64. No kernel touches memory outside its tensors.
// Strides are in elements unless a name says bytes. No tensor is empty.
#ifndef KERF_KERNELS_CPU_CPU_H
#define KERF_KERNELS_CPU_CPU_H

#include "base/arena.h"
#include "base/pool.h"
#include "kernels/specs.h"

// One build of the microkernels: generic, avx2, avx512 or neon, or one of those with an extension
// for narrow products, such as avx512_vnni.
typedef struct kerf_isa kerf_isa;

// The builds that this CPU can run, best first, ending with NULL.
const kerf_isa *const *kerf_supported_isas(void);
// The best build, or the one that the environment variable KERF_ISA names.
KERF_MUST_USE kerf_status kerf_choose_isa(const kerf_isa **out);
const char *kerf_isa_name(const kerf_isa *isa);

typedef struct kerf_cpu {
  const kerf_isa *isa;
  kerf_pool *pool;
  size_t l1_bytes, l2_bytes;  // Of one core's data caches.
} kerf_cpu;

// The f32 FLOP/s of FMAs that wait for nothing, on the calling core, times the pool's threads.
double kerf_measure_peak(const kerf_cpu *cpu);

// About how many times as fast as f32 an arithmetic multiplies, for estimates.
double kerf_speedup(const kerf_isa *isa, kerf_arithmetic arithmetic);

// A planned kernel. `buffers` holds the kernel's own tensors, in the order that its plan function
// gives, and then one pointer for each slot of its program.
typedef struct kerf_kernel {
  void (*run)(const struct kerf_kernel *self, void *const *buffers, void *scratch);
  size_t scratch_bytes;
} kerf_kernel;

// Buffers: only the slots.
const kerf_kernel *kerf_plan_vprogram(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_vprogram *program);

// How many of its ops have no vector form.
int kerf_count_scalar_ops(const kerf_isa *isa, const kerf_vprogram *program);

// kernels/specs.h says what these compute, and lists their buffers.
const kerf_kernel *kerf_plan_copy(const kerf_cpu *cpu, kerf_arena *arena, const kerf_copy *copy);
const kerf_kernel *kerf_plan_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                    const kerf_matmul *matmul);
const kerf_kernel *kerf_plan_row_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                        const kerf_row_matmul *spec);
const kerf_kernel *kerf_plan_attention(const kerf_cpu *cpu, kerf_arena *arena,
                                       const kerf_attention *spec);
const kerf_kernel *kerf_plan_convolution(const kerf_cpu *cpu, kerf_arena *arena,
                                         const kerf_convolution *convolution);
const kerf_kernel *kerf_plan_pooling(const kerf_cpu *cpu, kerf_arena *arena,
                                     const kerf_pooling *pooling);
const kerf_kernel *kerf_plan_lookup(const kerf_cpu *cpu, kerf_arena *arena,
                                    const kerf_lookup *lookup);
const kerf_kernel *kerf_plan_scan(const kerf_cpu *cpu, kerf_arena *arena, const kerf_scan *scan);
const kerf_kernel *kerf_plan_top_k(const kerf_cpu *cpu, kerf_arena *arena, const kerf_top_k *top_k);
const kerf_kernel *kerf_plan_filter_gradient(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_filter_gradient *gradient);
const kerf_kernel *kerf_plan_unpooling(const kerf_cpu *cpu, kerf_arena *arena,
                                       const kerf_unpooling *unpooling);

// Packs k x n matrices, once, for use as a `packed` operand. The packed form depends on the ISA and
// on all but `from`. Buffers: from, packed.
typedef struct kerf_pack {
  kerf_shape batch;
  int64_t k, n;
  kerf_matrices from;
  bool winograd;  // The batch is a 3x3 filter's taps, which are transformed; see winograd.h.
  kerf_arithmetic arithmetic;
} kerf_pack;
size_t kerf_packed_bytes(const kerf_isa *isa, const kerf_pack *pack);
const kerf_kernel *kerf_plan_pack(const kerf_cpu *cpu, kerf_arena *arena, const kerf_pack *pack);
// Whether it is a batch of products so small that they are better not packed, even in f64.
bool kerf_matmul_is_small(const kerf_matmul *matmul);
// Returns true, and says how, if the kernel takes its filter packed by kerf_plan_pack. That
// depends neither on the batch nor on the epilogue.
bool kerf_convolution_packs(const kerf_convolution *convolution, kerf_pack *pack);

// out[i] = inputs[0][i] + inputs[1][i] + ..., in that order and on the calling thread, for the
// collectives. `out` may be one of the inputs; nothing need be aligned.
void kerf_sum_f32(const kerf_isa *isa, float *out, const float *const *inputs, int input_count,
                  size_t count);

#endif

// Products whose operands both change from run to run, as a training step's do. A block packs its
// own part of the right operand, and transposes its own rows of the left. Where many blocks would
// repeat that work, it is done once instead, into scratch. The bits are the same either way.
#ifndef KERF_KERNELS_CPU_MATMUL_PREPACK_H
#define KERF_KERNELS_CPU_MATMUL_PREPACK_H

#include "kernels/cpu/cpu.h"

// Returns NULL if neither operand is worth prepacking.
const kerf_kernel *kerf_plan_prepacked_matmul(const kerf_cpu *cpu, kerf_arena *arena,
                                              const kerf_matmul *matmul);

#endif

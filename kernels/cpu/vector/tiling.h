// How a vector program's domain is cut into tiles.
#ifndef KERF_KERNELS_CPU_VECTOR_TILING_H
#define KERF_KERNELS_CPU_VECTOR_TILING_H

#include "kernels/cpu/vector/lanes.h"
#include "kernels/cpu/vector/vplan.h"

enum { KERF_LONGEST_ROW_IN_ONE_PASS = 8192 };  // A register of that size is 32 KiB.

// Sets the plan's dimensions, its slots' strides, its tile, and whether that is compact.
void kerf_choose_tiling(const kerf_cpu *cpu, kerf_arena *arena, const kerf_vprogram *program,
                        const kerf_lane_program *code, kerf_vplan *plan);

#endif

// 3x3 convolutions by Winograd's F(4x4, 3x3): 36 products for each square of 16 outputs, not 144.
//
// It rounds a few times as much as the plain sum does, relative to the largest output of the
// square. So a square whose inputs differ hugely in size, as next to a mark for missing data, gets
// the plain sum. No input then spoils an output whose window does not hold it.
#ifndef KERF_KERNELS_CPU_WINDOW_WINOGRAD_H
#define KERF_KERNELS_CPU_WINDOW_WINOGRAD_H

#include "kernels/cpu/isa.h"

// The answer decides the result's bits, so it depends on neither the batch nor the CPU.
bool kerf_winograd_pays(const kerf_convolution *convolution);

// Makes a packed channels x features matrix for each point, and then packs the plain filter.
enum { KERF_WINOGRAD_MATRICES = KERF_PATCH_POINTS + KERF_FILTER_SIDE * KERF_FILTER_SIDE };
const kerf_kernel *kerf_plan_winograd_filter(const kerf_cpu *cpu, kerf_arena *arena,
                                             const kerf_pack *pack);
const kerf_kernel *kerf_plan_winograd(const kerf_cpu *cpu, kerf_arena *arena,
                                      const kerf_convolution *convolution);

#endif

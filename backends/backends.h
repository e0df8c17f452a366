// The back ends. compiler/backend.h says what their tables hold.
#ifndef KERF_BACKENDS_BACKENDS_H
#define KERF_BACKENDS_BACKENDS_H

#include "compiler/backend.h"

extern const kerf_backend kerf_cpu_backend, kerf_gpu_backend;

// `gpu` is NULL for the CPU, and need not be open.
static inline kerf_target kerf_target_for(const kerf_cpu *cpu, struct kerf_device *gpu,
                                          kerf_arithmetic precision) {
  return (kerf_target){gpu ? &kerf_gpu_backend : &kerf_cpu_backend, *cpu, gpu, precision};
}

#endif

// The GPU kernels, as source text that both OpenCL C 1.2 and CUDA's NVRTC compile.
//
// Planning prints a kernel for one spec, with its sizes and strides as constants, into an arena.
// It needs no device, cannot fail but for the arena, and gives equal specs equal text. A kernel
// gives the same bits on every run, and touches no memory outside its tensors and its scratch.
#ifndef KERF_KERNELS_GPU_GPU_H
#define KERF_KERNELS_GPU_GPU_H

#include "base/arena.h"
#include "kernels/specs.h"

enum { KERF_GPU_MAX_GROUP_SIZE = 256, KERF_GPU_MAX_LOCAL_BYTES = 48 << 10 };
enum { KERF_GPU_MAX_BUFFERS = 64 };  // Their arguments fill the 1 KB that OpenCL promises.

// A kernel takes two arguments for each buffer: an allocation (a cl_mem or a device pointer), and
// a byte offset into it as an int64_t. The buffers are those of its spec, in order, and then the
// scratch if `scratch_bytes` is not 0. A buffer is aligned for its elements, and scratch to 16
// bytes. One that is empty or ignored may be NULL.
typedef struct kerf_gpu_kernel {
  const char *name;    // Of the entry point: the kind of kernel, and a hash of its text.
  const char *text;    // Not a whole program; see kerf_gpu_program.
  bool needs_f64;      // OpenCL devices need not have it.
  int buffer_count;    // With the scratch.
  int group_size;      // The launch is one-dimensional: `groups` groups of this many work-items.
  int64_t groups;      // From 1 to 2^31 - 1.
  size_t local_bytes;  // Declared in the text, so a launch asks for none.
  size_t scratch_bytes;
  // Or NULL. It is launched after this one with the same arguments, and finds the scratch as this
  // one left it.
  const struct kerf_gpu_kernel *next;
} kerf_gpu_kernel;

// Returns the source of a program with these kernels and those that follow them, each name once.
// A build has a large fixed cost, so many kernels are best built as one program.
const char *kerf_gpu_program(kerf_arena *arena, const kerf_gpu_kernel *const *kernels, int count);

// Programs must be built with these, so that arithmetic rounds as the reference's does. The
// OpenCL option is for devices that have CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT.
#define KERF_GPU_OPENCL_OPTION "-cl-fp32-correctly-rounded-divide-sqrt"
// NVRTC 11 reads hexadecimal floats only as C++17.
#define KERF_GPU_CUDA_OPTIONS "--fmad=false", "--std=c++17"

// Buffers: only the slots. Bit N of `aligned` says that slot N starts at a multiple of 16 bytes.
const kerf_gpu_kernel *kerf_gpu_plan_vprogram(kerf_arena *arena, const kerf_vprogram *program,
                                              uint32_t aligned);
// An element has 1, 2, 4 or 8 bytes. `dynamic` may be NULL. Its starts are read on the device.
const kerf_gpu_kernel *kerf_gpu_plan_copy(kerf_arena *arena, const kerf_copy *copy,
                                          const kerf_dynamic_offset *dynamic);
const kerf_gpu_kernel *kerf_gpu_plan_take(kerf_arena *arena, const kerf_take *take);
// Nothing is packed for a GPU: operands are read through their strides, and filters are dense.
const kerf_gpu_kernel *kerf_gpu_plan_matmul(kerf_arena *arena, const kerf_matmul *matmul);
const kerf_gpu_kernel *kerf_gpu_plan_convolution(kerf_arena *arena,
                                                 const kerf_convolution *convolution);
const kerf_gpu_kernel *kerf_gpu_plan_pooling(kerf_arena *arena, const kerf_pooling *pooling);

// A fill or a bias of at most the second leaves a key out, if its query has any that is not.
enum { KERF_GPU_WIDEST_VALUES = 512, KERF_GPU_EXCLUDING = -10000 };
const kerf_gpu_kernel *kerf_gpu_plan_attention(kerf_arena *arena, const kerf_attention *attention);

#endif

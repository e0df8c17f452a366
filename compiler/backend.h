// A back end: what one kind of device adds to the compiler. The compiler and the planner ask this
// table, and never test which device they have. backends/ has the tables.
#ifndef KERF_COMPILER_BACKEND_H
#define KERF_COMPILER_BACKEND_H

#include "compiler/schedule.h"
#include "graph/workload.h"

struct kerf_selector;

typedef struct kerf_backend {
  // Whether the back end runs this op as it is. If not, a layer op is decomposed, and some others
  // are restated as rewrite/expansions.h says.
  bool (*keeps)(const kerf_target *target, const kerf_op *op);
  // Restates a graph further, after the legalization that all back ends share. May be NULL.
  kerf_status (*legalize)(const kerf_target *target, kerf_arena *arena, kerf_graph **graph);
  // Emits the op's steps, or adds it to an open fusion, with the parts in select/selector.h. An op
  // that is not claimed becomes a KERF_STEP_OP.
  bool (*claim)(struct kerf_selector *selector, const kerf_op *op);
  // Gives the steps their kernels, and may add steps of its own. A KERF_STEP_OP that gets no kernel
  // runs on its reference loop.
  void (*plan)(const kerf_target *target, kerf_arena *arena, kerf_schedule *schedule,
               kerf_device_program *program);
  // Says what one kernel step takes. `task` comes with the figures of kerf_describe_work.
  void (*cost)(const kerf_target *target, const kerf_step *step, kerf_timed_task *task);
  // The device cannot read the host's memory, so constants are copied to it like weights. The host
  // prepares only weights for it, and never an answer that depends on no input.
  bool has_own_memory;
  bool has_row_matmul;  // So a small product's epilogue may reduce rows.
} kerf_backend;

#endif

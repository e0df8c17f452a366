// The CPU's back end: which ops it claims, and the kernel of each step.
#include "backends/cpu/claims.h"
#include "compiler/schedule/steps.h"

static bool claim(kerf_selector *s, const kerf_op *op) {
  static kerf_claim *const own[KERF_OP_COUNT] = {
      [KERF_OP_DOT] = kerf_cpu_claim_dot,
      [KERF_OP_CONVOLUTION] = kerf_cpu_claim_convolution,
      [KERF_OP_ATTENTION] = kerf_cpu_claim_attention,
      [KERF_OP_POOL] = kerf_cpu_claim_pool,
      [KERF_OP_SELECT_AND_SCATTER] = kerf_cpu_claim_unpool,
      [KERF_OP_SCAN] = kerf_cpu_claim_scan,
      [KERF_OP_COMBINE] = kerf_cpu_claim_scan,
      [KERF_OP_TOP_K] = kerf_cpu_claim_top_k,
      [KERF_OP_GATHER] = kerf_cpu_claim_gather,
      [KERF_OP_SCATTER] = kerf_cpu_claim_scatter};
  if (kerf_select_fusible(s, op) || kerf_select_movement(s, op)) return true;
  return own[op->code] && !kerf_has_empty_operand(op) && own[op->code](s, op);
}

static const kerf_kernel *kernel_of(const kerf_cpu *cpu, kerf_arena *arena, const kerf_step *step) {
  switch (step->kind) {
    case KERF_STEP_VPROGRAM: return kerf_plan_vprogram(cpu, arena, &step->vprogram);
    case KERF_STEP_COPY: return kerf_plan_copy(cpu, arena, &step->copy);
    case KERF_STEP_PACK: return kerf_plan_pack(cpu, arena, &step->pack);
    case KERF_STEP_MATMUL: return kerf_plan_matmul(cpu, arena, &step->matmul);
    case KERF_STEP_ROW_MATMUL: return kerf_plan_row_matmul(cpu, arena, &step->row_matmul);
    case KERF_STEP_ATTENTION: return kerf_plan_attention(cpu, arena, step->attention);
    case KERF_STEP_CONVOLUTION: return kerf_plan_convolution(cpu, arena, &step->convolution);
    case KERF_STEP_POOLING: return kerf_plan_pooling(cpu, arena, &step->pooling);
    case KERF_STEP_LOOKUP: return kerf_plan_lookup(cpu, arena, &step->lookup);
    case KERF_STEP_SCAN: return kerf_plan_scan(cpu, arena, &step->scan);
    case KERF_STEP_TOP_K: return kerf_plan_top_k(cpu, arena, &step->top_k);
    case KERF_STEP_FILTER_GRADIENT:
      return kerf_plan_filter_gradient(cpu, arena, &step->filter_gradient);
    case KERF_STEP_UNPOOLING: return kerf_plan_unpooling(cpu, arena, &step->unpooling);
    default: return NULL;
  }
}

static void plan(const kerf_target *target, kerf_arena *arena, kerf_schedule *schedule,
                 KERF_UNUSED kerf_device_program *program) {
  for (int i = 0; i < schedule->steps.count; i++) {
    kerf_step *step = schedule->steps.at[i];
    const kerf_vprogram *fused = kerf_step_program(step);
    step->kernel = kernel_of(&target->cpu, arena, step);
    step->has_scalar_ops = fused && kerf_count_scalar_ops(target->cpu.isa, fused) > 0;
  }
}

const kerf_backend kerf_cpu_backend = {.keeps = kerf_cpu_keeps,
                                       .claim = claim,
                                       .plan = plan,
                                       .cost = kerf_cpu_cost,
                                       .has_row_matmul = true};

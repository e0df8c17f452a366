#include "runtime/runner/pipeline.h"

#include <string.h>

#include "graph/passes.h"
#include "runtime/execute/dump.h"

static kerf_status dump(const kerf_pipeline *p, const kerf_graph *graph, const char *pass,
                        int device) {
  const char *folder = p->runner->options.dump_ir;
  if (!folder || p->purpose == KERF_TO_READ_STATE) return NULL;
  if (device == KERF_WHOLE_GRAPH && !kerf_runner_leads(p->runner)) return NULL;
  return kerf_dump_pass(&(kerf_dump_place){folder, device}, pass, "mlir",
                        kerf_print(p->arena, graph));
}

kerf_status kerf_pipeline_import(const kerf_pipeline *p, kerf_graph **out) {
  if (p->purpose == KERF_TO_READ_STATE) return kerf_runner_build_reader(p->runner, p->arena, out);
  KERF_TRY(kerf_runner_build(p->runner, p->arena, out));
  kerf_guess_phases(p->arena, *out);
  return dump(p, *out, "01-import", KERF_WHOLE_GRAPH);
}

static void list_names(const kerf_pipeline *p, kerf_partition_options *options) {
  const kerf_runner *runner = p->runner;
  KERF_ARRAY(kerf_model_name) names = {0};
  for (int i = 0; i < runner->slot_count; i++) {
    const kerf_slot *slot = &runner->slots[i];
    if (slot->filling == KERF_BY_VARIABLE) continue;
    const kerf_port *port = slot->port ? slot->port : slot->handle;
    const char *alias =
        port ? kerf_arena_printf(p->arena, "arg%td", port - runner->function->args) : NULL;
    KERF_PUSH(p->arena, names, (kerf_model_name){slot->name, alias});
  }
  options->names = names.at;
  options->name_count = names.count;
}

static kerf_handovers list_handovers(const kerf_pipeline *p) {
  const kerf_runner *runner = p->runner;
  KERF_ARRAY(kerf_handover) args = {0}, results = {0};
  for (int i = 0; i < runner->function->arg_count; i++)
    if (runner->signature[i].given) KERF_PUSH(p->arena, args, runner->slots[i].terms.handover);
  for (int i = 0; i < runner->function->result_count; i++)
    if (!runner->outlets[i].state) KERF_PUSH(p->arena, results, runner->outlets[i].terms.handover);
  return (kerf_handovers){args.at, results.at};
}

kerf_status kerf_pipeline_options(const kerf_pipeline *p, int ranks, kerf_partition_options *out) {
  const kerf_runner *runner = p->runner;
  kerf_partition_options options = {.only_to_run =
                                        p->purpose != KERF_TO_EXPLAIN && !runner->options.dump_ir};
  // The reader goes by the pins alone: rules about the function's ops would match nothing in it.
  if (p->purpose != KERF_TO_READ_STATE) options.config = runner->config;
  if (p->purpose != KERF_TO_READ_STATE) options.handovers = list_handovers(p);
  options.shard_state = runner->options.flags & KERF_SHARD_STATE;
  if (options.config) list_names(p, &options);
  // A plan for other ranks than the session's may have another mesh than the pinned shardings.
  if (ranks == kerf_session_size(runner->session)) {
    options.pinned = runner->pinned.at;
    options.pinned_count = runner->pinned.count;
    options.pinned_stages = runner->stages.at;
    options.pinned_stage_count = runner->stages.count;
    options.pinned_device_count = runner->device_count;
    options.pinned_units = runner->units;
  }
  KERF_TRY(kerf_choose_mesh(runner->asked_mesh, runner->config, &runner->model->mesh,
                            ranks ? ranks : 1, &options.mesh));
  options.ranks = ranks;
  options.hardware = kerf_session_hardware(runner->session, p->arena, ranks);
  if (p->choice) kerf_apply_choice(p->choice, &options);
  // The choice was for the first inputs; a pipeline cuts others by their own batch.
  bool is_later = runner->usage.compiles > 0 && p->purpose != KERF_TO_EXPLAIN;
  if (is_later && p->choice && p->choice->shape.stages > 1) options.microbatches = 0;
  *out = options;
  return NULL;
}

kerf_status kerf_pipeline_partition(const kerf_pipeline *p, const kerf_graph *graph, int ranks,
                                    kerf_plan **out) {
  const kerf_runner *runner = p->runner;
  kerf_partition_options options;
  KERF_TRY(kerf_pipeline_options(p, ranks, &options));
  kerf_graph *simple;
  KERF_TRY(kerf_simplify(p->arena, graph, &simple));
  KERF_TRY(dump(p, simple, "02-simplify", KERF_WHOLE_GRAPH));
  KERF_TRY(kerf_partition(p->arena, simple, &options, out));
  for (int i = 0; runner->usage.compiles == 0 && i < (*out)->notices.count; i++)
    kerf_notify(&runner->session->announcer, "%s", (*out)->notices.at[i]);
  return dump(p, (*out)->propagated, "03-propagate", KERF_WHOLE_GRAPH);
}

kerf_status kerf_pipeline_lower(const kerf_pipeline *p, const kerf_plan *plan, int device,
                                kerf_graph **out) {
  kerf_graph *lowered;
  KERF_TRY(kerf_lower(p->arena, plan, device, &lowered));
  KERF_TRY(dump(p, lowered, "04-lower", device));
  KERF_TRY(kerf_simplify(p->arena, lowered, out));
  return dump(p, *out, "05-simplify", device);
}

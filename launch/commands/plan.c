// kerf plan
#include <stdio.h>
#include <string.h>

#include "formats/file.h"
#include "launch/cli.h"
#include "launch/report/plan/view.h"

static json_t *json_ranks(const int *ranks, int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) json_array_append_new(list, json_integer(ranks[i]));
  return list;
}

static json_t *json_variable(const kerf_tensor_info *variable) {
  json_t *entry = kerf_json_tensor(variable);
  json_object_set_new(entry, "ranks", json_ranks(variable->ranks, variable->rank_count));
  return entry;
}

static json_t *json_device(const kerf_device_plan *device) {
  json_t *flops =
      device->flops < 0x1p63 ? json_integer((json_int_t)device->flops) : json_real(device->flops);
  return json_pack("{si, ss, sI, sI, so, sI}", "rank", device->rank, "device", device->name,
                   "weight_bytes", (json_int_t)device->weight_bytes, "peak_bytes",
                   (json_int_t)device->peak_bytes, "flops", flops, "sent_bytes",
                   (json_int_t)device->sent_bytes);
}

static json_t *json_collective(const kerf_op_info *op) {
  return json_pack("{ss, sI, sI, so}", "kind", op->name, "bytes", (json_int_t)op->bytes, "count",
                   (json_int_t)op->count, "location", kerf_json_text(op->location));
}

static json_t *json_cause(const kerf_cause_info *cause) {
  json_t *entry = json_collective(cause->collective);
  json_object_set_new(entry, "scope", kerf_json_text(cause->scope));
  json_object_set_new(entry, "why", json_string(cause->why));
  return entry;
}

static json_t *json_layer(const kerf_plan_info *plan, const kerf_layer_plan *layer) {
  return json_pack("{so, so, so, sI, sf, sf, sI}", "name", kerf_json_text(layer->name), "device",
                   kerf_json_text(plan->stages[layer->stage]->name), "ranks",
                   json_ranks(layer->ranks, layer->rank_count), "weight_bytes",
                   (json_int_t)layer->weight_bytes, "compute_ms", layer->compute_seconds * 1e3,
                   "wait_ms", layer->wait_seconds * 1e3, "collectives",
                   (json_int_t)layer->collectives);
}

static json_t *json_report(const kerf_plan_info *plan) {
  json_t *ranks = json_array(), *variables = json_array(), *layers = json_array();
  json_t *collectives = json_array(), *fallbacks = json_array(), *causes = json_array();
  for (int i = 0; i < plan->device_count; i++)
    json_array_append_new(ranks, json_device(plan->devices[i]));
  for (int i = 0; i < plan->variable_count; i++)
    json_array_append_new(variables, json_variable(plan->variables[i]));
  for (int i = 0; i < plan->collective_count; i++)
    json_array_append_new(collectives, json_collective(plan->collectives[i]));
  for (int i = 0; i < plan->fallback_count; i++)
    json_array_append_new(fallbacks,
                          json_pack("{ss, so, ss}", "op", plan->fallbacks[i]->name, "location",
                                    kerf_json_text(plan->fallbacks[i]->location), "runs_on",
                                    plan->fallbacks[i]->is_on_host ? "host" : "gathered operands"));
  for (int i = 0; i < plan->layer_count; i++)
    json_array_append_new(layers, json_layer(plan, plan->layers[i]));
  for (int i = 0; i < plan->cause_count; i++)
    json_array_append_new(causes, json_cause(plan->causes[i]));
  return json_pack("{so, sf, so, so, so, so, si, sf, sb, so, so, so}", "mesh",
                   kerf_json_mesh(plan->mesh), "predicted_ms", plan->predicted_seconds * 1e3,
                   "ranks", ranks, "variables", variables, "collectives", collectives, "fallbacks",
                   fallbacks, "microbatches", plan->microbatches, "period_ms",
                   plan->period_seconds * 1e3, "searched", plan->is_searched, "figures",
                   kerf_json_text(plan->figures), "layers", layers, "causes", causes);
}

static void notice_memory_limit(kerf_cli *cli, const kerf_plan_info *plan) {
  size_t bytes = 0;
  for (int i = 0; i < plan->device_count; i++) {
    const kerf_device_plan *device = plan->devices[i];
    if (i > 0 && device->rank != plan->devices[i - 1]->rank) bytes = 0;
    bytes += device->peak_bytes;
    if (!device->memory_limit || bytes <= device->memory_limit) continue;
    kerf_notify(&cli->notifier, "rank %d would pass the memory limit of %s", device->rank,
                kerf_bytes_text(&cli->arena, (double)device->memory_limit));
    return;
  }
}

static kerf_status report(kerf_cli *cli, void *unused) {
  (void)unused;
  const kerf_options *o = &cli->options;
  bool prints_config = o->emit_config && !*o->emit_config;
  if (prints_config && o->json)
    return KERF_ERROR(KERF_INVALID, "with --json, --emit-config needs a file");
  if (o->html) KERF_TRY(kerf_replacement_probe(o->html));
  if (o->emit_config && !prints_config) KERF_TRY(kerf_replacement_probe(o->emit_config));

  const kerf_plan_info *plan;
  KERF_TRY(kerf_runner_plan(cli->runner, o->devices, &plan));
  notice_memory_limit(cli, plan);
  if (o->html) {
    const char *page = kerf_path_ends_with(o->html, ".svg")
                           ? kerf_plan_picture(&cli->arena, plan, true)
                           : kerf_plan_page(&cli->arena, plan, cli->model_name);
    KERF_TRY(kerf_file_replace(o->html, page, strlen(page)));
  }
  if (o->emit_config && !prints_config)
    KERF_TRY(kerf_file_replace(o->emit_config, plan->config, strlen(plan->config)));
  if (o->json) return kerf_json_print(json_report(plan), false);
  if (prints_config)
    fputs(plan->config, stdout);
  else
    kerf_print_plan(&cli->arena, plan);
  return NULL;
}

static kerf_status plan_main(kerf_cli *cli) {
  KERF_TRY(kerf_cli_open(cli, 0));
  if (!cli->options.cluster) KERF_TRY(kerf_session_survey(cli->session));
  return kerf_cli_lead(cli, report, NULL);
}

const kerf_command kerf_plan_command = {KERF_PLAN, "plan", "MODEL",
                                        "Shows the partition, without running or reading weights",
                                        plan_main};

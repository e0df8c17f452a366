// kerf inspect
#include <stdio.h>

#include "launch/cli.h"
#include "launch/report/print.h"

static bool is_shown(const kerf_cli *cli, const kerf_function_info *function) {
  return !cli->runner || function == kerf_runner_function(cli->runner);
}

static void add_row(kerf_table *table, const char *id, const kerf_tensor_info *tensor) {
  kerf_arena *arena = table->arena;
  kerf_table_row(table, "%s\t%s\t%s\t%s\t%s%s", id,
                 tensor->name ? kerf_printable(arena, tensor->name) : "",
                 kerf_type_text(arena, &tensor->type), kerf_shard_text(arena, tensor),
                 tensor->is_optional ? "optional" : "", tensor->is_mutable ? "mutable" : "");
}

static void print_function(kerf_arena *arena, const kerf_function_info *function) {
  printf("function %s (%s%s)\n", kerf_printable(arena, function->name),
         function->is_public ? "public" : "private", function->is_test ? ", a test" : "");
  kerf_table table = {.arena = arena, .align = "<<<<<"};
  for (int i = 0; i < function->argument_count; i++)
    add_row(&table, kerf_arena_printf(arena, "arg%d", i), function->arguments[i]);
  for (int i = 0; i < function->result_count; i++)
    add_row(&table, kerf_arena_printf(arena, "result%d", i), function->results[i]);
  kerf_table_print(&table, 2);
}

static void print_variables(kerf_arena *arena, const kerf_module_info *info) {
  kerf_table table = {.arena = arena, .align = "<<<<<"};
  double bytes = 0;
  for (int i = 0; i < info->variable_count; i++) {
    add_row(&table, "", info->variables[i]);
    const kerf_type *type = &info->variables[i]->type;
    if (kerf_shape_is_static(&type->shape)) bytes += (double)kerf_type_bytes(type);
  }
  printf("variables: %d, of %s\n", info->variable_count, kerf_bytes_text(arena, bytes));
  kerf_table_print(&table, 2);
}

static void print_text(kerf_cli *cli, const kerf_module_info *info) {
  kerf_arena *arena = &cli->arena;
  if (info->mesh->axis_count) printf("mesh %s\n", kerf_mesh_text(arena, info->mesh));
  for (int i = 0; i < info->function_count; i++)
    if (is_shown(cli, info->functions[i])) print_function(arena, info->functions[i]);
  if (info->variable_count) print_variables(arena, info);
  kerf_table table = {.arena = arena, .align = "<><"};
  for (int i = 0; i < info->unsupported_count; i++) {
    const kerf_op_info *op = info->unsupported[i];
    kerf_table_row(&table, "%s\t%" PRId64 "x\tfirst at %s", kerf_printable(arena, op->name),
                   op->count, kerf_printable(arena, op->location));
  }
  if (info->unsupported_count) puts("unsupported:");
  kerf_table_print(&table, 2);
}

static json_t *json_tensors(const kerf_tensor_info *const *tensors, int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) {
    json_t *tensor = kerf_json_tensor(tensors[i]);
    if (tensors[i]->is_optional) json_object_set_new(tensor, "optional", json_true());
    if (tensors[i]->is_mutable) json_object_set_new(tensor, "mutable", json_true());
    json_array_append_new(list, tensor);
  }
  return list;
}

static json_t *json_report(const kerf_cli *cli, const kerf_module_info *info) {
  json_t *functions = json_array(), *unsupported = json_array();
  for (int i = 0; i < info->function_count; i++) {
    const kerf_function_info *f = info->functions[i];
    if (!is_shown(cli, f)) continue;
    json_array_append_new(
        functions,
        json_pack("{so, sb, sb, so, so}", "name", kerf_json_text(f->name), "public", f->is_public,
                  "test", f->is_test, "arguments", json_tensors(f->arguments, f->argument_count),
                  "results", json_tensors(f->results, f->result_count)));
  }
  for (int i = 0; i < info->unsupported_count; i++) {
    const kerf_op_info *op = info->unsupported[i];
    json_array_append_new(
        unsupported, json_pack("{so, sI, so}", "op", kerf_json_text(op->name), "count",
                               (json_int_t)op->count, "location", kerf_json_text(op->location)));
  }
  return json_pack("{so, so, so, so}", "mesh", kerf_json_mesh(info->mesh), "functions", functions,
                   "variables", json_tensors(info->variables, info->variable_count), "unsupported",
                   unsupported);
}

static kerf_status report(kerf_cli *cli, void *unused) {
  (void)unused;
  const kerf_module_info *info = kerf_module_describe(cli->module);
  if (cli->options.json) return kerf_json_print(json_report(cli, info), false);
  print_text(cli, info);
  return NULL;
}

static kerf_status inspect_main(kerf_cli *cli) {
  if (cli->options.function)
    KERF_TRY(kerf_cli_open(cli, 0));
  else
    KERF_TRY(kerf_module_load(cli->session, cli->options.files.at[0], &cli->module));
  return kerf_cli_lead(cli, report, NULL);
}

const kerf_command kerf_inspect_command = {KERF_INSPECT, "inspect", "MODEL",
                                           "Lists functions, variables and unsupported ops",
                                           inspect_main};

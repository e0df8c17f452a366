#include "launch/report/plan/view.h"

#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/shape.h"
#include "base/text.h"

// Rows that differ only in the numbers in their names, as those of repeated layers do.
typedef struct group {
  const char *name, *rest;
  int count;
  double compute_seconds, wait_seconds;
} group;

typedef struct grouper {
  kerf_arena *arena;
  kerf_map by_key;
  KERF_ARRAY(group *) groups;
} grouper;

static group *join_group(grouper *g, const char *name, const char *rest) {
  name = kerf_printable(g->arena, name);
  const char *pattern = kerf_without_numbers(g->arena, name);
  const char *key = kerf_arena_printf(g->arena, "%s\t%s", pattern, rest);
  group *known = kerf_map_get(&g->by_key, key, strlen(key));
  if (known) {
    known->name = pattern;
  } else {
    known = kerf_arena_copy(g->arena, &(group){name, rest}, sizeof(group));
    kerf_map_put(&g->by_key, g->arena, key, strlen(key), known);
    KERF_PUSH(g->arena, g->groups, known);
  }
  known->count++;
  return known;
}

const char *kerf_time_text(kerf_arena *arena, double seconds) {
  if (seconds >= 1000) return kerf_arena_printf(arena, "%.0f s", seconds);
  if (seconds >= 0.9995) return kerf_arena_printf(arena, "%.3g s", seconds);
  if (seconds >= 1e-4) return kerf_arena_printf(arena, "%.3g ms", seconds * 1e3);
  return seconds > 0 ? kerf_arena_printf(arena, "%.2g us", seconds * 1e6) : "0";
}

const char *kerf_as_markup(kerf_arena *arena, const char *text) {
  kerf_text out = {.arena = arena};
  for (const char *at = kerf_printable(arena, text); *at; at++) {
    if (strchr("<>&\"'", *at))
      kerf_text_printf(&out, "&#%d;", *at);
    else
      kerf_text_append(&out, at, 1);
  }
  return out.length ? out.data : "";
}

static const char *ranks_text(kerf_arena *arena, const int *ranks, int count) {
  enum { MOST_RUNS = 6 };
  kerf_text text = {.arena = arena};
  for (int i = 0, runs = 0; i < count; i++) {
    if (++runs > MOST_RUNS) return kerf_arena_printf(arena, "%s,... (%d)", text.data, count);
    int first = ranks[i];
    while (i + 1 < count && ranks[i + 1] == ranks[i] + 1) i++;
    kerf_text_printf(&text, "%s%d", text.length ? "," : "", first);
    if (ranks[i] > first) kerf_text_printf(&text, "-%d", ranks[i]);
  }
  return text.length ? text.data : "none";
}

static kerf_table variable_table(kerf_arena *arena, const kerf_plan_info *plan) {
  grouper g = {arena};
  for (int i = 0; i < plan->variable_count; i++) {
    const kerf_tensor_info *variable = plan->variables[i];
    join_group(&g, variable->name,
               kerf_arena_printf(arena, "%s\t%s\t%s", KERF_TYPE_TEXT(&variable->type),
                                 kerf_shard_text(arena, variable),
                                 ranks_text(arena, variable->ranks, variable->rank_count)));
  }
  kerf_table table = {.arena = arena, .align = "<><<<"};
  kerf_table_row(&table, "variable\tcount\ttype\tshard\tranks");
  for (int i = 0; i < g.groups.count; i++)
    kerf_table_row(&table, "%s\t%d\t%s", g.groups.at[i]->name, g.groups.at[i]->count,
                   g.groups.at[i]->rest);
  return table;
}

static kerf_table layer_table(kerf_arena *arena, const kerf_plan_info *plan) {
  grouper g = {arena};
  for (int i = 0; i < plan->layer_count; i++) {
    const kerf_layer_plan *layer = plan->layers[i];
    const char *where = kerf_printable(arena, plan->stages[layer->stage]->name);
    group *like = join_group(
        &g, *layer->name ? layer->name : "(no name)",
        kerf_arena_printf(arena, "%s%s%s%s\t%s\t%" PRId64,
                          ranks_text(arena, layer->ranks, layer->rank_count), *where ? " (" : "",
                          where, *where ? ")" : "", kerf_bytes_text(arena, layer->weight_bytes),
                          layer->collectives));
    like->compute_seconds += layer->compute_seconds;
    like->wait_seconds += layer->wait_seconds;
  }
  kerf_table table = {.arena = arena, .align = "<><>>>>"};
  kerf_table_row(&table, "layer\tcount\tranks\tweights each\tcollectives each\tcompute\twait");
  for (int i = 0; i < g.groups.count; i++) {
    const group *like = g.groups.at[i];
    kerf_table_row(&table, "%s\t%d\t%s\t%s\t%s", like->name, like->count, like->rest,
                   kerf_time_text(arena, like->compute_seconds),
                   kerf_time_text(arena, like->wait_seconds));
  }
  return table;
}

bool kerf_devices_are_alike(const kerf_device_plan *a, const kerf_device_plan *b) {
  return a->weight_bytes == b->weight_bytes && a->peak_bytes == b->peak_bytes &&
         a->flops == b->flops && a->sent_bytes == b->sent_bytes &&
         a->memory_limit == b->memory_limit;
}

static kerf_table rank_table(kerf_arena *arena, const kerf_plan_info *plan) {
  enum { MOST_SINGLE_ROWS = 16 };
  kerf_table table = {.arena = arena, .align = "><>>>>"};
  kerf_table_row(&table, "rank\tdevice\tweights\tpeak\tGFLOP\tsends");
  for (int first = 0, end = 0; first < plan->device_count; first = end) {
    const kerf_device_plan *device = plan->devices[first];
    do end++;
    while (plan->device_count > MOST_SINGLE_ROWS && end < plan->device_count &&
           kerf_devices_are_alike(device, plan->devices[end]));
    const char *who = end - first == 1
                          ? kerf_arena_printf(arena, "%d\t%s", device->rank, device->name)
                          : kerf_arena_printf(arena, "%d-%d\teach of %d devices", device->rank,
                                              plan->devices[end - 1]->rank, end - first);
    kerf_table_row(&table, "%s\t%s\t%s\t%.4g\t%s", who,
                   kerf_bytes_text(arena, (double)device->weight_bytes),
                   kerf_bytes_text(arena, (double)device->peak_bytes), device->flops / 1e9,
                   kerf_bytes_text(arena, (double)device->sent_bytes));
  }
  return table;
}

static kerf_table collective_table(kerf_arena *arena, const kerf_plan_info *plan) {
  kerf_table table = {.arena = arena, .align = "<>><<"};
  kerf_table_row(&table, "collective\tcount\tsize\tfirst at\twhy");
  for (int i = 0; i < plan->cause_count; i++) {
    const kerf_cause_info *cause = plan->causes[i];
    const kerf_op_info *op = cause->collective;
    kerf_table_row(&table, "%s\t%" PRId64 "\t%s\t%s%s%s\t%s", op->name, op->count,
                   kerf_bytes_text(arena, (double)op->bytes), kerf_printable(arena, op->location),
                   *op->location && *cause->scope ? " " : "", kerf_printable(arena, cause->scope),
                   cause->why);
  }
  return table;
}

static kerf_table fallback_table(kerf_arena *arena, const kerf_plan_info *plan) {
  kerf_table table = {.arena = arena, .align = "<<<"};
  kerf_table_row(&table, "fallback\tat\twhy");
  for (int i = 0; i < plan->fallback_count; i++) {
    const kerf_op_info *op = plan->fallbacks[i];
    kerf_table_row(&table, "%s\t%s\t%s", op->name, kerf_printable(arena, op->location),
                   op->is_on_host ? "it has no GPU kernel, and runs on the host"
                                  : "it runs on gathered operands");
  }
  return table;
}

static const char *plural(int count) { return count == 1 ? "" : "s"; }

kerf_plan_view kerf_view_plan(kerf_arena *arena, const kerf_plan_info *plan) {
  kerf_text headline = {.arena = arena};
  if (plan->is_placed_by_name)
    kerf_text_printf(&headline, "on named devices");
  else
    kerf_text_printf(&headline, "mesh %s", kerf_mesh_text(arena, plan->mesh));
  if (plan->microbatches > 1) kerf_text_printf(&headline, ", %d micro-batches", plan->microbatches);
  kerf_text_printf(&headline, "; predicted %s", kerf_time_text(arena, plan->predicted_seconds));
  const char *basis =
      kerf_arena_printf(arena, "%s for %d rank%s on %d host%s, from %s",
                        plan->is_searched ? "chosen by the planner" : "as stated,",
                        plan->rank_count, plural(plan->rank_count), plan->host_count,
                        plural(plan->host_count), kerf_printable(arena, plan->figures));
  return (kerf_plan_view){headline.data,
                          basis,
                          rank_table(arena, plan),
                          layer_table(arena, plan),
                          variable_table(arena, plan),
                          collective_table(arena, plan),
                          fallback_table(arena, plan)};
}

static void print_table(const kerf_table *table, const char *if_empty) {
  if ((size_t)table->cells.count > strlen(table->align)) {
    putchar('\n');
    kerf_table_print(table, 0);
  } else if (if_empty) {
    printf("\n%s\n", if_empty);
  }
}

void kerf_print_plan(kerf_arena *arena, const kerf_plan_info *plan) {
  kerf_plan_view view = kerf_view_plan(arena, plan);
  printf("%s\n%s\n", view.headline, view.basis);
  print_table(&view.ranks, NULL);
  print_table(&view.layers, NULL);
  print_table(&view.variables, NULL);
  print_table(&view.collectives, "no collectives");
  print_table(&view.fallbacks, NULL);
}

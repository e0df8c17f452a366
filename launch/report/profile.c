#include "launch/report/profile.h"

#include <stdio.h>
#include <string.h>

#include "runtime/execute/execute.h"

static void forget(void *context, const kerf_event *event) { (void)context, (void)event; }

kerf_status kerf_profile_start(kerf_profile *profile) {
  profile->peak_flops = kerf_session_peak_flops(profile->cli->session);
  return kerf_runner_take_trace(profile->cli->runner, forget, NULL);
}

// Launches share a row if they are the same work at the same place in the model.
static kerf_status add_launch(kerf_profile *profile, kerf_arena *scratch, const kerf_event *event) {
  kerf_arena *arena = &profile->cli->arena;
  const char *key = kerf_arena_printf(scratch, "%s %d %a %s", event->name, event->line,
                                      event->flops, event->scope);
  kerf_profile_row *row = kerf_map_get(&profile->by_key, key, strlen(key));
  if (!row) {
    row = KERF_NEW(arena, kerf_profile_row, 1);
    *row = (kerf_profile_row){kerf_arena_printf(arena, "%s", event->name),
                              kerf_arena_printf(arena, "%s", event->scope), event->line};
    KERF_PUSH(arena, profile->rows, row);
    kerf_map_put(&profile->by_key, arena, kerf_arena_copy(arena, key, strlen(key)), strlen(key),
                 row);
  }
  row->calls++;
  row->seconds += event->end - event->start;
  row->flops += event->flops;
  return NULL;
}

static kerf_status add_guarded(kerf_profile *profile, const kerf_event *event) {
  KERF_RETURN_GUARDED(scratch, add_launch(profile, scratch, event));
}

static void add_event(void *context, const kerf_event *event) {
  kerf_profile *profile = context;
  if (event->rank == 0 && !event->in_flight && !profile->status)
    profile->status = add_guarded(profile, event);
}

kerf_status kerf_profile_add_run(kerf_profile *profile) {
  profile->runs++;
  profile->status = NULL;
  kerf_status status = kerf_runner_take_trace(profile->cli->runner, add_event, profile);
  return kerf_session_agree(profile->cli->session, kerf_status_first(status, profile->status));
}

static double rate_of(const kerf_profile_row *row) {
  return row->seconds > 0 ? row->flops / row->seconds : 0;
}

static void add_to(kerf_profile_row *sum, const kerf_profile_row *row) {
  sum->calls += row->calls;
  sum->seconds += row->seconds;
  sum->flops += row->flops;
}

static void print_row(const kerf_profile *profile, kerf_table *table, const kerf_profile_row *row,
                      double total_seconds) {
  kerf_arena *arena = table->arena;
  const char *place = kerf_printable(arena, row->layer), *rate = "", *share = "";
  if (row->line)
    place = kerf_arena_printf(arena, "%s%sline %d", place, *place ? ", " : "", row->line);
  if (row->flops > 0) rate = kerf_arena_printf(arena, "%.1f", 1e-9 * rate_of(row));
  if (row->flops > 0 && profile->peak_flops > 0)
    share = kerf_arena_printf(arena, "%.0f%%", 100 * rate_of(row) / profile->peak_flops);
  kerf_table_row(table, "%s\t%g\t%.3f\t%.1f%%\t%s\t%s\t%s", row->kernel, row->calls / profile->runs,
                 1e3 * row->seconds / profile->runs,
                 total_seconds > 0 ? 100 * row->seconds / total_seconds : 0, rate, share, place);
}

void kerf_profile_print(const kerf_profile *profile) {
  kerf_arena *arena = &profile->cli->arena;
  kerf_profile_row total = {"total", ""};
  KERF_ARRAY(kerf_profile_row) kinds = {0};
  for (int i = 0; i < profile->rows.count; i++) {
    const kerf_profile_row *row = profile->rows.at[i];
    int kind = 0;
    while (kind < kinds.count && strcmp(kinds.at[kind].kernel, row->kernel) != 0) kind++;
    if (kind == kinds.count) KERF_PUSH(arena, kinds, (kerf_profile_row){row->kernel, "all layers"});
    add_to(&kinds.at[kind], row);
    add_to(&total, row);
  }
  printf("\nrank 0, mean of a run");
  if (profile->peak_flops > 0) printf("; f32 FMA peak %.1f GFLOP/s", 1e-9 * profile->peak_flops);
  printf("\n");
  kerf_table table = {.arena = arena, .align = "<>>>>><"};
  kerf_table_row(&table, "kernel\tcalls\tms\tof time\tGFLOP/s\tof peak\tlayer");
  for (int i = 0; i < profile->rows.count; i++)
    print_row(profile, &table, profile->rows.at[i], total.seconds);
  for (int i = 0; i < kinds.count; i++) print_row(profile, &table, &kinds.at[i], total.seconds);
  print_row(profile, &table, &total, total.seconds);
  kerf_table_print(&table, 0);
}

json_t *kerf_profile_json(const kerf_profile *profile) {
  json_t *kernels = json_array();
  bool has_peak = profile->peak_flops > 0;
  for (int i = 0; i < profile->rows.count; i++) {
    const kerf_profile_row *row = profile->rows.at[i];
    json_array_append_new(
        kernels,
        json_pack("{so, sb, so, si, sf, sf, sf, so}", "kernel", kerf_json_text(row->kernel),
                  "is_reference", strstr(row->kernel, KERF_REFERENCE_MARK) != NULL, "layer",
                  kerf_json_text(row->layer), "line", row->line, "calls",
                  row->calls / profile->runs, "ms", 1e3 * row->seconds / profile->runs, "gflops",
                  1e-9 * rate_of(row), "share_of_peak",
                  has_peak ? json_real(rate_of(row) / profile->peak_flops) : json_null()));
  }
  return json_pack("{so, so}", "peak_gflops",
                   has_peak ? json_real(1e-9 * profile->peak_flops) : json_null(), "kernels",
                   kernels);
}

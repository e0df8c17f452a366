// Where the time and the memory went, and how fast the links are.
#include "comm/measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/planning/rates.h"
#include "runtime/runner/runner.h"

// Not from getrusage, whose figure also covers the program that started this one.
static uint64_t max_resident_bytes(void) {
  static const char label[] = "VmHWM:";
  FILE *file = fopen("/proc/self/status", "re");
  if (!file) return 0;
  uint64_t kibibytes = 0;
  for (char line[256]; !kibibytes && fgets(line, sizeof line, file);)
    if (strncmp(line, label, strlen(label)) == 0)
      kibibytes = strtoull(line + strlen(label), NULL, 10);
  (void)fclose(file);
  return kibibytes << 10;
}

kerf_status kerf_runner_usage(kerf_runner *runner, const kerf_usage *const **out) {
  KERF_USE_OWN_MODES;
  kerf_usage mine = runner->usage;
  if (runner->engine) {
    kerf_engine_stats stats = kerf_engine_stats_now(runner->engine);
    mine.compute_seconds = stats.compute_seconds;
    mine.wait_seconds = stats.wait_seconds;
    mine.prepared_bytes = stats.prepared_bytes;
    mine.gpu_launches = stats.gpu_launches;
    mine.uploaded_bytes = stats.uploaded_bytes;
    mine.downloaded_bytes = stats.downloaded_bytes;
    mine.weight_bytes = stats.weight_bytes;
    mine.activation_bytes = stats.activation_bytes;
  }
  mine.max_rss_bytes = max_resident_bytes();
  *out = runner->usage_list;
  return kerf_world_all_gather(runner->session->world, &mine, runner->all_usage, sizeof mine);
}

kerf_status kerf_runner_take_trace(kerf_runner *runner,
                                   void (*visit)(void *context, const kerf_event *event),
                                   void *context) {
  KERF_USE_OWN_MODES;
  if (runner->trace.dropped)
    kerf_notify(&runner->session->notifier,
                "rank %d's trace was full, and lacks its last %zu events",
                kerf_session_rank(runner->session), runner->trace.dropped);
  kerf_status status = kerf_trace_gather(&runner->trace, runner->session->world, visit, context);
  kerf_trace_clear(&runner->trace);
  return status;
}

double kerf_session_peak_flops(kerf_session *session) {
  KERF_USE_OWN_MODES;
  const kerf_gpu_list *gpus = session->gpu_lists[kerf_session_rank(session)];
  return gpus->computes ? gpus->at->flops : kerf_measure_peak(&session->cpu);
}

static void sum_floats(const void *isa, void *out, const void *const *inputs, int input_count,
                       size_t count) {
  kerf_sum_f32(isa, out, (const float *const *)inputs, input_count, count);
}

kerf_reducer kerf_float_summer(const kerf_cpu *cpu) { return (kerf_reducer){sum_floats, cpu->isa}; }

kerf_status kerf_session_time_all_reduce(kerf_session *session,
                                         void (*visit)(void *context, const kerf_link_timing *row),
                                         void *context) {
  KERF_USE_OWN_MODES;
  kerf_all_reduce_timing table[KERF_MEASURED_SIZES];
  KERF_TRY(kerf_measure_all_reduce(session->world, kerf_float_summer(&session->cpu), table));
  for (int i = 0; i < KERF_MEASURED_SIZES; i++)
    visit(context, &(kerf_link_timing){table[i].bytes, table[i].seconds, table[i].mpi_seconds});
  return NULL;
}

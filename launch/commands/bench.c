// kerf bench
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "launch/report/expect.h"
#include "launch/report/print.h"
#include "launch/report/profile.h"
#include "launch/report/results.h"

enum { DEFAULT_RUNS = 20, WARM_UP_RUNS = 2 };  // The first run is one of the warm-up.

typedef struct bench_options {
  bool profile;
  kerf_texts fields;
  const char *prompt;
} bench_options;

static const kerf_option own_options[] = {
    {"--profile", NULL, kerf_take_switch, offsetof(bench_options, profile),
     "Also shows each kernel's time, rate and share of the peak, by layer"},
    {"--field", "NAME", kerf_take_texts, offsetof(bench_options, fields),
     "With --precision all, which compares them on the texts of --input: their field"},
    {"--prompt", "\"TEXT\"", kerf_take_text, offsetof(bench_options, prompt),
     "With --precision all: goes before each text"}};

typedef struct timing {
  int runs;
  double first_ms, *ms;
  kerf_usage *before;  // Of each rank, around the timed runs.
  const kerf_usage *const *after;
  kerf_profile *profile;  // NULL without --profile.
} timing;

// One rank's averages for a run.
typedef struct rank_cost {
  double compute_ms, wait_ms;
  uint64_t sent_bytes, gpu_launches, uploaded_bytes, downloaded_bytes;
} rank_cost;

static rank_cost cost_of(const timing *t, int rank) {
  const kerf_usage *before = &t->before[rank], *after = t->after[rank];
  return (rank_cost){1e3 * (after->compute_seconds - before->compute_seconds) / t->runs,
                     1e3 * (after->wait_seconds - before->wait_seconds) / t->runs,
                     (after->sent_bytes - before->sent_bytes) / (uint64_t)t->runs,
                     (after->gpu_launches - before->gpu_launches) / (uint64_t)t->runs,
                     (after->uploaded_bytes - before->uploaded_bytes) / (uint64_t)t->runs,
                     (after->downloaded_bytes - before->downloaded_bytes) / (uint64_t)t->runs};
}

static int compare_times(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double median_ms(const timing *t) {
  return (t->ms[(t->runs - 1) / 2] + t->ms[t->runs / 2]) / 2;
}

static double gflops(const timing *t) {
  return (t->after[0]->flops - t->before[0].flops) / t->runs / median_ms(t) / 1e6;
}

static double compile_ms(const kerf_cli *cli, const timing *t) {
  return 1e3 * (cli->load_seconds + t->after[0]->compile_seconds);
}

static void print_gpu_work(kerf_cli *cli, const timing *t, int rank) {
  rank_cost cost = cost_of(t, rank);
  const kerf_rank_info *info = kerf_session_rank_info(cli->session, rank);
  if (cost.gpu_launches == 0) return;
  printf("rank %d on %s: %" PRIu64 " launches a run, %s up and %s down\n", rank,
         kerf_printable(&cli->arena, info->device_infos[1]->model), cost.gpu_launches,
         kerf_bytes_text(&cli->arena, (double)cost.uploaded_bytes),
         kerf_bytes_text(&cli->arena, (double)cost.downloaded_bytes));
}

static void print_text(kerf_cli *cli, const timing *t) {
  kerf_arena *arena = &cli->arena;
  printf("median %.3f ms, min %.3f, max %.3f, over %d runs\n", median_ms(t), t->ms[0],
         t->ms[t->runs - 1], t->runs);
  printf("first result after %.1f ms, of which %.1f to read and compile the model\n", t->first_ms,
         compile_ms(cli, t));
  printf("%.1f GFLOP/s; isa %s; transport %s\n\n", gflops(t),
         kerf_session_rank_info(cli->session, 0)->isa, kerf_transport_text(arena, cli->session));
  kerf_table table = {.arena = arena, .align = "><>>>>>>"};
  kerf_table_row(&table, "rank\thost\tthreads\tcompute ms\twait ms\tsent\tweights\tmax RSS");
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++) {
    const kerf_rank_info *info = kerf_session_rank_info(cli->session, rank);
    rank_cost cost = cost_of(t, rank);
    kerf_table_row(&table, "%d\t%s\t%d\t%.3f\t%.3f\t%s\t%s\t%s", rank,
                   kerf_printable(arena, info->host), info->threads, cost.compute_ms, cost.wait_ms,
                   kerf_bytes_text(arena, (double)cost.sent_bytes),
                   kerf_bytes_text(arena, (double)t->after[rank]->weight_bytes),
                   kerf_bytes_text(arena, (double)t->after[rank]->max_rss_bytes));
  }
  kerf_table_print(&table, 0);
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++) print_gpu_work(cli, t, rank);
  if (t->profile) kerf_profile_print(t->profile);
}

static json_t *json_rank(const kerf_cli *cli, const timing *t, int rank) {
  const kerf_rank_info *info = kerf_session_rank_info(cli->session, rank);
  rank_cost cost = cost_of(t, rank);
  return json_pack("{si, so, si, sI, sI, sf, sf, sI, sI, sI, sI, ss}", "rank", rank, "host",
                   kerf_json_text(info->host), "threads", info->threads, "max_rss_bytes",
                   (json_int_t)t->after[rank]->max_rss_bytes, "weight_bytes",
                   (json_int_t)t->after[rank]->weight_bytes, "compute_ms", cost.compute_ms,
                   "wait_ms", cost.wait_ms, "sent_bytes", (json_int_t)cost.sent_bytes,
                   "gpu_launches", (json_int_t)cost.gpu_launches, "uploaded_bytes",
                   (json_int_t)cost.uploaded_bytes, "downloaded_bytes",
                   (json_int_t)cost.downloaded_bytes, "device",
                   info->device_infos[!info->device_infos[0]->computes]->backend);
}

static json_t *json_report(const kerf_cli *cli, const timing *t) {
  json_t *ranks = json_array();
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++)
    json_array_append_new(ranks, json_rank(cli, t, rank));
  json_t *report =
      json_pack("{sf, sf, sf, sf, sf, si, so, ss, ss, ss, so}", "median_ms", median_ms(t), "min_ms",
                t->ms[0], "max_ms", t->ms[t->runs - 1], "first_ms", t->first_ms, "compile_ms",
                compile_ms(cli, t), "runs", t->runs, "gflops", kerf_json_number(gflops(t)), "isa",
                kerf_session_rank_info(cli->session, 0)->isa, "transport",
                kerf_session_transport(cli->session), "provider",
                kerf_session_provider(cli->session), "ranks", ranks);
  if (t->profile) json_object_set_new(report, "profile", kerf_profile_json(t->profile));
  return report;
}

static kerf_status report(kerf_cli *cli, void *context) {
  timing *t = context;
  qsort(t->ms, (size_t)t->runs, sizeof *t->ms, compare_times);
  if (cli->options.json)
    KERF_TRY(kerf_json_print(json_report(cli, t), false));
  else
    print_text(cli, t);
  return kerf_compare_outcomes(cli);
}

static kerf_status make_room(kerf_cli *cli, void *context) {
  timing *t = context;
  t->ms = KERF_NEW(&cli->arena, double, t->runs);
  t->before = KERF_NEW(&cli->arena, kerf_usage, kerf_session_size(cli->session));
  return NULL;
}

// Rank 0's clock covers all of a request, since it hands out the inputs and gathers the results.
static kerf_status time_runs(kerf_cli *cli, timing *t) {
  KERF_TRY(kerf_runner_usage(cli->runner, &t->after));
  for (int rank = 0; t->before && rank < kerf_session_size(cli->session); rank++)
    t->before[rank] = *t->after[rank];
  if (t->profile) KERF_TRY(kerf_profile_start(t->profile));
  for (int run = 0; run < t->runs; run++) {
    double start = kerf_now();
    KERF_TRY(kerf_runner_run(cli->runner));
    if (t->ms) t->ms[run] = 1e3 * (kerf_now() - start);
    if (t->profile) KERF_TRY(kerf_profile_add_run(t->profile));
  }
  return kerf_runner_usage(cli->runner, &t->after);
}

static kerf_status bench_main(kerf_cli *cli) {
  const bench_options *own = cli->options.own;
  if (own->profile && (cli->options.trace || cli->options.reference || cli->options.collectives))
    return KERF_ERROR(KERF_INVALID,
                      "--profile cannot go with --trace, --reference or --collectives");
  if (cli->options.collectives) return kerf_cli_bench_collectives(cli);
  if (cli->options.precision && strcmp(cli->options.precision, "all") == 0)
    return kerf_cli_bench_precisions(cli, &own->fields, own->prompt);
  if (own->fields.count || own->prompt)
    return KERF_ERROR(KERF_INVALID, "--field and --prompt are for --precision all");
  timing t = {.runs = cli->options.runs ? cli->options.runs : DEFAULT_RUNS};
  kerf_profile profile = {.cli = cli};
  if (own->profile) t.profile = &profile;
  KERF_TRY(kerf_cli_lead(cli, make_room, &t));
  double start = kerf_now();
  KERF_TRY(kerf_cli_open(cli, KERF_MAKE_UP_VALUES | (own->profile ? KERF_TRACE : 0U)));
  KERF_TRY(kerf_prepare_outputs(cli));
  for (int run = 0; run < WARM_UP_RUNS; run++) {
    KERF_TRY(kerf_runner_run(cli->runner));
    if (run == 0) t.first_ms = 1e3 * (kerf_now() - start);
  }
  KERF_TRY(time_runs(cli, &t));
  KERF_TRY(kerf_write_outputs(cli));
  return kerf_cli_lead(cli, report, &t);
}

const kerf_command kerf_bench_command = {KERF_BENCH,
                                         "bench",
                                         "MODEL",
                                         "Times repeated runs after a warm-up",
                                         bench_main,
                                         own_options,
                                         KERF_COUNT(own_options),
                                         sizeof(bench_options)};

// The summary of a training run.
#include <signal.h>

#include "kerf/shards.h"
#include "launch/report/expect.h"
#include "launch/train/trainer.h"

typedef struct summary {
  const kerf_trainer *t;
  const kerf_usage *const *usage;
  uint64_t whole_bytes, *held_bytes;  // Of the state; the second by rank.
} summary;

static const char *signal_name(int number) { return number == SIGTERM ? "SIGTERM" : "SIGUSR1"; }

static const char *checkpoint_path(const kerf_trainer *t) {
  if (t->checkpoints.last_step < 0) return NULL;
  return kerf_snapshot_path(&t->cli->arena, t->checkpoints.folder, t->checkpoints.last_step, false);
}

static void print_text(kerf_cli *cli, const summary *s) {
  const kerf_trainer *t = s->t;
  kerf_arena *arena = &cli->arena;
  if (t->signal) printf("stopped by %s at ", signal_name(t->signal));
  printf("step %" PRId64 " of %d", t->step, t->options->steps);
  if (t->step > t->first && t->metrics.loss >= 0)
    printf(", loss %.6g", kerf_metrics_loss(&t->metrics));
  if (t->step > t->first)
    printf(", %.3f ms a step", 1e3 * kerf_progress_median_seconds(&t->progress));
  uint64_t most = 0;
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++)
    most = s->held_bytes[rank] > most ? s->held_bytes[rank] : most;
  printf("\nstate: %s", kerf_bytes_text(arena, (double)s->whole_bytes));
  if (most < s->whole_bytes) printf(", at most %s on a rank", kerf_bytes_text(arena, (double)most));
  if (checkpoint_path(t)) printf("\ncheckpoint: %s", kerf_printable(arena, checkpoint_path(t)));
  printf("%s\n", t->signal && checkpoint_path(t) ? "; --resume goes on from it" : "");
}

// Times and traffic are averages for a step.
static json_t *json_rank(const kerf_cli *cli, const summary *s, int rank) {
  const kerf_usage *usage = s->usage[rank];
  int64_t steps = kerf_max(s->t->step - s->t->first, 1);
  return json_pack("{si, so, sI, sI, sI, sf, sf, sI}", "rank", rank, "host",
                   kerf_json_text(kerf_session_rank_info(cli->session, rank)->host), "state_bytes",
                   (json_int_t)s->held_bytes[rank], "activation_bytes",
                   (json_int_t)usage->activation_bytes, "max_rss_bytes",
                   (json_int_t)usage->max_rss_bytes, "compute_ms",
                   1e3 * usage->compute_seconds / (double)steps, "wait_ms",
                   1e3 * usage->wait_seconds / (double)steps, "sent_bytes",
                   (json_int_t)usage->sent_bytes / steps);
}

static json_t *json_report(const kerf_cli *cli, const summary *s) {
  const kerf_trainer *t = s->t;
  json_t *ranks = json_array();
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++)
    json_array_append_new(ranks, json_rank(cli, s, rank));
  json_t *report = json_pack(
      "{sI, sI, ss?, so, sf, sf, sI, ss, so}", "step", (json_int_t)t->step, "first_step",
      (json_int_t)t->first, "stopped_by", t->signal ? signal_name(t->signal) : NULL, "checkpoint",
      kerf_json_text(checkpoint_path(t)), "steps_per_second", kerf_progress_rate(&t->progress),
      "median_ms", 1e3 * kerf_progress_median_seconds(&t->progress), "state_bytes",
      (json_int_t)s->whole_bytes, "transport", kerf_session_transport(cli->session), "ranks",
      ranks);
  kerf_metrics_add_to(&t->metrics, report);
  return report;
}

static kerf_status print(kerf_cli *cli, void *context) {
  const summary *s = context;
  kerf_status difference = s->t->signal ? NULL : kerf_compare_outcomes(cli);
  if (!cli->options.json) {
    print_text(cli, s);
    return difference;
  }
  json_t *report = json_report(cli, s);
  if (cli->options.expect && !s->t->signal)
    json_object_set_new(report, "passed", json_boolean(!difference));
  return kerf_status_first(kerf_json_print(report, false), difference);
}

kerf_status kerf_train_report(kerf_trainer *t) {
  kerf_cli *cli = t->cli;
  summary s = {t, .held_bytes = KERF_NEW(&cli->arena, uint64_t, kerf_session_size(cli->session))};
  uint64_t held = 0;
  for (int i = 0; i < kerf_runner_state_count(cli->runner); i++) {
    const kerf_layout_info *layout = kerf_runner_state_layout(cli->runner, i);
    if (layout->has_value) s.whole_bytes += kerf_type_bytes(&layout->type);
    for (int k = 0; k < layout->shard_count; k++)
      held += kerf_type_bytes(&(kerf_type){layout->type.dtype, layout->shards[k]->box.shape});
  }
  KERF_TRY(kerf_session_all_gather(cli->session, &held, s.held_bytes, sizeof held));
  KERF_TRY(kerf_runner_usage(cli->runner, &s.usage));
  return kerf_cli_lead(cli, print, &s);
}

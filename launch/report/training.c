#include "launch/report/training.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "jobs/train/trainer.h"
#include "kerf/shards.h"
#include "launch/report/expect.h"
#include "launch/report/print.h"

kerf_status kerf_show_step(void *context, const kerf_train_progress *progress) {
  static const double TERMINAL_SECONDS = 0.2, FILE_SECONDS = 5;  // Between two lines.
  kerf_step_line *line = context;
  double now = kerf_now(), rate = progress->steps_per_second;
  if (now - line->printed_at < (line->is_open ? TERMINAL_SECONDS : FILE_SECONDS) &&
      progress->step != progress->first_step + 1 && progress->step != progress->last_step)
    return NULL;
  *line = (kerf_step_line){now, isatty(STDERR_FILENO)};
  char loss[40] = "";
  if (progress->has_loss) snprintf(loss, sizeof loss, "  loss %.6g", progress->loss);
  int64_t left = (int64_t)((double)(progress->last_step - progress->step) / rate + 0.5);
  fprintf(stderr, "%sstep %" PRId64 "/%" PRId64 "%s  %.*f steps/s  %" PRId64 ":%02d:%02d left%s",
          line->is_open ? "\r" : "", progress->step, progress->last_step, loss, rate < 10 ? 3 : 1,
          rate, left / 3600, (int)(left / 60 % 60), (int)(left % 60),
          line->is_open ? "\033[K" : "\n");
  return NULL;
}

void kerf_end_step_line(const kerf_step_line *line) {
  if (line->is_open) fputc('\n', stderr);
}

typedef struct summary {
  const kerf_trainer *t;
  const kerf_usage *const *usage;
  uint64_t whole_bytes, *held_bytes;  // Of the state; the second by rank.
} summary;

static const char *signal_name(int number) { return number == SIGTERM ? "SIGTERM" : "SIGUSR1"; }

static void print_text(kerf_cli *cli, const summary *s) {
  const kerf_trainer *t = s->t;
  kerf_arena *arena = &cli->arena;
  if (t->status.stopped_by) printf("stopped by %s at ", signal_name(t->status.stopped_by));
  printf("step %" PRId64 " of %" PRId64, t->status.step, t->status.last_step);
  if (t->status.step > t->status.first_step && t->metrics.loss >= 0)
    printf(", loss %.6g", kerf_metrics_loss(&t->metrics));
  if (t->status.step > t->status.first_step)
    printf(", %.3f ms a step", 1e3 * kerf_progress_median_seconds(&t->progress));
  uint64_t most = 0;
  for (int rank = 0; rank < kerf_session_size(cli->session); rank++)
    most = s->held_bytes[rank] > most ? s->held_bytes[rank] : most;
  printf("\nstate: %s", kerf_bytes_text(arena, (double)s->whole_bytes));
  if (most < s->whole_bytes) printf(", at most %s on a rank", kerf_bytes_text(arena, (double)most));
  if (t->status.checkpoint) printf("\ncheckpoint: %s", kerf_printable(arena, t->status.checkpoint));
  printf("%s\n", t->status.stopped_by && t->status.checkpoint ? "; --resume goes on from it" : "");
}

// Times and traffic are averages for a step.
static json_t *json_rank(const kerf_cli *cli, const summary *s, int rank) {
  const kerf_usage *usage = s->usage[rank];
  int64_t steps = kerf_max(s->t->status.step - s->t->status.first_step, 1);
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
      "{sI, sI, ss?, so, sf, sf, sI, ss, so}", "step", (json_int_t)t->status.step, "first_step",
      (json_int_t)t->status.first_step, "stopped_by",
      t->status.stopped_by ? signal_name(t->status.stopped_by) : NULL, "checkpoint",
      kerf_json_text(t->status.checkpoint), "steps_per_second", kerf_progress_rate(&t->progress),
      "median_ms", 1e3 * kerf_progress_median_seconds(&t->progress), "state_bytes",
      (json_int_t)s->whole_bytes, "transport", kerf_session_transport(cli->session), "ranks",
      ranks);
  kerf_metrics_add_to(&t->metrics, report);
  return report;
}

static kerf_status print(kerf_cli *cli, void *context) {
  const summary *s = context;
  kerf_status difference = s->t->status.stopped_by ? NULL : kerf_compare_outcomes(cli);
  if (!cli->options.json) {
    print_text(cli, s);
    return difference;
  }
  json_t *report = json_report(cli, s);
  if (cli->options.expect && !s->t->status.stopped_by)
    json_object_set_new(report, "passed", json_boolean(!difference));
  return kerf_status_first(kerf_json_print(report, false), difference);
}

kerf_status kerf_report_training(kerf_cli *cli) {
  summary s = {cli->trainer,
               .held_bytes = KERF_NEW(&cli->arena, uint64_t, kerf_session_size(cli->session))};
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

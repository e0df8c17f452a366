#include "launch/download.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shape.h"
#include "jobs/download.h"

enum { BAR_WIDTH = 30, SMALLEST_SHOWN = 1 << 20 };
static const double TERMINAL_SECONDS = 0.1, LOG_SECONDS = 5;  // Between two reports.

typedef struct progress_bar {
  bool is_terminal, is_in_line;
  double shown_at;
} progress_bar;

static void end_line(progress_bar *self) {
  if (self->is_in_line) (void)fputc('\n', stderr);
  self->is_in_line = false;
}

static void show_progress(void *context, const char *file, int64_t done, int64_t total) {
  progress_bar *self = context;
  if (kerf_max(done, total) < SMALLEST_SHOWN) return;
  double now = kerf_now();
  if (done != total && now - self->shown_at < (self->is_terminal ? TERMINAL_SECONDS : LOG_SECONDS))
    return;
  self->shown_at = now;
  char bar[BAR_WIDTH + 1] = {0}, name[64];
  int64_t filled = total > 0 ? kerf_min(done, total) * BAR_WIDTH / total : 0;
  for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < filled ? '#' : '.';
  (void)snprintf(name, sizeof name, "%s", file);
  for (char *at = name; *at; at++)
    if (*at < ' ' || *at > '~') *at = '?';
  (void)fprintf(stderr, "%sdownloading %s [%s] %.1f of %.1f MB", self->is_terminal ? "\r" : "",
                name, bar, 1e-6 * (double)done, 1e-6 * (double)kerf_max(done, total));
  self->is_in_line = true;
  if (!self->is_terminal || done == total) end_line(self);
}

kerf_status kerf_cli_download_model(kerf_cli *cli) {
  const kerf_options *o = &cli->options;
  if (!o->files.count) return NULL;
  cli->model_name = o->files.at[0];
  if (o->command->id == KERF_CHECK) return NULL;
  progress_bar bar = {isatty(STDERR_FILENO)};
  kerf_hub_options options = {
      .timeout = o->timeout, .notifier = cli->notifier, .progress = show_progress, .context = &bar};
  kerf_status status = kerf_download_model(cli->session, &cli->arena, options, &o->files.at[0]);
  end_line(&bar);
  return status;
}

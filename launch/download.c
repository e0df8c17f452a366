// Rank 0 goes first, and settles the commit. Ranks that share its cache then find all of it there,
// and on any other host the cache's locks leave the download to one rank.
#include "launch/download.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/shape.h"
#include "formats/hub/hub.h"

enum { BAR_WIDTH = 30, SMALLEST_SHOWN = 1 << 20 };
static const double TERMINAL_SECONDS = 0.1, LOG_SECONDS = 5;  // Between two reports.

typedef struct fetch {
  kerf_hub_options options;
  kerf_snapshot snapshot;
  bool is_terminal, is_in_line;
  double shown_at;
} fetch;

typedef struct finding {
  char commit[KERF_COMMIT_DIGITS + 1];
  bool is_offline;
} finding;

static void end_line(fetch *f) {
  if (f->is_in_line) (void)fputc('\n', stderr);
  f->is_in_line = false;
}

static void show_progress(void *context, const char *file, int64_t done, int64_t total) {
  fetch *f = context;
  if (kerf_max(done, total) < SMALLEST_SHOWN) return;
  double now = kerf_now();
  if (done != total && now - f->shown_at < (f->is_terminal ? TERMINAL_SECONDS : LOG_SECONDS))
    return;
  f->shown_at = now;
  char bar[BAR_WIDTH + 1] = {0}, name[64];
  int64_t filled = total > 0 ? kerf_min(done, total) * BAR_WIDTH / total : 0;
  for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < filled ? '#' : '.';
  (void)snprintf(name, sizeof name, "%s", file);
  for (char *at = name; *at; at++)
    if (*at < ' ' || *at > '~') *at = '?';
  (void)fprintf(stderr, "%sdownloading %s [%s] %.1f of %.1f MB", f->is_terminal ? "\r" : "", name,
                bar, 1e-6 * (double)done, 1e-6 * (double)kerf_max(done, total));
  f->is_in_line = true;
  if (!f->is_terminal || done == total) end_line(f);
}

static kerf_status fetch_here(kerf_cli *cli, void *context) {
  fetch *f = context;
  kerf_status status =
      kerf_hub_download(&cli->arena, cli->options.files.at[0], &f->options, &f->snapshot);
  end_line(f);
  return status;
}

kerf_status kerf_cli_download_model(kerf_cli *cli) {
  const kerf_options *o = &cli->options;
  if (!o->files.count) return NULL;
  cli->model_name = o->files.at[0];
  if (o->command->id == KERF_CHECK || !kerf_is_hub_name(cli->model_name)) return NULL;
  fetch f = {{.timeout = o->timeout, .context = &f}, .is_terminal = isatty(STDERR_FILENO)};
  if (cli->leads) {
    f.options.notifier = cli->notifier;
    f.options.progress = show_progress;
  }
  KERF_TRY(kerf_cli_lead(cli, fetch_here, &f));
  finding mine = {.is_offline = f.snapshot.is_offline};
  if (f.snapshot.commit) memcpy(mine.commit, f.snapshot.commit, KERF_COMMIT_DIGITS);
  finding *all = KERF_NEW(&cli->arena, finding, kerf_session_size(cli->session));
  KERF_TRY(kerf_session_all_gather(cli->session, &mine, all, sizeof mine));
  f.options.commit = all[0].commit;
  f.options.is_offline = all[0].is_offline;
  KERF_TRY(kerf_session_agree(cli->session, cli->leads ? NULL : fetch_here(cli, &f)));
  cli->options.files.at[0] = f.snapshot.folder;
  return NULL;
}

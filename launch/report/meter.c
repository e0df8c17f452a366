#include "launch/report/meter.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/shape.h"
#include "launch/mpi_job.h"

static const double REDRAW_EVERY = 0.25, FIRST_LINE_AFTER = 2, LONGEST_SILENCE = 30;

kerf_meter kerf_meter_new(bool prints_rows) {
  return (kerf_meter){isatty(STDERR_FILENO) && !(prints_rows && isatty(STDOUT_FILENO)),
                      .is_silent = prints_rows && kerf_launcher_mixes_output()};
}

static const char *duration_text(double seconds, char *buffer, size_t size) {
  if (seconds < 100)
    (void)snprintf(buffer, size, "%.1f s", seconds);
  else if (seconds < 6000)
    (void)snprintf(buffer, size, "%.0f min", seconds / 60);
  else
    (void)snprintf(buffer, size, "%.1f h", seconds / 3600);
  return buffer;
}
#define DURATION_TEXT(seconds) duration_text(seconds, (char[32]){0}, 32)

void kerf_meter_show(kerf_meter *m, const kerf_corpus_progress *progress) {
  if (m->is_silent) return;
  int64_t rows = progress->computed, total = progress->total;
  double gap = fmin(fmax(progress->seconds / 4, FIRST_LINE_AFTER), LONGEST_SILENCE);
  if (progress->has_ended && m->is_on_screen) (void)fputs("\r\033[K", stderr);
  if (progress->has_ended || progress->seconds - m->shown_at < (m->redraws ? REDRAW_EVERY : gap) ||
      rows == kerf_max(m->shown_rows, progress->resumed))
    return;
  *m = (kerf_meter){m->redraws, m->redraws, rows, progress->seconds};
  double rate = (double)(rows - progress->resumed) / progress->seconds;
  const char *before = m->redraws ? "\r\033[K" : "", *after = m->redraws ? "" : "\n";
  if (total < rows)
    (void)fprintf(stderr, "%s%" PRId64 " texts, %.0f texts/s%s", before, rows, rate, after);
  else
    (void)fprintf(stderr, "%s%" PRId64 " of %" PRId64 " texts (%.0f%%), %.0f texts/s, %s left%s",
                  before, rows, total, floor(100.0 * (double)rows / (double)total), rate,
                  DURATION_TEXT((double)(total - rows) / rate), after);
}

void kerf_print_corpus_summary(const char *verb, const kerf_corpus_progress *progress) {
  int64_t count = progress->written - progress->resumed;
  char resumed[64] = "";
  if (progress->resumed)
    (void)snprintf(resumed, sizeof resumed, " more, %" PRId64 " in all,", progress->written);
  (void)fprintf(
      stderr, "%s %" PRId64 " text%s%s in %s (%.0f texts/s); %" PRId64 " truncated to %d tokens\n",
      verb, count, count == 1 ? "" : "s", resumed, DURATION_TEXT(progress->seconds),
      (double)count / progress->seconds, progress->truncated, progress->max_tokens);
}

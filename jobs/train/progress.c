#include "jobs/train/progress.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

static kerf_status cannot_write(const kerf_progress *self, kerf_code code) {
  return KERF_ERROR_IN(self->log_path, code, "cannot write: %s", strerror(errno));
}

// The bytes of the log's leading lines that are whole, and not of a later step than `last`.
static off_t bytes_up_to(const char *path, int64_t last) {
  static const char head[] = "{\"step\": ";
  FILE *file = fopen(path, "re");
  char *line = NULL;
  size_t capacity = 0;
  off_t kept = 0;
  for (ssize_t length; file && (length = getline(&line, &capacity, file)) > 0; kept += length) {
    bool is_step = strncmp(line, head, strlen(head)) == 0;
    if (line[length - 1] != '\n' || (is_step && strtoll(line + strlen(head), NULL, 10) > last))
      break;
  }
  free(line);
  if (file) fclose(file);
  return kept;
}

kerf_status kerf_progress_start(kerf_progress *self) {
  self->step = self->first;
  self->started_at = self->stepped_at = kerf_now();
  if (!self->log_path) return NULL;
  self->log = fopen(self->log_path, self->first > 0 ? "ae" : "we");
  if (!self->log) return cannot_write(self, KERF_INVALID);
  struct stat info;
  if (self->first == 0 || fstat(fileno(self->log), &info) != 0 || !S_ISREG(info.st_mode))
    return NULL;
  if (ftruncate(fileno(self->log), bytes_up_to(self->log_path, self->first)) == 0) return NULL;
  return cannot_write(self, KERF_SYSTEM);
}

static kerf_status write_log(const kerf_progress *self, double seconds) {
  json_t *row = json_pack("{sI}", "step", (json_int_t)self->step);
  if (!row) return kerf_out_of_memory();
  kerf_metrics_add_to(self->metrics, row);
  json_object_set_new(row, "ms", json_real(1e3 * seconds));
  int failed = json_dumpf(row, self->log, JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
  json_decref(row);
  if (failed || fputc('\n', self->log) == EOF || fflush(self->log) != 0)
    return cannot_write(self, KERF_SYSTEM);
  return NULL;
}

double kerf_progress_rate(const kerf_progress *self) {
  int64_t taken = self->step - self->first;
  return taken > 0 ? (double)taken / (self->stepped_at - self->started_at) : 0;
}

kerf_status kerf_progress_note(kerf_progress *self) {
  double now = kerf_now(), seconds = now - self->stepped_at;
  self->stepped_at = now;
  self->seconds[(self->step++ - self->first) % KERF_TIMED_STEPS] = seconds;
  return self->log ? write_log(self, seconds) : NULL;
}

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double kerf_progress_median_seconds(const kerf_progress *self) {
  double sorted[KERF_TIMED_STEPS];
  int64_t count = kerf_min(self->step - self->first, KERF_TIMED_STEPS);
  if (count <= 0) return 0;
  qsort(memcpy(sorted, self->seconds, sizeof sorted), count, sizeof *sorted, ascending);
  return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

void kerf_progress_close(kerf_progress *self) {
  if (self->log) fclose(self->log);
  self->log = NULL;
}

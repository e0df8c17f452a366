#include "runtime/topology/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The number at `position` of the file's first line. 0 if there is none, as for "max".
static double read_number(const char *folder, const char *name, int position) {
  char path[PATH_MAX], line[64];
  if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
  FILE *file = fopen(path, "re");
  if (!file) return 0;
  char *rest = fgets(line, sizeof line, file);
  (void)fclose(file);
  long long number = 0;
  for (int i = 0; rest && i <= position; i++) number = strtoll(rest, &rest, 10);
  return (double)number;
}

static double cpus_of(const char *folder, bool unified) {
  double time = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (time <= 0) return 0;
  double period =
      unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
  return period > 0 ? time / period : 0;
}

// A container often sees its own cgroup at the root, under a path that names the host's. The
// folders on the way up are then missing, and the root has the answer.
static void tighten(kerf_quota *quota, const char *root, char *group, const char *controller) {
  bool unified = !*controller;
  for (;;) {
    char folder[PATH_MAX];
    struct stat facts;
    if (snprintf(folder, sizeof folder, "%s/%s%s", root, controller, group) < (int)sizeof folder &&
        stat(folder, &facts) == 0) {
      double cpus = cpus_of(folder, unified);
      double memory = read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", 0);
      if (cpus > 0 && (quota->cpus == 0 || cpus <= quota->cpus))
        quota->cpus = cpus, quota->group = facts.st_ino;
      // Version 1 writes no limit as a huge one.
      if (memory > 0 && memory < 0x1p60 && (quota->memory == 0 || memory <= quota->memory))
        quota->memory = memory, quota->memory_group = facts.st_ino;
    }
    char *slash = strrchr(group, '/');
    if (!slash) return;
    *slash = '\0';
  }
}

kerf_quota kerf_read_quota(const char *membership, const char *root) {
  kerf_quota quota = {0};
  FILE *file = fopen(membership, "re");
  if (!file) return quota;
  // Each line is ID:CONTROLLERS:PATH, and version 2 has no controllers.
  for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = '\0';
    char *group = line;
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (!group) continue;
    for (const char *name; (name = strsep(&controllers, ","));) {
      char path[PATH_MAX];
      (void)snprintf(path, sizeof path, "%s", group);
      if (!*name || !strcmp(name, "cpu") || !strcmp(name, "memory"))
        tighten(&quota, root, path, name);
    }
  }
  (void)fclose(file);
  return quota;
}

// A plan, retold for people. The text and the web page show the same tables.
#ifndef KERF_LAUNCH_REPORT_PLAN_VIEW_H
#define KERF_LAUNCH_REPORT_PLAN_VIEW_H

#include "launch/report/print.h"

// Like rows are merged into one. Each table starts with its heading, and may have no other row.
typedef struct kerf_plan_view {
  const char *headline, *basis;
  kerf_table ranks, layers, variables, collectives, fallbacks;
} kerf_plan_view;

kerf_plan_view kerf_view_plan(kerf_arena *arena, const kerf_plan_info *plan);
// Whether the two have the same figures, so that one row or bar can stand for both.
bool kerf_devices_are_alike(const kerf_device_plan *a, const kerf_device_plan *b);
const char *kerf_time_text(kerf_arena *arena, double seconds);    // "1.25 ms"
const char *kerf_as_markup(kerf_arena *arena, const char *text);  // Safe in a quoted attribute too.

void kerf_print_plan(kerf_arena *arena, const kerf_plan_info *plan);
// One HTML page that loads nothing and runs no script.
const char *kerf_plan_page(kerf_arena *arena, const kerf_plan_info *plan, const char *model);
// The layers on their hosts and devices, as SVG: a file of its own, or a part of a page.
const char *kerf_plan_picture(kerf_arena *arena, const kerf_plan_info *plan, bool is_file);

#endif

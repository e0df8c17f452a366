// The parts of a plan's report that are for people: layers, reasons, and the timeline.
#ifndef KERF_RUNTIME_PLANNING_PLAN_REPORT_H
#define KERF_RUNTIME_PLANNING_PLAN_REPORT_H

#include "kerf/inspect.h"
#include "partitioner/planner/forecast.h"

// Fills in the layers, causes and spans of `info`, which has its `rank_count`, from `arena`.
void kerf_report_plan(kerf_arena *arena, kerf_arena *scratch, const kerf_plan *plan,
                      const kerf_forecast *forecast, kerf_plan_info *info);

#endif

#include "launch/options/training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

kerf_status kerf_take_interval(const kerf_option_parser *p, void *field) {
  static const char units[] = "smh";
  char *unit;
  double number = strtod(p->value, &unit);
  bool is_time = *unit && !unit[1] && strchr(units, *unit);
  if (!(number > 0 && number <= 1e15) || (!is_time && (*unit || number != floor(number))))
    return kerf_refuse_value(p, "a number of steps, or a time such as 30s, 10m or 2h");
  kerf_train_options *job = field;
  job->checkpoint_steps = is_time ? 0 : (int64_t)number;
  job->checkpoint_seconds = is_time ? number * pow(60, (double)(strchr(units, *unit) - units)) : 0;
  return NULL;
}

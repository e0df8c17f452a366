#include "launch/options/option.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

kerf_status kerf_refuse_value(const kerf_option_parser *p, const char *wanted) {
  return KERF_ERROR(KERF_INVALID, "%s takes %s, not '%s'", p->option->name, wanted, p->value);
}

kerf_status kerf_take_switch(const kerf_option_parser *p, void *field) {
  (void)p;
  *(bool *)field = true;
  return NULL;
}

kerf_status kerf_take_text(const kerf_option_parser *p, void *field) {
  const char **text = field;
  if (*text && strcmp(*text, p->value) != 0)
    return KERF_ERROR(KERF_INVALID, "%s is given twice", p->option->name);
  *text = p->value;
  return NULL;
}

kerf_status kerf_take_texts(const kerf_option_parser *p, void *field) {
  kerf_texts *texts = field;
  KERF_PUSH(p->arena, *texts, p->value);
  return NULL;
}

kerf_status kerf_take_count(const kerf_option_parser *p, void *field) {
  enum { MOST = 100000000 };
  char *end;
  long count = strtol(p->value, &end, 10);
  if (*end || count < 1 || count > MOST)
    return kerf_refuse_value(p, "a number from 1 to 100000000");
  *(int *)field = (int)count;
  return NULL;
}

static bool read_number(const char *text, double *number, char **end) {
  *number = strtod(text, end);
  return *end != text && isfinite(*number) && *number >= 0;
}

kerf_status kerf_take_tolerance(const kerf_option_parser *p, void *field) {
  char *end;
  if (read_number(p->value, field, &end) && !*end) return NULL;
  return kerf_refuse_value(p, "a number that is not negative");
}

kerf_status kerf_take_seconds(const kerf_option_parser *p, void *field) {
  char *end;
  if (read_number(p->value, field, &end) && !*end && *(double *)field > 0) return NULL;
  return kerf_refuse_value(p, "a positive number of seconds");
}

kerf_status kerf_take_size(const kerf_option_parser *p, void *field) {
  static const char prefixes[] = "KMGT";
  double bytes;
  char *unit;
  bool valid = read_number(p->value, &bytes, &unit);
  const char *prefix = *unit ? strchr(prefixes, *unit & ~0x20) : NULL;
  if (prefix && *prefix) {
    bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
    unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
  }
  if (!valid || (*unit && strcasecmp(unit, "B") != 0) || bytes < 1 || bytes > 0x1p62)
    return kerf_refuse_value(p, "a size such as 512M or 1.5G");
  *(size_t *)field = (size_t)bytes;
  return NULL;
}

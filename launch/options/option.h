// One option of the command line, and the readers of the usual kinds of value.
#ifndef KERF_LAUNCH_OPTIONS_OPTION_H
#define KERF_LAUNCH_OPTIONS_OPTION_H

#include "base/text.h"

typedef struct kerf_option kerf_option;

typedef struct kerf_option_parser {
  kerf_arena *arena;
  struct kerf_options *out;
  const kerf_option *option;
  const char *value;
} kerf_option_parser;

struct kerf_option {
  const char *name;
  // NULL for a switch. In [brackets] the value may be left out, and in "quotes" it may be empty.
  const char *value_name;
  kerf_status (*take)(const kerf_option_parser *p, void *field);
  size_t field;  // Its offset in the struct that the option's table fills.
  const char *help;
};

// Each is named with the type of its field.
kerf_status kerf_take_switch(const kerf_option_parser *p, void *field);     // bool
kerf_status kerf_take_text(const kerf_option_parser *p, void *field);       // const char *
kerf_status kerf_take_texts(const kerf_option_parser *p, void *field);      // kerf_texts
kerf_status kerf_take_count(const kerf_option_parser *p, void *field);      // int, from 1
kerf_status kerf_take_tolerance(const kerf_option_parser *p, void *field);  // double, from 0
kerf_status kerf_take_seconds(const kerf_option_parser *p, void *field);    // double, above 0
kerf_status kerf_take_size(const kerf_option_parser *p, void *field);       // size_t, as "1.5G"

// The error for a value that is not `wanted`: "a number from 1 to 10".
kerf_status kerf_refuse_value(const kerf_option_parser *p, const char *wanted);

#endif

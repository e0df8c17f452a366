// kerf --help
#include <stdio.h>

#include "launch/options/options.h"

static void print_commands(void) {
  puts(
      "kerf runs one model across many processes and hosts.\n\n"
      "Usage: [mpirun -n N] kerf COMMAND [OPTIONS]\n");
  const kerf_command *c;
  for (int i = 0; (c = kerf_command_at(i)); i++)
    printf("  %-7s %-8s %s\n", c->name, c->operands, c->summary);
  puts(
      "\nMODEL is an ONNX file, an MLIR text file or a checkpoint folder.\n"
      "'kerf COMMAND --help' lists a command's options, and 'kerf --version' gives the version.\n"
      "Exit status: 0 success, 1 a check did not hold, 2 bad usage or input, 3 failure in a run.");
}

void kerf_print_help(const kerf_command *command) {
  enum { HELP_COLUMN = 24 };
  if (!command) {
    print_commands();
    return;
  }
  printf("Usage: [mpirun -n N] kerf %s [OPTIONS] %s\n\n%s.\n\n", command->name, command->operands,
         command->summary);
  const kerf_option *o;
  for (int i = 0; (o = kerf_option_at(command, i)); i++) {
    int width = printf("  %s %s", o->name, o->value_name ? o->value_name : "");
    printf("%*s%s\n", HELP_COLUMN - width, "", o->help);
  }
}

// Writes the man page from the tables behind `kerf --help`: man_page TEMPLATE OUTPUT
#include <stdio.h>
#include <string.h>

#include "launch/options/options.h"

static void put_line(FILE *out, const char *before, const char *text, const char *after) {
  fprintf(out, "%s\\&", before);
  for (; *text; text++) {
    const char *escape = *text == '-'    ? "\\-"
                         : *text == '\\' ? "\\e"
                         : *text == '\'' ? "\\(aq"
                         : *text == '"'  ? "\\(dq"
                                         : NULL;
    if (escape)
      fputs(escape, out);
    else
      fputc(*text, out);
  }
  fputs(after, out);
}

static void put_command(FILE *out, const kerf_command *command) {
  put_line(out, ".SS kerf ", command->name, " [OPTIONS] ");
  put_line(out, "", command->operands, "\n");
  put_line(out, "", command->summary, ".\n");
  const kerf_option *option;
  for (int i = 0; (option = kerf_option_at(command, i)); i++) {
    put_line(out, ".TP\n\\fB", option->name, "\\fR");
    if (option->value_name) put_line(out, " \\fI", option->value_name, "\\fR");
    put_line(out, "\n", option->help, ".\n");
  }
}

int main(int argc, char **argv) {
  FILE *in = argc == 3 ? fopen(argv[1], "r") : NULL, *out = in ? fopen(argv[2], "w") : NULL;
  if (!out) {
    perror("man_page TEMPLATE OUTPUT");
    if (in) fclose(in);
    return 1;
  }
  fputs(".TH KERF 1 \"\" \"kerf " KERF_VERSION "\" \"User Commands\"\n", out);
  for (char line[256]; fgets(line, sizeof line, in);) {
    if (strcmp(line, "@COMMANDS@\n") != 0)
      fputs(line, out);
    else
      for (int i = 0; kerf_command_at(i); i++) put_command(out, kerf_command_at(i));
  }
  fclose(in);
  return fclose(out) != 0;
}

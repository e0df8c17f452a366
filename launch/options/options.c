#include "launch/options/options.h"

#include <string.h>

#include "base/text.h"
#include "launch/cli.h"

static const kerf_command *const commands[] = {
    &kerf_run_command,       //
    &kerf_check_command,     //
    &kerf_inspect_command,   //
    &kerf_plan_command,      //
    &kerf_bench_command,     //
    &kerf_embed_command,     //
    &kerf_predict_command,   //
    &kerf_serve_command,     //
    &kerf_finetune_command,  //
    &kerf_train_command,     //
    &kerf_devices_command,
};

typedef kerf_option_parser parser;

static kerf_status take_value(const parser *p, void *field) {
  (void)field;
  bool is_weight = strcmp(p->option->name, "--input") != 0;
  bool is_state = strcmp(p->option->name, "--state") == 0;
  KERF_PUSH(p->arena, p->out->values, (kerf_value_option){is_weight, p->value, is_state});
  return NULL;
}

static kerf_status take_cotangent(const parser *p, KERF_UNUSED void *field) {
  KERF_PUSH(p->arena, p->out->values,
            (kerf_value_option){.text = kerf_arena_printf(p->arena, "cotangent=%s", p->value)});
  return NULL;
}

static kerf_status take_patience(const parser *p, void *field) {
  *(double *)field = -1;
  return strcmp(p->value, "0") == 0 ? NULL : kerf_take_seconds(p, field);
}

static kerf_status take_device(const parser *p, void *field) {
  if (strcmp(p->value, "cpu") != 0 && strcmp(p->value, "opencl") != 0 &&
      strcmp(p->value, "cuda") != 0)
    return kerf_refuse_value(p, "cpu, opencl or cuda");
  return kerf_take_text(p, field);
}

enum {
  WITH_RESULTS = KERF_RUN | KERF_BENCH | KERF_TRAIN,
  WITH_TEXT = KERF_EMBED | KERF_PREDICT | KERF_SERVE | KERF_FINETUNE,
  RUNNING = WITH_RESULTS | KERF_CHECK,
  WITH_VALUES = WITH_RESULTS | KERF_PLAN,
  COMPILING = RUNNING | KERF_PLAN | WITH_TEXT,
  LOADING = COMPILING | KERF_INSPECT,
  ALL = LOADING | KERF_DEVICES
};
#define FIELD(name) offsetof(kerf_options, name)

static const struct {
  unsigned commands;
  kerf_option option;
} shared_options[] = {
    {LOADING & ~WITH_TEXT,
     {"--function", "NAME", kerf_take_text, FIELD(function), "The function to use"}},
    {WITH_VALUES,
     {"--input", "SPEC", take_value, 0,
      "A tensor file, [NAME=]FILE.npy or [NAME=]2x2xf32=1,2,3,4; repeatable"}},
    {WITH_VALUES,
     {"--weights", "SPEC", take_value, 0,
      "As --input, or a folder; constant, split and packed once"}},
    {WITH_VALUES & ~KERF_RUN,
     {"--state", "SPEC", take_value, 0,
      "As --weights, but each run of a training step updates it"}},
    {(WITH_VALUES & ~KERF_RUN) | KERF_FINETUNE,
     {"--shard-state", NULL, kerf_take_switch, FIELD(shard_state),
      "Splits the state over the axis data, as ZeRO does"}},
    {WITH_VALUES & ~KERF_TRAIN,
     {"--gradient", "PATTERN", kerf_take_text, FIELD(gradient),
      "Adds the gradient of the first result's sum, for these arguments and variables"}},
    {WITH_VALUES & ~KERF_TRAIN,
     {"--cotangent", "SPEC", take_cotangent, 0,
      "Weighs that sum: FILE.npy or 2xf32=1,2; the default is ones"}},
    {WITH_RESULTS,
     {"--output", "FILE", kerf_take_text, FIELD(output),
      "Writes the results: .safetensors, .npz or .npy"}},
    {WITH_RESULTS,
     {"--expect", "FILE", kerf_take_text, FIELD(expect),
      "Compares the results; status 1 if they differ"}},
    {RUNNING,
     {"--tolerance", "T", kerf_take_tolerance, FIELD(tolerance),
      "The error allowed, as a part of the largest expected value"}},
    {KERF_PLAN,
     {"--devices", "N", kerf_take_count, FIELD(devices), "The number of ranks to plan for"}},
    {KERF_BENCH,
     {"--runs", "N", kerf_take_count, FIELD(runs), "The number of timed runs; default 20"}},
    {KERF_BENCH,
     {"--collectives", NULL, kerf_take_switch, FIELD(collectives),
      "Times all-reduce by size, in place of a model"}},
    {COMPILING, {"--mesh", "AXES", kerf_take_text, FIELD(mesh), "The mesh, as in data=2,model=2"}},
    {COMPILING, {"--config", "FILE", kerf_take_text, FIELD(config), "A placement file"}},
    {COMPILING & ~WITH_TEXT,
     {"--goal", "GOAL", kerf_take_text, FIELD(goal),
      "What the planner aims at: latency (the default) or throughput"}},
    {COMPILING & ~WITH_TEXT,
     {"--cluster", "FILE", kerf_take_text, FIELD(cluster),
      "The rates of the ranks and links to plan with"}},
    {KERF_PLAN,
     {"--emit-config", "[FILE]", kerf_take_text, FIELD(emit_config),
      "Writes the plan as a placement file, or prints it"}},
    {KERF_PLAN,
     {"--html", "FILE", kerf_take_text, FIELD(html),
      "Writes the plan as one web page, or its picture as .svg"}},
    {KERF_DEVICES,
     {"--measure", "[FILE]", kerf_take_text, FIELD(measure),
      "Measures kernels and links; saves them for the planner, or in FILE"}},
    {RUNNING,
     {"--reference", NULL, kerf_take_switch, FIELD(reference),
      "Runs the plain reference evaluator, on rank 0"}},
    {COMPILING,
     {"--dump-ir", "DIR", kerf_take_text, FIELD(dump_ir), "Writes the IR after each pass"}},
    {WITH_RESULTS,
     {"--trace", "FILE", kerf_take_text, FIELD(trace), "Writes a Perfetto timeline of all ranks"}},
    {COMPILING,
     {"--memory-limit", "SIZE", kerf_take_size, FIELD(memory_limit),
      "Per rank, on weights, activations and buffers: 512M, 2G"}},
    {ALL,
     {"--threads", "N", kerf_take_count, FIELD(threads),
      "Per rank; default one for each core of its share"}},
    {ALL,
     {"--transport", "NAME", kerf_take_text, FIELD(transport),
      "auto (the default), mpi, ofi or shm"}},
    {ALL,
     {"--timeout", "SECONDS", kerf_take_seconds, FIELD(timeout),
      "How long a rank may be silent before it counts as lost"}},
    {COMPILING & ~KERF_PLAN,
     {"--stall-timeout", "SECONDS", take_patience, FIELD(stall_timeout),
      "How long a step may wait for a rank that is alive; 0 is for ever"}},
    {ALL,
     {"--device", "KIND", take_device, FIELD(device),
      "What each rank computes on: cpu (the default), opencl or cuda"}},
    {COMPILING,
     {"--precision", "TYPE", kerf_take_text, FIELD(precision),
      "The arithmetic of f32 matmuls and convolutions: f32 (the default), bf16, f16, int16 or "
      "int8"}},
    {ALL,
     {"--json", NULL, kerf_take_switch, FIELD(json), "Prints one JSON object, and nothing else"}},
    {ALL, {"--help", NULL, kerf_take_switch, FIELD(help), "Prints this"}}};

static const kerf_option *own_option(const kerf_command *command, const char *name) {
  for (int i = 0; i < command->own_count; i++)
    if (strcmp(command->own_options[i].name, name) == 0) return &command->own_options[i];
  return NULL;
}

const kerf_command *kerf_command_at(int index) {
  return index < (int)KERF_COUNT(commands) ? commands[index] : NULL;
}

const kerf_option *kerf_option_at(const kerf_command *command, int index) {
  if (index < command->own_count) return &command->own_options[index];
  index -= command->own_count;
  for (size_t i = 0; i < KERF_COUNT(shared_options); i++) {
    const kerf_option *option = &shared_options[i].option;
    if ((shared_options[i].commands & command->id) && !own_option(command, option->name) &&
        index-- == 0)
      return option;
  }
  return NULL;
}

static const kerf_option *option_named(const kerf_command *command, const char *name) {
  const kerf_option *option;
  for (int i = 0; (option = kerf_option_at(command, i)) && strcmp(option->name, name) != 0;) i++;
  return option;
}

static kerf_status find_command(const parser *p, const char *name) {
  const char *names[KERF_COUNT(commands)];
  for (size_t i = 0; i < KERF_COUNT(commands); i++) {
    names[i] = commands[i]->name;
    if (strcmp(name, names[i]) == 0) p->out->command = commands[i];
  }
  if (p->out->command) return NULL;
  return KERF_ERROR(KERF_INVALID, "unknown command '%s'; the nearest: %s", name,
                    kerf_nearest_names(p->arena, name, names, KERF_COUNT(names)));
}

static kerf_status find_option(parser *p, const char *name) {
  const kerf_command *command = p->out->command;
  p->option = option_named(command, name);
  if (p->option) return NULL;
  for (size_t i = 0; i < KERF_COUNT(commands); i++)
    if (option_named(commands[i], name))
      return KERF_ERROR(KERF_INVALID, "'kerf %s' takes no %s", command->name, name);
  kerf_texts names = {0};
  for (int i = 0; kerf_option_at(command, i); i++)
    KERF_PUSH(p->arena, names, kerf_option_at(command, i)->name);
  return KERF_ERROR(KERF_INVALID, "unknown option '%s'; the nearest: %s", name,
                    kerf_nearest_names(p->arena, name, names.at, names.count));
}

// Takes `--name`, `--name=value` or `--name value`, and leaves `*words` at the last word taken.
static kerf_status parse_option(parser *p, char ***words) {
  const char *word = strcmp(**words, "-h") == 0 ? "--help" : **words;
  size_t length = strcspn(word, "=");
  KERF_TRY(find_option(p, kerf_arena_string(p->arena, word, length)));
  const kerf_option *found = p->option;
  p->value = word[length] ? word + length + 1 : NULL;
  if (!found->value_name && p->value) return kerf_refuse_value(p, "no value");
  const char *next = (*words)[1];
  bool is_optional = found->value_name && *found->value_name == '[';
  // A value that may be left out is not taken from the command's own operand.
  bool may_take = !is_optional || p->out->files.count > 0 || !*p->out->command->operands;
  if (found->value_name && !p->value && may_take && next && strncmp(next, "--", 2) != 0)
    p->value = *++*words;
  if (is_optional && !p->value) p->value = "";
  if (found->value_name && !is_optional && (!p->value || (!*p->value && *found->value_name != '"')))
    return KERF_ERROR(KERF_INVALID, "%s needs a value: %s", found->name, found->value_name);
  void *filled = found == own_option(p->out->command, found->name) ? p->out->own : p->out;
  return found->take(p, (char *)filled + found->field);
}

static kerf_status check_operands(const kerf_options *o) {
  const char *name = o->command->name;
  int least = *o->command->operands && !o->collectives;
  int most = o->command->id == KERF_CHECK ? o->files.count : least;
  if (o->files.count < least)
    return KERF_ERROR(KERF_INVALID, "'kerf %s' needs %s; see 'kerf %s --help'", name,
                      o->command->operands, name);
  if (o->files.count > most)
    return KERF_ERROR(KERF_INVALID, "'kerf %s' has no use for '%s'; see 'kerf %s --help'", name,
                      o->files.at[most], name);
  return NULL;
}

kerf_status kerf_options_parse(kerf_arena *arena, int argc, char **argv, kerf_options *out) {
  *out = (kerf_options){.tolerance = -1};
  parser p = {arena, out};
  if (argc < 2) return KERF_ERROR(KERF_INVALID, "no command was given; see 'kerf --help'");
  out->version = strcmp(argv[1], "--version") == 0;
  out->help =
      strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
  if (out->help && argc > 2) return find_command(&p, argv[2]);
  if (out->help || out->version) return NULL;
  KERF_TRY(find_command(&p, argv[1]));
  out->own = KERF_NEW(arena, char, out->command->own_size + 1);

  bool only_files = false;
  for (char **words = argv + 2; *words; words++) {
    if (only_files || **words != '-')
      KERF_PUSH(arena, out->files, *words);
    else if (strcmp(*words, "--") == 0)
      only_files = true;
    else
      KERF_TRY(parse_option(&p, &words));
  }
  return out->help ? NULL : check_operands(out);
}

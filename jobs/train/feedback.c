#include "jobs/train/feedback.h"

#include <string.h>

#include "runtime/runner/runner.h"

static const char *port_name(kerf_arena *arena, const kerf_runner *runner, bool is_result,
                             int index) {
  const kerf_function_info *function = kerf_runner_function(runner);
  const char *name = (is_result ? function->results : function->arguments)[index]->name;
  return name ? kerf_printable(arena, name)
              : kerf_arena_printf(arena, "%s%d", is_result ? "result" : "arg", index);
}

static int result_for(const kerf_runner *runner, int argument) {
  bool is_bound =
      argument < runner->function->arg_count && kerf_slot_is_bound(&runner->slots[argument]);
  return is_bound ? runner->slots[argument].bound_result : -1;
}

// Arguments of one tree that take neighbouring results share a line.
static void announce(kerf_arena *arena, const kerf_runner *runner) {
  const kerf_function_info *function = kerf_runner_function(runner);
  const kerf_notifier *notifier = &runner->session->announcer;
  for (int first = 0, last = 0; first < function->argument_count; first = ++last) {
    if (result_for(runner, first) < 0) continue;
    const char *name = port_name(arena, runner, false, first);
    const char *result = port_name(arena, runner, true, result_for(runner, first));
    size_t root = function->arguments[first]->name ? strcspn(name, ".") + 1 : strlen("arg");
    while (result_for(runner, last + 1) == result_for(runner, last) + 1 &&
           strncmp(name, port_name(arena, runner, false, last + 1), root) == 0)
      last++;
    if (last == first)
      kerf_notify(notifier, "feedback: %s takes %s", name, result);
    else
      kerf_notify(notifier, "feedback: %s to %s take %s to %s, in order", name,
                  port_name(arena, runner, false, last), result,
                  port_name(arena, runner, true, result_for(runner, last)));
  }
}

kerf_status kerf_bind_feedback(kerf_arena *scratch, kerf_runner *runner, const kerf_texts *names,
                               int *results) {
  if (!results) results = KERF_NEW(scratch, int, names->count);
  KERF_TRY(kerf_session_agree(runner->session,
                              kerf_runner_match_state(runner, names->at, names->count, results)));
  for (int i = 0; i < names->count; i++)
    if (results[i] >= 0) KERF_TRY(kerf_runner_bind_state(runner, names->at[i], results[i]));
  announce(scratch, runner);
  return NULL;
}

const char *kerf_state_fed_by(const kerf_runner *runner, int result) {
  const kerf_slot *state = runner->outlets[result].state;
  return !state ? NULL : state->given_as ? state->given_as : state->name;
}

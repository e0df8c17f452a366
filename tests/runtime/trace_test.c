#include "runtime/profile/trace.h"

#include <string.h>

#include "runtime/session/session.h"
#include "tests/runtime/fixture.h"

static void the_tightest_meetings_give_the_clock_offset(void) {
  const kerf_meeting ours[] = {{1, 5}, {6, 6.5}, {7, 9}};
  const kerf_meeting ahead[] = {{104, 105}, {106, 106.5}, {107, 108}};
  CU_ASSERT_EQUAL(kerf_clock_offset(ours, ahead, 3), 100);
  CU_ASSERT_EQUAL(kerf_clock_offset(ahead, ours, 3), -100);
  const kerf_meeting same_clock[] = {{4, 4.5}, {6.25, 7}, {8, 9.5}};
  CU_ASSERT_EQUAL(kerf_clock_offset(ours, same_clock, 3), 0);
}

typedef struct seen {
  int counts[MOST_RANKS], wrong;
} seen;

static void count_event(void *context, const kerf_event *event) {
  seen *s = context;
  int index = s->counts[event->rank]++;
  s->wrong += event->start != index || event->device != event->rank ||
              strcmp(event->name, "matmul") != 0 || *event->scope;
}

static kerf_status record_and_gather(fixture *f, int rank, void *context) {
  kerf_trace trace = {.origin = 50};
  for (int i = 0; i < 2500 * rank; i++)
    kerf_trace_record(&trace,
                      &(kerf_launch_span){.name = "matmul", .device = rank, .start = 50 + i});
  kerf_status status = kerf_trace_gather(&trace, f->session->world, count_event, context);
  kerf_trace_clear(&trace);
  return status;
}

static void rank_0_gets_every_event_of_uneven_traces(void) {
  seen s = {0};
  kerf_status statuses[3];
  on_ranks(3, record_and_gather, &s, statuses);
  for (int rank = 0; rank < 3; rank++) {
    REQUIRE_OK(statuses[rank]);
    CU_ASSERT_EQUAL(s.counts[rank], 2500 * rank);
  }
  CU_ASSERT_EQUAL(s.wrong, 0);
}

TEST_MAIN(TEST(the_tightest_meetings_give_the_clock_offset),
          TEST(rank_0_gets_every_event_of_uneven_traces))

// A world that goes on when ranks are lost. Its ranks then talk only to rank 0, by messages.
#include <string.h>

#include "base/clock.h"
#include "comm/message.h"
#include "comm/wait.h"

enum { AGREEMENT_TAG = KERF_MESSAGE_TAGS - 1 };

void kerf_world_bear_losses(kerf_world *world, bool bears) {
  if (!world->watch) return;
  world->bears_losses = bears;
  if (!bears) return;
  world->fate = KERF_FATE_SURVIVES;
  // Losses may part the neighbours, but not a rank from rank 0.
  for (int rank = 0; rank < (world->rank == 0 ? world->size : 1); rank++)
    kerf_watch_befriend(world->watch, rank, true);
}

bool kerf_world_is_lost(const kerf_world *world, int rank) { return world->links[rank].is_lost; }

int kerf_world_drop(kerf_world *world, int first, int count) {
  int quietest = first;
  for (int rank = first; rank < first + count; rank++) {
    if (kerf_watch_pulse(world->watch, rank).silent_seconds >
        kerf_watch_pulse(world->watch, quietest).silent_seconds)
      quietest = rank;
    kerf_watch_lose(world->watch, rank);
  }
  return quietest;
}

kerf_fate kerf_world_fate(const kerf_world *world) { return world->fate; }

void kerf_world_withdraw(kerf_world *world, kerf_status cause) {
  if (world->bears_losses && !world->failure) {
    world->fate = KERF_FATE_LEFT_OUT;
    kerf_watch_lose(world->watch, world->rank);
  }
  kerf_world_fail(world, cause);
}

static void close_link(kerf_world *world, kerf_peer_link *link) {
  link->is_lost = true;
  link->expected = 0;
  for (kerf_collective **at = &world->started; *at;) {
    bool uses_link = false;
    for (int i = 0; i < (*at)->step_count; i++) uses_link |= (*at)->steps[i].link == link;
    if (uses_link)
      *at = (*at)->next;
    else
      at = &(*at)->next;
  }
}

kerf_status kerf_world_take_losses(kerf_world *world, const kerf_watch_view *view) {
  if (view->lost_count == world->losses_taken) return NULL;
  world->losses_taken = view->lost_count;
  bool lacks_rank_0 = kerf_watch_pulse(world->watch, 0).is_lost;
  if (world->rank != 0 &&
      (lacks_rank_0 ? view->is_cut_off : kerf_watch_pulse(world->watch, world->rank).is_lost)) {
    kerf_world_withdraw(world, KERF_ERROR(KERF_COMM, "%s has lost touch with the job",
                                          KERF_RANK_TEXT(world, world->rank)));
    return NULL;
  }
  if (lacks_rank_0) return kerf_world_loss_of(world, 0);
  for (int rank = 0; rank < world->size; rank++)
    if (!world->links[rank].is_lost && kerf_watch_pulse(world->watch, rank).is_lost)
      close_link(world, &world->links[rank]);
  return NULL;
}

static kerf_status complete(kerf_world *world, kerf_message *message) {
  kerf_status status = NULL;
  for (double since = kerf_now(); !status && message->is_open;) {
    status = kerf_status_first(kerf_message_test(message), kerf_world_poll(world));
    if (message->is_open) kerf_rest(kerf_now() - since, true);
  }
  kerf_world_fail(world, kerf_status_copy(status));
  kerf_message_release(message);
  return status;
}

// An outcome travels as its code and its text, or as nothing.
static kerf_status send_outcome(kerf_world *world, int to, kerf_status outcome) {
  const char *text = outcome ? kerf_status_message(outcome) : "";
  size_t bytes = outcome ? strlen(text) + 2 : 0;
  char *data = kerf_alloc(bytes + 2);
  if (!data) return kerf_out_of_memory();
  data[0] = (char)kerf_status_code(outcome);
  memcpy(data + 1, text, strlen(text) + 1);
  kerf_message message = {0};
  kerf_message_send(&message, world, to, AGREEMENT_TAG, data, bytes);
  kerf_status status = complete(world, &message);
  kerf_free(data);
  return status;
}

static kerf_status receive_outcome(kerf_world *world, int from, kerf_status *outcome) {
  kerf_message message = {0};
  kerf_bytes got = {0};
  kerf_message_receive_into(&message, world, from, AGREEMENT_TAG, &got);
  kerf_status status = complete(world, &message);
  bool is_error = !status && got.length > 0 && !kerf_world_is_lost(world, from);
  *outcome = is_error ? kerf_error_from_message((kerf_code)got.data[0], got.data + 1) : NULL;
  kerf_free(got.data);
  return status;
}

static kerf_status gather_and_tell(kerf_world *world, kerf_status *agreed) {
  for (int rank = 1; rank < world->size; rank++) {
    kerf_status heard;
    KERF_TRY(receive_outcome(world, rank, &heard));
    if (heard) heard = kerf_status_while(heard, "running %s", KERF_RANK_TEXT(world, rank));
    *agreed = kerf_status_first(*agreed, heard);
  }
  for (int rank = 1; rank < world->size; rank++) KERF_TRY(send_outcome(world, rank, *agreed));
  return NULL;
}

kerf_status kerf_survivors_agree(kerf_world *world, kerf_status status) {
  kerf_status agreed = world->rank == 0 ? kerf_status_copy(status) : NULL;
  kerf_status failure =
      world->rank == 0 ? gather_and_tell(world, &agreed) : send_outcome(world, 0, status);
  if (world->rank != 0 && !failure) failure = receive_outcome(world, 0, &agreed);
  kerf_world_fail(world, kerf_status_copy(failure));
  return kerf_status_first(failure, agreed);
}

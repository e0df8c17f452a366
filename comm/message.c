// A message is its length, and then its bytes in pieces. Each is a broadcast between two members.
// The pieces are small enough to need no grant, so they travel while the receiver computes.
#include "comm/message.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "base/shape.h"
#include "comm/state.h"

static kerf_status start_piece(kerf_message *m, void *data, size_t bytes) {
  // The world's own collectives have the channel INT_MIN, and a model's are not negative.
  int pair = m->ends[0] + m->ends[1], is_upward = m->ends[0] < m->ends[1];
  kerf_collective_spec spec = {
      .kind = KERF_BROADCAST,
      .channel = INT_MIN + 1 + (2 * pair + is_upward) * KERF_MESSAGE_TAGS + m->tag,
      .member_count = 2,
      .self = m->ends[1] == m->world->rank,
      .devices = m->ends,
      .ranks = m->ends,
      .element_size = 1,
      .count = (int64_t)bytes};
  kerf_arena_rewind(&m->arena, (kerf_arena_mark){0});
  m->piece = kerf_collective_make(m->world, &spec, &m->arena, &m->arena);
  KERF_TRY(kerf_collective_start(m->piece, data, data, NULL));
  kerf_world_progress(m->world);
  return NULL;
}

void kerf_message_send(kerf_message *message, kerf_world *world, int to, int tag, const void *data,
                       size_t bytes) {
  *message = (kerf_message){true, bytes,        world, {world->rank, to},
                            tag,  (char *)data, bytes, .arena = message->arena};
}

void kerf_message_receive(kerf_message *message, kerf_world *world, int from, int tag, void *data,
                          size_t capacity) {
  *message = (kerf_message){true, 0,    world,    {from, world->rank},
                            tag,  data, capacity, .arena = message->arena};
}

bool kerf_bytes_reserve(kerf_bytes *bytes, size_t capacity) {
  if (capacity <= bytes->capacity) return true;
  if (capacity < 2 * bytes->capacity) capacity = 2 * bytes->capacity;
  char *larger = kerf_alloc(capacity);
  if (!larger) return false;
  if (bytes->length) memcpy(larger, bytes->data, bytes->length);
  kerf_free(bytes->data);
  *bytes = (kerf_bytes){larger, bytes->length, capacity};
  return true;
}

void kerf_message_receive_into(kerf_message *message, kerf_world *world, int from, int tag,
                               kerf_bytes *into) {
  kerf_message_receive(message, world, from, tag, NULL, 0);
  message->grows = into;
  into->length = 0;
}

static kerf_status advance(kerf_message *m) {
  m->is_open = !kerf_world_is_lost(m->world, m->ends[m->ends[0] == m->world->rank]);
  if (m->is_open && !m->piece) KERF_TRY(start_piece(m, &m->bytes, sizeof m->bytes));
  while (!m->world->failure && m->is_open && kerf_collective_done(m->piece)) {
    if (m->grows && m->bytes > m->capacity) {
      if (!kerf_bytes_reserve(m->grows, m->bytes)) return kerf_out_of_memory();
      m->data = m->grows->data;
      m->capacity = m->grows->length = m->bytes;
    }
    if (m->bytes > m->capacity) return KERF_ERROR(KERF_INTERNAL, "a message is too long");
    size_t bytes = (size_t)kerf_min((int64_t)(m->bytes - m->offset), KERF_EAGER_BYTES);
    m->is_open = bytes > 0;
    if (m->is_open) KERF_TRY(start_piece(m, m->data + m->offset, bytes));
    m->offset += bytes;
  }
  return kerf_status_copy(m->world->failure);
}

kerf_status kerf_message_test(kerf_message *message) {
  if (!message->is_open) return NULL;
  KERF_RETURN_GUARDED(scratch, advance(message));
}

void kerf_message_release(kerf_message *message) {
  if (message->is_open)
    kerf_world_poison(message->world,
                      KERF_ERROR(KERF_COMM, "%s left the job early",
                                 KERF_RANK_TEXT(message->world, message->world->rank)));
  kerf_arena_release(&message->arena);
  *message = (kerf_message){0};
}

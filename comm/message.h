// Messages between two ranks that work at their own pace, over the world's transports.
//
// Nothing here blocks. A caller waits by calling kerf_world_poll and kerf_message_test in turn.
#ifndef KERF_COMM_MESSAGE_H
#define KERF_COMM_MESSAGE_H

#include "comm/collective.h"

enum { KERF_MESSAGE_TAGS = 8 };  // The last is the world's own.

// Memory that grows, and that its owner frees with kerf_free. `{0}` is empty.
typedef struct kerf_bytes {
  char *data;
  size_t length, capacity;
} kerf_bytes;
// Makes room for `capacity` bytes in all. Returns false if there is no memory.
bool kerf_bytes_reserve(kerf_bytes *bytes, size_t capacity);

// `{0}` is a message that is not open. It may be used again once it is over.
typedef struct kerf_message {
  bool is_open;
  uint64_t bytes;  // Of a message that is received, once it is over.

  kerf_world *world;
  int ends[2];  // The sender and the receiver.
  int tag;
  char *data;
  size_t capacity, offset;
  kerf_collective *piece;  // The one in flight.
  kerf_arena arena;
  kerf_bytes *grows;  // Holds `data`, or is NULL.
} kerf_message;

// Between two ranks, one message of a tag may be open in each direction. Messages of one tag arrive
// in order. `data` is lent while the message is open.
void kerf_message_send(kerf_message *message, kerf_world *world, int to, int tag, const void *data,
                       size_t bytes);
void kerf_message_receive(kerf_message *message, kerf_world *world, int from, int tag, void *data,
                          size_t capacity);
// The same for a message of any length, which replaces what `into` holds.
void kerf_message_receive_into(kerf_message *message, kerf_world *world, int from, int tag,
                               kerf_bytes *into);
// Moves the message on as far as it can go now, and clears `is_open` when it is over.
KERF_MUST_USE kerf_status kerf_message_test(kerf_message *message);
// A message cannot be taken back, so releasing an open one poisons its world.
void kerf_message_release(kerf_message *message);

#endif

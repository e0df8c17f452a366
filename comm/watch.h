// Heartbeats: each rank tells a few others, again and again, that it is alive and what it knows.
//
// A rank's neighbours are 1, 2, 4, ... ranks before and after it, so news reaches all in log N
// hops. The beats travel on a transport of their own, and a thread sends them, so a rank that is
// loading or computing is still heard. Any thread may call any function here.
#ifndef KERF_COMM_WATCH_H
#define KERF_COMM_WATCH_H

#include "comm/transport/transport.h"

enum { KERF_WATCH_CAPACITY = 1984 };  // Of its transport. It bounds the text of an error.

typedef struct kerf_watch kerf_watch;

// What is known of one other rank. All but `is_lost` needs its beats.
typedef struct kerf_pulse {
  double silent_seconds;  // Time that this process itself was stopped does not count.
  double left_seconds;
  uint64_t departed;  // Packets that it has sent to this rank.
  int awaits;         // The rank that has long been holding it up, or -1.
  bool left;
  bool is_lost;  // Some rank has given up on it. That is final, and its beats are then ignored.
} kerf_pulse;

// What is known of all ranks. A rank is -1 where there is none.
typedef struct kerf_watch_view {
  int lost_count, first_lost;
  int leaver;    // A rank that has left.
  int lingerer;  // A rank in touch with this one that has not.
  // The lowest rank that announced an error. A KERF_COMM counts last, since it is mostly the effect
  // of another.
  int speaker;
  kerf_code code;
  unsigned flags;   // All that any rank has raised.
  bool is_cut_off;  // Most of this rank's neighbours are lost, and more than one.
  bool all_left;
  bool is_drained;  // All have left, and no beat to or from this rank is in flight.
} kerf_watch_view;

// Owns `transport`, even if it fails. Without a thread, it acts only in the calls below.
KERF_MUST_USE kerf_status kerf_watch_start(kerf_transport *transport, int rank, int size,
                                           double timeout, bool with_thread, kerf_watch **out);
void kerf_watch_stop(kerf_watch *watch);  // NULL is fine.

// Sends the beats that are due and reads those that have come. Cheap if called again too soon.
void kerf_watch_tick(kerf_watch *watch);
// The same, and gives up on the ranks that have been silent for the timeout.
kerf_watch_view kerf_watch_look(kerf_watch *watch);
kerf_pulse kerf_watch_pulse(kerf_watch *watch, int rank);
// A copy of the speaker's error, or NULL.
KERF_MUST_USE kerf_status kerf_watch_bad_news(kerf_watch *watch);

// Exchanges beats with one more rank from now on. That rank answers by itself, unless `is_mutual`
// says that it makes the same call.
void kerf_watch_befriend(kerf_watch *watch, int rank, bool is_mutual);
// What the next beats will say.
void kerf_watch_set_departed(kerf_watch *watch, int rank, uint64_t packets);
void kerf_watch_set_awaits(kerf_watch *watch, int rank);
// Unless it is called again within `seconds`, announces that `name` is stuck. 0 is no limit.
void kerf_watch_limit_step(kerf_watch *watch, double seconds, const char *name);

// These are told to all ranks at once.
void kerf_watch_lose(kerf_watch *watch, int rank);               // It may be this rank.
void kerf_watch_announce(kerf_watch *watch, kerf_status error);  // Only reads it. NULL is fine.
void kerf_watch_raise(kerf_watch *watch, unsigned flags);
// A rank that `stays` goes on passing news until all have left. Any other has said its last.
void kerf_watch_leave(kerf_watch *watch, bool stays);

#endif

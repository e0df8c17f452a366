// Ranks find that all have left by counting. A rank that has left is at one level more than the
// lowest of its friends, so level L says that all within L - 1 hops have left.
#include "comm/watch.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/shape.h"

static const double BEATS_PER_TIMEOUT = 8, LONGEST_INTERVAL = 1;
static const double SHORTEST_TICK = 1e-3, LONGEST_TICK = 0.1;  // A hop takes news one tick.
enum { LOST_IN_BEAT = 16, NAME_SIZE = 96 };

// The data of a packet. The text of the speaker's error follows, with its NUL.
typedef struct beat {
  uint64_t departed;
  int32_t awaits, leaver, level, left, speaker, code;
  uint32_t flags;
  int32_t lost_count, lost[LOST_IN_BEAT];  // Those that the receiver has not been told of.
} beat;

typedef struct peer_state {
  kerf_pulse pulse;
  uint64_t departed;  // To it.
  int level;          // -1 until its first beat.
  int losses_told;
  bool is_friend, is_mutual, beat_is_due, has_had_last_beat;
} peer_state;

struct kerf_watch {
  int rank, size;
  int last_level;
  double timeout, interval;
  pthread_t thread;
  bool has_thread;
  pthread_cond_t wake;
  pthread_mutex_t lock;  // Guards all below.

  kerf_transport *transport;
  double last_tick, next_beat;
  bool stopping, has_news;
  beat own;  // What this rank tells all its friends alike.
  kerf_status bad_news;
  double step_limit, step_seconds;
  char name[NAME_SIZE];
  int *friends, friend_count, neighbour_count;  // The neighbours come first.
  int *lost, lost_count;
  peer_state peers[];
};

static void befriend(kerf_watch *watch, int rank, bool is_mutual) {
  peer_state *peer = &watch->peers[rank];
  peer->is_mutual |= is_mutual;
  if (peer->is_friend || rank == watch->rank) return;
  peer->is_friend = peer->beat_is_due = true;
  watch->friends[watch->friend_count++] = rank;
}

static void lose(kerf_watch *watch, int rank) {
  if (watch->peers[rank].pulse.is_lost) return;
  watch->peers[rank].pulse.is_lost = watch->has_news = true;
  watch->lost[watch->lost_count++] = rank;
}

static bool outranks(const kerf_watch *watch, int speaker, int code) {
  if (code == KERF_OK || watch->own.code == KERF_OK) return code != KERF_OK;
  if ((code == KERF_COMM) != (watch->own.code == KERF_COMM)) return code != KERF_COMM;
  return speaker < watch->own.speaker;
}

// Consumes `error`.
static void take_news(kerf_watch *watch, int speaker, kerf_status error) {
  if (outranks(watch, speaker, (int)kerf_status_code(error))) {
    watch->own.speaker = speaker;
    watch->own.code = (int32_t)kerf_status_code(error);
    watch->has_news = true;
    kerf_status former = watch->bad_news;
    watch->bad_news = error;
    error = former;
  }
  kerf_status_free(error);
}

static void send_beat(kerf_watch *watch, int rank) {
  kerf_transport *transport = watch->transport;
  peer_state *peer = &watch->peers[rank];
  unsigned char *data = transport->ops->reserve(transport, rank, transport->capacity);
  if (!data) return;
  beat said = watch->own;
  said.departed = peer->departed;
  peer->has_had_last_beat = said.level == watch->last_level;
  for (; said.lost_count < LOST_IN_BEAT && peer->losses_told < watch->lost_count;
       peer->losses_told++) {
    said.lost[said.lost_count++] = watch->lost[peer->losses_told];
    // A lost rank is told so, since it may only have been stopped for a while.
    peer->has_had_last_beat |= watch->lost[peer->losses_told] == rank;
  }
  memcpy(data, &said, sizeof said);
  char *text = (char *)data + sizeof said;
  snprintf(text, transport->capacity - sizeof said, "%s",
           watch->bad_news ? kerf_status_message(watch->bad_news) : "");
  transport->ops->send(transport, rank, &(kerf_label){.bytes = sizeof said + strlen(text) + 1});
  peer->beat_is_due = peer->losses_told < watch->lost_count;
}

static void hear(kerf_watch *watch, peer_state *peer, const unsigned char *data) {
  beat heard, *own = &watch->own;
  memcpy(&heard, data, sizeof heard);
  for (int i = 0; i < heard.lost_count; i++) lose(watch, heard.lost[i]);
  if (peer->pulse.is_lost) return;
  peer->pulse = (kerf_pulse){0, peer->pulse.left_seconds, heard.departed, heard.awaits, heard.left};
  peer->level = heard.level;
  watch->has_news |= heard.flags & ~own->flags || (own->leaver < 0 && heard.leaver >= 0);
  own->flags |= heard.flags;
  if (own->leaver < 0) own->leaver = heard.leaver;
  if (outranks(watch, heard.speaker, heard.code))
    take_news(watch, heard.speaker,
              kerf_error_from_message((kerf_code)heard.code, (const char *)data + sizeof heard));
}

static void read_beats(kerf_watch *watch, double listened) {
  kerf_transport *transport = watch->transport;
  int caller = transport->ops->caller(transport);
  if (caller >= 0) befriend(watch, caller, true);
  for (int i = 0; i < watch->friend_count; i++) {
    int rank = watch->friends[i];
    peer_state *peer = &watch->peers[rank];
    peer->pulse.silent_seconds += listened;
    if (peer->pulse.left) peer->pulse.left_seconds += listened;
    for (const kerf_packet *packet; (packet = transport->ops->peek(transport, rank));) {
      hear(watch, peer, kerf_packet_data(packet));
      transport->ops->release(transport, rank);
    }
  }
  if (!transport->failure) return;
  if (transport->failed_peer >= 0)
    lose(watch, transport->failed_peer);
  else
    take_news(watch, watch->rank, kerf_status_copy(transport->failure));
  kerf_status_free(transport->failure);
  transport->failure = NULL;
}

static void climb(kerf_watch *watch) {
  int level = watch->last_level;
  for (int i = 0; i < watch->friend_count; i++)
    level = (int)kerf_min(level, watch->peers[watch->friends[i]].level + 1);
  if (level <= watch->own.level) return;
  watch->own.level = level;
  watch->has_news = true;
}

static void time_step(kerf_watch *watch, double listened) {
  watch->step_seconds += listened;
  if (watch->step_limit == 0 || watch->step_seconds <= watch->step_limit) return;
  take_news(watch, watch->rank,
            KERF_ERROR(KERF_COMM,
                       "%s is alive but stuck: a step has taken it %g s, which is --stall-timeout",
                       watch->name, watch->step_limit));
  watch->step_limit = 0;
}

static void tick_locked(kerf_watch *watch) {
  double now = kerf_now();
  // A long gap means that this process was not running, which is no fault of the others.
  double listened = fmin(now - watch->last_tick, 2 * watch->interval);
  watch->last_tick = now;
  read_beats(watch, listened);
  time_step(watch, listened);
  if (watch->own.left) climb(watch);
  bool beats = now >= watch->next_beat || watch->has_news;
  if (beats) watch->next_beat = now + watch->interval;
  watch->has_news = false;
  for (int i = 0; i < watch->friend_count; i++) {
    peer_state *peer = &watch->peers[watch->friends[i]];
    peer->beat_is_due |= beats;
    if (peer->beat_is_due && !peer->has_had_last_beat) send_beat(watch, watch->friends[i]);
  }
}

// Once a rank is lost, an MPI may stop showing who else calls. So a friend that has never answered
// is then left to its neighbours.
static void judge_silence(kerf_watch *watch) {
  bool hears_callers = watch->lost_count == 0;
  for (int i = 0; i < watch->friend_count; i++) {
    const peer_state *peer = &watch->peers[watch->friends[i]];
    bool should_beat = peer->is_mutual || peer->level >= 0 || hears_callers;
    if (should_beat && peer->level < watch->last_level &&
        peer->pulse.silent_seconds > watch->timeout)
      lose(watch, watch->friends[i]);
  }
  if (watch->has_news) tick_locked(watch);
}

void kerf_watch_tick(kerf_watch *watch) {
  pthread_mutex_lock(&watch->lock);
  if (kerf_now() - watch->last_tick >= SHORTEST_TICK) tick_locked(watch);
  pthread_mutex_unlock(&watch->lock);
}

static void *keep_beating(void *context) {
  kerf_watch *watch = context;
  pthread_mutex_lock(&watch->lock);
  while (!watch->stopping) {
    tick_locked(watch);
    judge_silence(watch);
    struct timespec until = kerf_timespec(kerf_now() + fmin(watch->interval, LONGEST_TICK));
    pthread_cond_clockwait(&watch->wake, &watch->lock, CLOCK_MONOTONIC, &until);
  }
  pthread_mutex_unlock(&watch->lock);
  return NULL;
}

static kerf_status start_thread(kerf_watch *watch) {
  sigset_t all, before;  // Signals are for the caller's own threads.
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&watch->thread, NULL, keep_beating, watch);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  watch->has_thread = error == 0;
  if (error == 0) return NULL;
  return KERF_ERROR(KERF_SYSTEM, "cannot start the thread for heartbeats: %s", strerror(error));
}

kerf_status kerf_watch_start(kerf_transport *transport, int rank, int size, double timeout,
                             bool with_thread, kerf_watch **out) {
  kerf_watch *watch =
      kerf_alloc_zeroed(sizeof *watch + (size_t)size * (sizeof(peer_state) + 2 * sizeof(int)));
  *out = watch;
  if (!watch) {
    kerf_transport_destroy(transport);
    return kerf_out_of_memory();
  }
  *watch = (kerf_watch){rank,
                        size,
                        .last_level = 1,
                        .timeout = timeout,
                        .interval = fmin(timeout / BEATS_PER_TIMEOUT, LONGEST_INTERVAL),
                        .transport = transport,
                        .last_tick = kerf_now(),
                        .own = {.awaits = -1, .leaver = -1, .speaker = -1},
                        .friends = (int *)(watch->peers + size),
                        .lost = (int *)(watch->peers + size) + size};
  for (int other = 0; other < size; other++)
    watch->peers[other] = (peer_state){{.awaits = -1}, .level = -1};
  for (int distance = 1; distance < size; distance *= 2, watch->last_level++) {
    befriend(watch, (rank + distance) % size, true);
    befriend(watch, (rank - distance + size) % size, true);
  }
  watch->neighbour_count = watch->friend_count;
  tick_locked(watch);
  pthread_mutex_init(&watch->lock, NULL);
  pthread_cond_init(&watch->wake, NULL);
  return with_thread ? start_thread(watch) : NULL;
}

void kerf_watch_stop(kerf_watch *watch) {
  if (!watch) return;
  pthread_mutex_lock(&watch->lock);
  watch->stopping = true;
  pthread_cond_signal(&watch->wake);
  pthread_mutex_unlock(&watch->lock);
  if (watch->has_thread) pthread_join(watch->thread, NULL);
  pthread_cond_destroy(&watch->wake);
  pthread_mutex_destroy(&watch->lock);
  kerf_transport_destroy(watch->transport);
  kerf_status_free(watch->bad_news);
  kerf_free(watch);
}

kerf_watch_view kerf_watch_look(kerf_watch *watch) {
  kerf_watch_tick(watch);
  pthread_mutex_lock(&watch->lock);
  judge_silence(watch);
  const beat *own = &watch->own;
  kerf_watch_view view = {watch->lost_count, watch->lost_count ? watch->lost[0] : -1,
                          own->leaver,       -1,
                          own->speaker,      (kerf_code)own->code,
                          own->flags};
  view.is_drained = view.all_left = own->level == watch->last_level;
  int lost_neighbours = 0;
  for (int i = 0; i < watch->friend_count; i++) {
    int rank = watch->friends[i];
    const peer_state *peer = &watch->peers[rank];
    lost_neighbours += i < watch->neighbour_count && peer->pulse.is_lost;
    if (view.lingerer < 0 && !peer->pulse.left) view.lingerer = rank;
    view.is_drained = view.is_drained && peer->level == watch->last_level &&
                      peer->has_had_last_beat &&
                      watch->transport->ops->backlog(watch->transport, rank) == 0;
  }
  view.is_cut_off = lost_neighbours > 1 && 2 * lost_neighbours > watch->neighbour_count;
  pthread_mutex_unlock(&watch->lock);
  return view;
}

kerf_pulse kerf_watch_pulse(kerf_watch *watch, int rank) {
  pthread_mutex_lock(&watch->lock);
  kerf_pulse pulse = watch->peers[rank].pulse;
  pthread_mutex_unlock(&watch->lock);
  return pulse;
}

kerf_status kerf_watch_bad_news(kerf_watch *watch) {
  pthread_mutex_lock(&watch->lock);
  kerf_status news = kerf_status_copy(watch->bad_news);
  pthread_mutex_unlock(&watch->lock);
  return news;
}

void kerf_watch_befriend(kerf_watch *watch, int rank, bool is_mutual) {
  pthread_mutex_lock(&watch->lock);
  befriend(watch, rank, is_mutual);
  pthread_mutex_unlock(&watch->lock);
}

void kerf_watch_set_departed(kerf_watch *watch, int rank, uint64_t packets) {
  pthread_mutex_lock(&watch->lock);
  watch->peers[rank].departed = packets;
  pthread_mutex_unlock(&watch->lock);
}

void kerf_watch_set_awaits(kerf_watch *watch, int rank) {
  pthread_mutex_lock(&watch->lock);
  watch->own.awaits = rank;
  pthread_mutex_unlock(&watch->lock);
}

void kerf_watch_limit_step(kerf_watch *watch, double seconds, const char *name) {
  pthread_mutex_lock(&watch->lock);
  watch->step_limit = seconds;
  watch->step_seconds = watch->last_tick - kerf_now();
  snprintf(watch->name, sizeof watch->name, "%s", name);
  pthread_mutex_unlock(&watch->lock);
}

static void tell_and_unlock(kerf_watch *watch) {
  watch->has_news = true;
  tick_locked(watch);
  pthread_mutex_unlock(&watch->lock);
}

void kerf_watch_lose(kerf_watch *watch, int rank) {
  pthread_mutex_lock(&watch->lock);
  lose(watch, rank);
  tell_and_unlock(watch);
}

void kerf_watch_announce(kerf_watch *watch, kerf_status error) {
  pthread_mutex_lock(&watch->lock);
  take_news(watch, watch->rank, kerf_status_copy(error));
  tell_and_unlock(watch);
}

void kerf_watch_raise(kerf_watch *watch, unsigned flags) {
  pthread_mutex_lock(&watch->lock);
  watch->own.flags |= flags;
  tell_and_unlock(watch);
}

void kerf_watch_leave(kerf_watch *watch, bool stays) {
  pthread_mutex_lock(&watch->lock);
  watch->own.left = true;
  if (watch->own.leaver < 0) watch->own.leaver = watch->rank;
  if (!stays) watch->own.level = watch->last_level;
  tell_and_unlock(watch);
}

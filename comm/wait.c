#include "comm/wait.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "base/clock.h"
#include "comm/link.h"

// Seconds without progress. A rank yields even on a host that looks roomy, since other jobs may
// share its cores; and it sleeps once a nap is a small share of the wait so far.
static const double HOLD_PACKETS_FOR = 2e-6, YIELD_AFTER = 2e-5;
static const double SLEEP_AFTER = 4e-3, CROWDED_SLEEP_AFTER = 3e-4, LONGEST_NAP = 1e-3;
static const double NAP_SHARE = 1.0 / 64, LOOK_EVERY = 5e-3, BEFRIEND_AFTER = 1;

enum { PLACE_TEXT_SIZE = 512 };

// One wait, since the last time that anything moved.
typedef struct vigil {
  kerf_world *world;
  const kerf_collective *awaited;  // NULL for a poll, and at shutdown.
  double since, last_look;
  int warnings;
} vigil;

void kerf_rest(double idle, bool crowded) {
  if (idle > (crowded ? CROWDED_SLEEP_AFTER : SLEEP_AFTER))
    kerf_sleep(fmin(idle * NAP_SHARE, LONGEST_NAP));
  else if (crowded || idle > YIELD_AFTER)
    sched_yield();
  else
    kerf_cpu_relax();
}

static const char *place_format(const kerf_collective *collective, char *buffer) {
  snprintf(buffer, PLACE_TEXT_SIZE, "%s%s%s", collective->name, collective->where ? " at " : "",
           collective->where ? collective->where : "");
  return buffer;
}
#define PLACE_TEXT(collective) place_format(collective, (char[PLACE_TEXT_SIZE]){0})

// The first other rank that holds the collective up, or -1.
static int blocker_of(const kerf_collective *collective) {
  int receiver = -1;
  for (int i = collective->first_open; i < collective->step_count; i++) {
    kerf_comm_step *step = &collective->steps[i];
    if (!step->link || kerf_step_is_complete(step)) continue;
    if (step->plan.kind != KERF_COMM_SEND) return step->rank;
    if (receiver < 0) receiver = step->rank;
  }
  return receiver;
}

// A member on this rank may be what holds up the awaited collective, and be held up in turn.
static int blocker(const vigil *wait) {
  int rank = blocker_of(wait->awaited);
  for (const kerf_collective *other = wait->world->started; other && rank < 0; other = other->next)
    rank = blocker_of(other);
  return rank;
}

// Each rank tells whom it finds at the end of its own wait, so one look leads along the chain.
static int root_cause(const kerf_world *world, int rank) {
  int next = kerf_watch_pulse(world->watch, rank).awaits;
  return next < 0 || next == world->rank ? rank : next;
}

static void warn_if_due(vigil *wait, int blocking, double idle) {
  const kerf_world *world = wait->world;
  if (idle <= world->timeout * (wait->warnings + 1)) return;
  int culprit = root_cause(world, blocking);
  // A rank that went quiet as the wait began is about to be found dead, and is not "alive".
  if (kerf_watch_pulse(world->watch, culprit).silent_seconds > world->timeout / 2) return;
  wait->warnings = (int)(idle / world->timeout);
  kerf_notify(&world->notifier, "%s is alive, but has kept %s waiting for %.1f s in %s",
              KERF_RANK_TEXT(world, culprit), KERF_RANK_TEXT(world, world->rank), idle,
              wait->awaited ? PLACE_TEXT(wait->awaited) : "shutdown");
}

void kerf_world_limit_stalls(kerf_world *world, double seconds) { world->stall_timeout = seconds; }

void kerf_world_limit_step(kerf_world *world, double seconds) {
  if (world->watch)
    kerf_watch_limit_step(world->watch, seconds, KERF_RANK_TEXT(world, world->rank));
}

static kerf_status left_early(const kerf_world *world, int rank) {
  return KERF_ERROR(KERF_COMM, "%s left the job early", KERF_RANK_TEXT(world, rank));
}

kerf_status kerf_world_loss_of(const kerf_world *world, int rank) {
  return KERF_ERROR(KERF_COMM, "%s has been silent for %g s: it died, was stopped or is cut off",
                    KERF_RANK_TEXT(world, rank), world->timeout);
}

kerf_status kerf_world_check(kerf_world *world) {
  if (!world->watch) return NULL;
  kerf_watch_view view = kerf_watch_look(world->watch);
  kerf_status failure = view.code          ? kerf_watch_bad_news(world->watch)
                        : view.lost_count  ? kerf_world_loss_of(world, view.first_lost)
                        : view.leaver >= 0 ? left_early(world, view.leaver)
                                           : NULL;
  if (failure) kerf_watch_announce(world->watch, failure);
  return failure;
}

// For a rank that this one needs something from.
static kerf_status judge_rank(const vigil *wait, int rank, double elapsed, double idle) {
  kerf_world *world = wait->world;
  kerf_peer_link *link = &world->links[rank];
  if (!wait->awaited || idle > fmin(world->timeout / 8, BEFRIEND_AFTER))
    kerf_watch_befriend(world->watch, rank, false);
  kerf_pulse pulse = kerf_watch_pulse(world->watch, rank);
  if (pulse.is_lost) return NULL;
  bool in_flight = pulse.departed > link->received;
  if (pulse.left && (link->expected > 0 ? !in_flight : pulse.left_seconds > world->timeout))
    return left_early(world, rank);

  // Heartbeats and data may take different networks, so a live rank can still be out of reach.
  bool starved = link->expected > 0 && in_flight && link->received == link->starved_at;
  link->starved_seconds = starved ? link->starved_seconds + elapsed : 0;
  link->starved_at = link->received;
  bool is_alive = pulse.left || pulse.silent_seconds < world->timeout / 2;
  if (link->starved_seconds <= world->timeout || !is_alive) return NULL;
  return KERF_ERROR(KERF_COMM, "%s is alive, but nothing that it sent over %s has come for %g s",
                    KERF_RANK_TEXT(world, rank), world->transport_name, world->timeout);
}

static void report_departures(kerf_world *world) {
  for (int rank = 0; rank < world->size; rank++)
    if (world->links[rank].sent && world->links[rank].transport && !world->links[rank].is_lost)
      kerf_watch_set_departed(world->watch, rank, kerf_link_departed(&world->links[rank]));
}

static kerf_status judge(vigil *wait, const kerf_watch_view *view, int blocking, double now) {
  kerf_world *world = wait->world;
  if (world->bears_losses && !wait->awaited)
    KERF_TRY(kerf_world_take_losses(world, view));
  else if (view->lost_count && world->startup_advice)
    return KERF_ERROR(KERF_COMM, "%s did not answer within %g s of start-up. %s",
                      KERF_RANK_TEXT(world, view->first_lost), world->timeout,
                      world->startup_advice);
  else if (view->lost_count)
    return kerf_world_loss_of(world, view->first_lost);

  double elapsed = fmin(now - wait->last_look, world->timeout / 4), idle = now - wait->since;
  for (int rank = 0; rank < world->size; rank++)
    if (rank == blocking || world->links[rank].expected > 0)
      KERF_TRY(judge_rank(wait, rank, elapsed, idle));
  if (blocking < 0) return NULL;

  if (idle > world->timeout && world->startup_advice)
    return KERF_ERROR(KERF_COMM, "cannot reach %s within %g s of start-up. %s",
                      KERF_RANK_TEXT(world, root_cause(world, blocking)), world->timeout,
                      world->startup_advice);
  if (world->stall_timeout > 0 && idle > world->stall_timeout)
    return KERF_ERROR(
        KERF_COMM, "%s is alive but stuck: a step has waited %g s for it, which is --stall-timeout",
        KERF_RANK_TEXT(world, root_cause(world, blocking)), world->stall_timeout);
  warn_if_due(wait, blocking, idle);
  return NULL;
}

// Poisons the world if the wait for rank `blocking` can no longer end well.
static void look_around(vigil *wait, int blocking, double now) {
  kerf_world *world = wait->world;
  report_departures(world);
  kerf_watch_set_awaits(world->watch, blocking < 0 ? -1 : root_cause(world, blocking));
  kerf_watch_view view = kerf_watch_look(world->watch);
  kerf_status failure = judge(wait, &view, blocking, now);
  // After the judging, so that a rank that left with an error is reported by that error.
  kerf_status news = kerf_watch_bad_news(world->watch);
  if (news || failure) kerf_world_poison(world, kerf_status_first(news, failure));
  wait->last_look = now;
}

kerf_status kerf_world_failure_in(kerf_world *world, const kerf_collective *collective) {
  // Another rank's own error says all that is needed, and should read the same on every rank.
  if (kerf_status_code(world->failure) == KERF_COMM && !world->failure_is_placed) {
    world->failure = kerf_status_while(world->failure, "%s was in %s",
                                       KERF_RANK_TEXT(world, world->rank), PLACE_TEXT(collective));
    world->failure_is_placed = true;
  }
  return kerf_status_copy(world->failure);
}

static bool any_done(kerf_collective *const *awaited, int count) {
  for (int i = 0; i < count; i++)
    if (kerf_collective_done(awaited[i])) return true;
  return false;
}

static bool awaits_a_relay(const kerf_world *world) {
  for (const kerf_collective *other = world->started; other; other = other->next)
    if (other->relay.advance) return true;
  return false;
}

// Returns when something has moved, or the world has failed.
static void wait_for_movement(kerf_world *world, const kerf_collective *awaited) {
  double start = kerf_now(), idle = 0;
  vigil wait = {world, awaited, .since = start, .last_look = start};
  while (!world->failure && !kerf_world_advance(world, idle < HOLD_PACKETS_FOR)) {
    kerf_rest(idle, world->crowded);
    double now = kerf_now();
    idle = now - start;
    if (world->failure || now - wait.last_look < LOOK_EVERY) continue;
    int blocking = blocker(&wait);
    if (blocking >= 0)
      look_around(&wait, blocking, now);
    else if (kerf_world_advance(world, false))
      break;
    else if (!awaits_a_relay(world))
      kerf_world_fail(world, KERF_ERROR(KERF_INTERNAL, "a member on this rank was never started"));
    else if (world->watch && !world->beats_by_itself)
      kerf_watch_tick(world->watch);
  }
  if (wait.last_look > start) kerf_watch_set_awaits(world->watch, -1);
}

kerf_status kerf_world_wait_any(kerf_world *world, kerf_collective *const *awaited, int count) {
  if (count == 0) return kerf_status_copy(world->failure);
  while (!world->failure && !any_done(awaited, count))
    if (!kerf_world_advance(world, true)) wait_for_movement(world, awaited[0]);
  return world->failure ? kerf_world_failure_in(world, awaited[0]) : NULL;
}

kerf_status kerf_world_poll(kerf_world *world) {
  static const double POLL_WATCH_EVERY = 0.05;
  kerf_world_progress(world);
  double now = kerf_now();
  if (world->watch && !world->failure && now - world->last_poll > POLL_WATCH_EVERY) {
    look_around(&(vigil){world, .since = now, .last_look = world->last_poll}, -1, now);
    world->last_poll = now;
  }
  return kerf_status_copy(world->failure);
}

void kerf_world_pause(kerf_world *world, double idle) {
  kerf_world_progress(world);
  kerf_rest(idle, world->crowded);
}

bool kerf_world_leave(kerf_world *world, bool stay) {
  if (!world->failure) report_departures(world);
  kerf_watch_leave(world->watch, stay);
  vigil wait = {world, .since = kerf_now()};
  for (double last_company = wait.since; stay;) {
    kerf_watch_view view = kerf_watch_look(world->watch);
    double now = kerf_now();
    if (view.code || view.lost_count) break;
    if (view.is_drained) return true;
    if (!view.all_left) last_company = now;
    if (view.lingerer >= 0) warn_if_due(&wait, view.lingerer, now - wait.since);
    stay = now - last_company < world->timeout;
    kerf_rest(now - wait.since, true);
  }
  return false;
}

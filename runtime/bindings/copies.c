#include "runtime/bindings/copies.h"

#include "runtime/runner/runner.h"

static kerf_status identify_all(kerf_variable_list variables, uint64_t *out) {
  for (int i = 0; i < variables.count; i++) {
    uint64_t origin;
    KERF_TRY(variables.at[i]->identify(variables.at[i], &origin));
    *out = kerf_hash(*out, &origin, sizeof origin);
  }
  return NULL;
}

static kerf_status digest_all(kerf_variable_list variables, kerf_digest_share *share) {
  for (int i = 0; i < variables.count; i++) KERF_TRY(kerf_variable_digest(variables.at[i], share));
  return NULL;
}

kerf_status kerf_compare_copies(kerf_session *session, kerf_variable_list variables,
                                const char *what, uint64_t *hash) {
  int ranks = kerf_session_size(session), self = kerf_session_rank(session);
  if (ranks == 1 && !hash) return NULL;
  enum { ORIGIN, SUM };
  uint64_t mine[KERF_MAX_CLAIMS] = {0}, (*all)[KERF_MAX_CLAIMS] = session->claims;
  KERF_TRY(kerf_session_agree(session, identify_all(variables, &mine[ORIGIN])));
  KERF_TRY(kerf_session_all_gather(session, mine, all, sizeof mine));
  kerf_digest_share share = {0};
  for (int rank = 0; rank < ranks; rank++) {
    if (rank == self) share.index = share.count;
    share.count += all[rank][ORIGIN] == mine[ORIGIN];
  }
  if (share.count == ranks && !hash) return NULL;

  KERF_TRY(kerf_session_agree(session, digest_all(variables, &share)));
  mine[SUM] = share.sum;
  KERF_TRY(kerf_session_all_gather(session, mine, all, sizeof mine));
  kerf_claim claim = {what};
  for (int rank = 0; rank < ranks; rank++)
    if (all[rank][ORIGIN] == mine[ORIGIN]) claim.hash += all[rank][SUM];
  if (hash) *hash = claim.hash;
  return kerf_session_compare(session, &claim, 1);
}

static kerf_status list_weights(kerf_arena *arena, const kerf_runner *runner, bool only_used,
                                kerf_variable_list *out) {
  for (const kerf_slot *slot = runner->slots; slot < runner->slots + runner->slot_count; slot++) {
    const kerf_variable *weight = &slot->weight;
    if (weight->read && weight->identify && (!only_used || (slot->is_used && !weight->is_mutable)))
      KERF_PUSH(arena, *out, weight);
  }
  return NULL;
}

static kerf_status list_guarded(kerf_arena *arena, const kerf_runner *runner, bool only_used,
                                kerf_variable_list *out) {
  KERF_RETURN_GUARDED(scratch, list_weights(arena, runner, only_used, out));
}

static kerf_status compare_weights(const kerf_runner *runner, kerf_session *among, bool only_used,
                                   uint64_t *hash) {
  kerf_arena arena = {0};
  kerf_variable_list weights = {0};
  kerf_status status = kerf_session_agree(among, list_guarded(&arena, runner, only_used, &weights));
  if (!status) status = kerf_compare_copies(among, weights, "the weights", hash);
  kerf_arena_release(&arena);
  return status;
}

kerf_status kerf_runner_compare_weights(const kerf_runner *runner, kerf_session *among,
                                        uint64_t *hash) {
  return compare_weights(runner, among, true, hash);
}

kerf_status kerf_compare_given_values(const kerf_runner *runner) {
  return compare_weights(runner, runner->session, false, NULL);
}

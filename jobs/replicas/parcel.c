// A struct travels as it is, with its strings after it. Their pointers say only which are NULL.
#include "jobs/replicas/parcel.h"

#include <string.h>

void kerf_add_totals(kerf_totals *sum, const kerf_totals *more) {
  for (size_t i = 0; i < sizeof *sum / sizeof(int64_t); i++)
    ((int64_t *)sum)[i] += ((const int64_t *)more)[i];
}

// A NUL follows each piece.
static bool put(kerf_bytes *parcel, const void *data, size_t bytes) {
  if (!data) return true;
  if (!kerf_bytes_reserve(parcel, parcel->length + bytes + 1)) return false;
  *(char *)mempcpy(parcel->data + parcel->length, data, bytes) = 0;
  parcel->length += bytes + 1;
  return true;
}

static const char *take(const kerf_bytes *parcel, size_t *offset, size_t bytes) {
  *offset += bytes + 1;
  return parcel->data + *offset - bytes - 1;
}

static void take_string(const kerf_bytes *parcel, size_t *offset, kerf_string *string) {
  if (string->bytes) string->bytes = take(parcel, offset, string->length);
}

bool kerf_parcel_put_question(kerf_bytes *parcel, const kerf_question *q) {
  return put(parcel, q, sizeof *q) && put(parcel, q->text.bytes, q->text.length) &&
         put(parcel, q->pair.bytes, q->pair.length) &&
         put(parcel, q->row_start.bytes, q->row_start.length);
}

kerf_question kerf_parcel_question(const kerf_bytes *parcel, size_t *offset) {
  kerf_question q;
  memcpy(&q, take(parcel, offset, sizeof q), sizeof q);
  take_string(parcel, offset, &q.text);
  take_string(parcel, offset, &q.pair);
  take_string(parcel, offset, &q.row_start);
  return q;
}

bool kerf_parcel_start_reply(kerf_bytes *reply, const kerf_totals *totals) {
  reply->length = 0;
  return put(reply, totals, sizeof *totals);
}

kerf_totals kerf_parcel_totals(const kerf_bytes *reply, size_t *offset) {
  kerf_totals totals;
  memcpy(&totals, take(reply, offset, sizeof totals), sizeof totals);
  return totals;
}

bool kerf_parcel_put_answer(kerf_bytes *reply, const kerf_answer *answer) {
  return put(reply, answer, sizeof *answer) && put(reply, answer->body.bytes, answer->body.length);
}

kerf_answer kerf_parcel_answer(const kerf_bytes *reply, size_t *offset) {
  kerf_answer answer;
  memcpy(&answer, take(reply, offset, sizeof answer), sizeof answer);
  take_string(reply, offset, &answer.body);
  return answer;
}

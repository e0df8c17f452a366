#include "jobs/train/feed.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "kerf/shards.h"
#include "runtime/bindings/copies.h"

// One argument's rows. An example may have several rows of it, as of flattened labels.
typedef struct kerf_column {
  const char *name;
  kerf_variable stored;
  int argument;
  kerf_type type;  // Of the argument. A scalar takes one element a step, and is never shuffled.
  const kerf_layout_info *layout;
  kerf_tensor *shards;  // Those of the even steps, then those of the odd.
} column;

static int64_t stored_rows(const column *c) { return c->stored.type.shape.dims[0]; }
static bool has_rows(const column *c) { return c->type.shape.rank > 0; }

static kerf_status settle_type(const kerf_feed *feed, column *c) {
  const kerf_type *wanted =
      &kerf_runner_function(feed->scope->runner)->arguments[c->argument]->type;
  const kerf_type *stored = &c->stored.type;
  c->type = *stored;
  if (wanted->shape.rank == 0) c->type.shape.rank -= c->type.shape.rank > 0;
  bool is_open = wanted->shape.rank == KERF_DYNAMIC || wanted->shape.dims[0] == KERF_DYNAMIC;
  if (has_rows(c)) c->type.shape.dims[0] = is_open ? feed->rows : wanted->shape.dims[0];
  if (stored->shape.rank == 0 || !kerf_shape_admits(&wanted->shape, &c->type.shape))
    return KERF_ERROR_AT(c->stored.loc, KERF_INVALID,
                         "'%s' is %s, which is not rows of the argument's %s stacked along the "
                         "first dimension%s",
                         c->name, KERF_TYPE_TEXT(stored), KERF_TYPE_TEXT(wanted),
                         stored->shape.rank ? "" : "; what never changes comes by --input");
  if (has_rows(c) && is_open && !feed->rows)
    return KERF_ERROR(KERF_INVALID, "the model takes %s for '%s'; give its rows with --batch",
                      KERF_TYPE_TEXT(wanted), c->name);
  if (stored_rows(c) == 0 || (has_rows(c) && c->type.shape.dims[0] == 0))
    return KERF_ERROR_AT(c->stored.loc, KERF_INVALID, "'%s' has no rows", c->name);
  return NULL;
}

static kerf_status add_column(kerf_feed *feed, column c) {
  for (int i = 0; i < feed->columns.count; i++)
    if (feed->columns.at[i].argument == c.argument)
      return KERF_ERROR_AT(c.stored.loc, KERF_INVALID, "'%s' is given twice", c.name);
  KERF_TRY(kerf_tensor_usable(&c.stored));
  KERF_TRY(settle_type(feed, &c));
  KERF_PUSH(&feed->scope->arena, feed->columns, c);
  return NULL;
}

static kerf_status refuse_names(const kerf_feed *feed, const char *path, const char *name) {
  kerf_arena *arena = &feed->scope->arena;
  const kerf_function_info *function = kerf_runner_function(feed->scope->runner);
  kerf_texts names = {0};
  for (int i = 0; i < function->argument_count; i++) {
    const char *own = function->arguments[i]->name;
    KERF_PUSH(arena, names, own ? own : kerf_arena_printf(arena, "arg%d", i));
  }
  return KERF_ERROR_IN(path, KERF_INVALID,
                       "holds none of the model's arguments; the nearest to '%s': %s", name,
                       kerf_nearest_names(arena, name, names.at, names.count));
}

static kerf_status open_file(kerf_feed *feed, kerf_data_file spec) {
  kerf_train_scope *scope = feed->scope;
  if (!spec.path) return KERF_ERROR(KERF_INVALID, "a data file's path is NULL");
  if (spec.name) spec.name = kerf_arena_printf(&scope->arena, "%s", spec.name);
  const kerf_tensor_file *file;
  KERF_TRY(kerf_tensor_files_add(&scope->arena, &scope->files, spec.path, &file));
  if (file->count == 0) return KERF_ERROR_IN(spec.path, KERF_INVALID, "holds no tensors");
  int before = feed->columns.count;
  const char *unused = NULL;
  for (int i = 0; i < file->count; i++) {
    column c = {spec.name ? spec.name : file->tensors[i].name, file->tensors[i]};
    if (!c.name)
      return KERF_ERROR_IN(spec.path, KERF_INVALID, "its tensor has no name; write NAME=FILE.npy");
    KERF_TRY(kerf_runner_find_argument(scope->runner, c.name, &c.argument));
    if (c.argument >= 0) KERF_TRY(add_column(feed, c));
    if (c.argument < 0 && !unused) unused = c.name;
  }
  int left = file->count - (feed->columns.count - before);
  if (left == file->count) return refuse_names(feed, spec.path, unused);
  if (left > 0)
    kerf_notify(scope->notifier, "%d unused tensor%s in the data: '%s'%s", left,
                left > 1 ? "s" : "", kerf_printable(&scope->arena, unused),
                left > 1 ? ", ..." : "");
  return NULL;
}

static kerf_status count_examples(kerf_feed *feed) {
  const column *first = NULL, *end = feed->columns.at + feed->columns.count;
  for (const column *c = feed->columns.at; c < end; c++)
    if (has_rows(c)) feed->examples = kerf_gcd(feed->examples, c->type.shape.dims[0]);
  if (feed->rows && feed->examples != feed->rows)
    return KERF_ERROR(KERF_INVALID, "--batch is %d, but the model fixes its batch at %" PRId64,
                      feed->rows, feed->examples);
  for (const column *c = feed->columns.at; c < end; c++) {
    if (!has_rows(c)) continue;
    int64_t each = c->type.shape.dims[0] / feed->examples;
    if (!first) first = c, feed->order.count = stored_rows(c) / each;
    if (stored_rows(c) % each != 0 || stored_rows(c) / each != feed->order.count)
      return KERF_ERROR_AT(c->stored.loc, KERF_INVALID,
                           "the rows do not go together: a step takes %" PRId64 " of the %" PRId64
                           " of '%s', and %" PRId64 " of the %" PRId64
                           " of '%s'; what never changes comes by --input",
                           first->type.shape.dims[0], stored_rows(first), first->name,
                           c->type.shape.dims[0], stored_rows(c), c->name);
  }
  return NULL;
}

static kerf_status open_files(kerf_feed *feed, const kerf_data_file *files, int count,
                              uint64_t *identity) {
  for (int i = 0; i < count; i++) KERF_TRY(open_file(feed, files[i]));
  for (const column *c = feed->columns.at; c < feed->columns.at + feed->columns.count; c++)
    *identity = kerf_hash(*identity, &c->argument, sizeof c->argument);
  return count_examples(feed);
}

static kerf_status compare_copies(const kerf_feed *feed, uint64_t identity) {
  kerf_train_scope *scope = feed->scope;
  int ranks = kerf_session_size(scope->session);
  uint64_t *all = KERF_NEW(&scope->arena, uint64_t, ranks);
  KERF_TRY(kerf_session_all_gather(scope->session, &identity, all, sizeof identity));
  for (int rank = 1; rank < ranks; rank++)
    if (all[rank] != all[0])
      return KERF_ERROR(KERF_INVALID,
                        "rank %d finds other data than rank 0, or shuffles it otherwise; the data "
                        "needs a shared file system",
                        rank);
  kerf_variable_list tensors = {0};
  for (int i = 0; i < feed->columns.count; i++)
    KERF_PUSH(&scope->arena, tensors, &feed->columns.at[i].stored);
  return kerf_compare_copies(scope->session, tensors, "the data", NULL);
}

kerf_status kerf_feed_open(kerf_feed *feed, const kerf_data_file *files, int count) {
  kerf_train_scope *scope = feed->scope;
  uint64_t identity = kerf_hash(feed->order.seed, &feed->order.is_shuffled, sizeof(bool));
  KERF_TRY(kerf_agree_on_files(scope, open_files(feed, files, count, &identity), "the data"));
  KERF_TRY(compare_copies(feed, identity));
  for (const column *c = feed->columns.at; c < feed->columns.at + feed->columns.count; c++) {
    KERF_TRY_IN(kerf_runner_shard_input(scope->runner, c->name, &c->type, NULL), "reading %s",
                c->stored.loc.file->path);
  }
  return NULL;
}

static kerf_status hold_in_memory(kerf_train_scope *scope, column *c) {
  kerf_notify(scope->notifier, "'%s' is compressed or column-major, so each rank reads all of it",
              kerf_printable(&scope->arena, c->name));
  kerf_tensor whole;
  KERF_TRY(kerf_tensor_read_whole(&scope->arena, &c->stored, &whole));
  kerf_variable_from_memory(&c->stored, whole.data, false);
  return NULL;
}

static kerf_status make_room(kerf_train_scope *scope, column *c) {
  c->layout = kerf_runner_input_layout(scope->runner, c->name);
  int count = c->layout->shard_count;
  c->shards = KERF_NEW(&scope->arena, kerf_tensor, 2 * count);
  for (int i = 0; i < 2 * count; i++) {
    kerf_type type = {c->type.dtype, c->layout->shards[i % count]->box.shape};
    c->shards[i] = (kerf_tensor){type, kerf_arena_alloc(&scope->arena, kerf_type_bytes(&type), 1)};
  }
  return count == 0 || kerf_tensor_has_loose_rows(&c->stored) ? NULL : hold_in_memory(scope, c);
}

kerf_status kerf_feed_prepare(kerf_feed *feed) {
  kerf_status status = NULL;
  for (int i = 0; i < feed->columns.count && !status; i++)
    status = make_room(feed->scope, &feed->columns.at[i]);
  return kerf_session_agree(feed->scope->session, status);
}

static kerf_tensor *shard_for(const column *c, int64_t step, int shard) {
  return &c->shards[step % 2 * c->layout->shard_count + shard];
}

// The row of the file that is the argument's `row` at the step being read.
static int64_t stored_row(const kerf_feed *feed, const column *c, int64_t row) {
  int64_t each = c->type.shape.dims[0] / feed->examples;
  return kerf_example_at(&feed->order, feed->step * feed->examples + row / each) * each +
         row % each;
}

// Rows that follow each other in the file are one read.
static kerf_status read_shard(const kerf_feed *feed, const column *c, const kerf_box *box,
                              char *out) {
  if (!has_rows(c))
    return c->stored.read(&c->stored, &(kerf_box){{feed->step % stored_rows(c)}, {1, {1}}}, out);
  kerf_box run = *box;
  int64_t end = box->start[0] + box->shape.dims[0], *length = &run.shape.dims[0];
  for (int64_t row = box->start[0]; row < end; row += *length) {
    run.start[0] = stored_row(feed, c, row);
    for (*length = 1; row + *length < end; ++*length)
      if (stored_row(feed, c, row + *length) != run.start[0] + *length) break;
    KERF_TRY(c->stored.read(&c->stored, &run, out));
    out += kerf_type_bytes(&(kerf_type){c->type.dtype, run.shape});
  }
  return NULL;
}

static void *read_batch(void *context) {
  kerf_feed *feed = context;
  for (const column *c = feed->columns.at; c < feed->columns.at + feed->columns.count; c++)
    for (int s = 0; s < c->layout->shard_count && !feed->status; s++)
      feed->status =
          read_shard(feed, c, &c->layout->shards[s]->box, shard_for(c, feed->step, s)->data);
  return NULL;
}

static kerf_status finish_reading(kerf_feed *feed) {
  if (feed->is_reading) pthread_join(feed->reader, NULL);
  feed->is_reading = false;
  kerf_status status = feed->status;
  feed->status = NULL;
  return status;
}

kerf_status kerf_feed_serve(kerf_feed *feed, int64_t step, int64_t end) {
  if (!feed->is_reading) {
    feed->step = step;
    read_batch(feed);
  }
  KERF_TRY_IN(finish_reading(feed), "reading the batch of step %" PRId64, step + 1);
  for (const column *c = feed->columns.at; c < feed->columns.at + feed->columns.count; c++)
    for (int s = 0; s < c->layout->shard_count; s++)
      KERF_TRY(kerf_runner_set_input_shard(feed->scope->runner, c->name, s, shard_for(c, step, s)));
  feed->step = step + 1;
  feed->is_reading = feed->step < end && pthread_create(&feed->reader, NULL, read_batch, feed) == 0;
  return NULL;
}

const char *kerf_feed_text(const kerf_feed *feed) {
  kerf_text text = {.arena = &feed->scope->arena};
  kerf_text_printf(&text, "batches of %" PRId64 " from %" PRId64 " examples, ", feed->examples,
                   feed->order.count);
  if (feed->order.is_shuffled)
    kerf_text_printf(&text, "shuffled with seed %" PRIu64, feed->order.seed);
  else
    kerf_text_printf(&text, "in order");
  return text.data;
}

void kerf_feed_close(kerf_feed *feed) { kerf_status_free(finish_reading(feed)); }

void kerf_feed_mark_arguments(const kerf_feed *feed, bool *is_data) {
  for (int i = 0; i < feed->columns.count; i++) is_data[feed->columns.at[i].argument] = true;
}

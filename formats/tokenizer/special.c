// Gathers the added and special tokens from all the files that may list them, and gives them ids.
#include <stdlib.h>
#include <string.h>

#include "base/shape.h"
#include "base/text.h"
#include "formats/tokenizer/loader.h"

static const char *const role_keys[] = {"bos_token", "eos_token", "unk_token",  "sep_token",
                                        "pad_token", "cls_token", "mask_token", NULL};

typedef KERF_ARRAY(kerf_added_spec) spec_list;

static kerf_added_spec role_spec(const kerf_tokenizer_loader *l, kerf_token_role role) {
  const json_t *value = json_object_get(l->settings, role_keys[role]);
  kerf_added_spec spec = kerf_added_spec_of(value, -1, true);
  if (!value) spec.content = l->class->roles[role];
  return spec;
}

const char *kerf_role_token(const kerf_tokenizer_loader *l, kerf_token_role role) {
  return role_spec(l, role).content;
}

static void push_named(kerf_arena *arena, spec_list *list, kerf_added_spec spec) {
  if (spec.content) KERF_PUSH(arena, *list, spec);
}

// Those with a role come first, and `role_count` counts them.
static spec_list special_tokens(const kerf_tokenizer_loader *l, int *role_count) {
  kerf_arena *arena = l->source.arena;
  spec_list list = {0};
  for (kerf_token_role role = 0; role < KERF_ROLE_COUNT; role++)
    push_named(arena, &list, role_spec(l, role));
  json_t *extra = json_object_get(l->settings, "extra_special_tokens");
  const char *key;
  const json_t *value;
  json_object_foreach(l->settings, key, value) {
    if (kerf_ends_with(key, "_token") && !kerf_is_listed(key, role_keys))
      push_named(arena, &list, kerf_added_spec_of(value, -1, true));
  }
  json_object_foreach(extra, key, value) {
    push_named(arena, &list, kerf_added_spec_of(value, -1, true));
  }
  *role_count = list.count;
  if (!json_array_size(extra)) extra = json_object_get(l->settings, "additional_special_tokens");
  for (size_t i = 0; i < json_array_size(extra); i++)
    push_named(arena, &list, kerf_added_spec_of(json_array_get(extra, i), -1, true));
  for (const char *const *name = l->class->extra_tokens; !extra && name && *name; name++)
    push_named(arena, &list, (kerf_added_spec){*name, .special = true});
  return list;
}

static bool has_token(const spec_list *list, int count, const char *content) {
  for (int i = 0; content && i < count; i++)
    if (strcmp(list->at[i].content, content) == 0) return true;
  return false;
}

static void push_from_whole(const kerf_tokenizer_loader *l, spec_list *list) {
  const json_t *tokens = json_object_get(l->whole, "added_tokens");
  for (size_t i = 0; i < json_array_size(tokens); i++) {
    const json_t *token = json_array_get(tokens, i);
    int64_t id = kerf_json_get_count(json_object_get(token, "id"), -1);
    KERF_PUSH(l->source.arena, *list, kerf_added_spec_of(token, id, false));
  }
}

// Of two tokens with one id, the one that was listed later comes first.
static int by_listed_id(const void *a, const void *b) {
  const kerf_added_spec *x = *(const kerf_added_spec *const *)a;
  const kerf_added_spec *y = *(const kerf_added_spec *const *)b;
  return x->token.id != y->token.id ? x->token.id - y->token.id : (x < y) - (x > y);
}

// The tokens that the files list with ids, in the order of those.
static spec_list listed_tokens(const kerf_tokenizer_loader *l, const spec_list *special) {
  kerf_arena *arena = l->source.arena;
  spec_list all = {0}, ordered = {0};
  json_t *decoder = json_object_get(l->settings, "added_tokens_decoder");
  const char *key;
  const json_t *value;
  json_object_foreach(decoder, key, value) {
    KERF_PUSH(arena, all, kerf_added_spec_of(value, strtoll(key, NULL, 10), false));
  }
  json_object_foreach(l->added_ids, key, value) {
    bool is_special = has_token(special, special->count, key);
    KERF_PUSH(arena, all, kerf_added_spec_of(NULL, kerf_json_get_count(value, -1), is_special));
    all.at[all.count - 1].content = key;
  }
  if (!decoder) push_from_whole(l, &all);
  const kerf_added_spec **order = KERF_NEW(arena, const kerf_added_spec *, all.count);
  for (int i = 0; i < all.count; i++) order[i] = &all.at[i];
  qsort(order, (size_t)all.count, sizeof(kerf_added_spec *), by_listed_id);
  for (int i = 0; i < all.count; i++)
    if (i == 0 || order[i]->token.id != order[i - 1]->token.id)
      KERF_PUSH(arena, ordered, *order[i]);
  return ordered;
}

typedef struct registry {
  kerf_tokenizer_loader *loader;
  KERF_ARRAY(kerf_added_spec *) specs;
  int32_t next_id;
} registry;

static kerf_added_spec *find_added(const kerf_tokenizer_loader *l, const char *content) {
  return kerf_map_get(&l->added, content, strlen(content));
}

// A token keeps the id that the vocabulary or an earlier entry gave it, and else takes the next.
static kerf_status enter(registry *r, kerf_added_spec spec) {
  const kerf_tokenizer_source *source = &r->loader->source;
  if (!spec.content || strlen(spec.content) > KERF_MAX_ADDED_BYTES)
    return KERF_BAD_TOKENIZER(source, "an added token needs a content of at most %d bytes",
                              KERF_MAX_ADDED_BYTES);
  int length = (int)strlen(spec.content);
  if (length == 0) return NULL;
  const kerf_piece *piece = kerf_vocabulary_find(&source->tokenizer->model, spec.content, length);
  kerf_added_spec *known = find_added(r->loader, spec.content);
  spec.token.id = known ? known->token.id : piece ? piece->id : r->next_id;
  if (!known) {
    known = KERF_NEW(source->arena, kerf_added_spec, 1);
    kerf_map_put(&r->loader->added, source->arena, spec.content, (size_t)length, known);
    KERF_PUSH(source->arena, r->specs, known);
  }
  *known = spec;
  r->next_id = (int32_t)kerf_max(r->next_id, spec.token.id + 1);
  source->tokenizer->id_limit = (int32_t)kerf_max(source->tokenizer->id_limit, r->next_id);
  return NULL;
}

// A template's token must be one that the files know, since the model has no row for a new one.
static kerf_status find_role_id(const kerf_tokenizer_loader *l, kerf_token_role role,
                                int32_t *out) {
  const char *content = kerf_role_token(l, role);
  if (!content) return KERF_ERROR_IN(l->settings_path, KERF_INVALID, "needs a %s", role_keys[role]);
  const kerf_added_spec *added = find_added(l, content);
  if (added) *out = added->token.id;
  return added ? NULL : kerf_vocabulary_id(&l->source, content, out);
}

static kerf_status set_template(const kerf_tokenizer_loader *l) {
  const json_t *given = json_object_get(l->whole, "post_processor");
  kerf_template_kind kind = l->class->template;
  if (kind == KERF_TEMPLATE_OF_FILE ||
      (kind == KERF_TEMPLATE_OF_FILE_OR_BERT && json_is_object(given)))
    return kerf_template_read(&l->source, given);
  int32_t first = 0, separator = 0;
  KERF_TRY(find_role_id(l, l->class->first, &first));
  KERF_TRY(find_role_id(l, l->class->separator, &separator));
  if (kind == KERF_TEMPLATE_OF_ROBERTA)
    kerf_template_set_roberta(&l->source, first, separator);
  else
    kerf_template_set_bert(&l->source, first, separator);
  return NULL;
}

kerf_status kerf_tokenizer_add_tokens(kerf_tokenizer_loader *l) {
  registry r = {l, .next_id = (int32_t)l->source.tokenizer->model.pieces.count};
  int role_count = 0;
  spec_list own = {0}, special = special_tokens(l, &role_count);
  spec_list listed = listed_tokens(l, &special);
  if (!l->class->model) push_from_whole(l, &own);
  for (int i = 0; i < own.count; i++) KERF_TRY(enter(&r, own.at[i]));
  for (int i = 0; i < listed.count; i++) {
    listed.at[i].special |= has_token(&special, role_count, listed.at[i].content);
    KERF_TRY(enter(&r, listed.at[i]));
  }
  KERF_TRY(set_template(l));
  for (int i = 0; i < special.count; i++)
    if (!find_added(l, special.at[i].content)) KERF_TRY(enter(&r, special.at[i]));
  kerf_tokenizer *tokenizer = l->source.tokenizer;
  const char *mask = kerf_role_token(l, KERF_ROLE_MASK);
  tokenizer->mask_id = mask && find_added(l, mask) ? find_added(l, mask)->token.id : -1;
  for (int i = 0; i < r.specs.count; i++) {
    const char *text = kerf_arena_printf(l->source.arena, "%s", r.specs.at[i]->content);
    KERF_PUSH(l->source.arena, tokenizer->spellings,
              (kerf_spelling){text, r.specs.at[i]->token.id, (int32_t)strlen(text)});
  }
  bool splits_special = kerf_json_get_flag(l->settings, "split_special_tokens", false);
  for (int i = 0; i < r.specs.count; i++)
    if (!splits_special || !r.specs.at[i]->special)
      KERF_TRY(kerf_added_token_add(&l->source, r.specs.at[i]));
  return NULL;
}

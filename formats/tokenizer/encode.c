// Takes a text through a tokenizer's stages.
#include "base/shape.h"
#include "formats/tokenizer/stages.h"
#include "formats/tokenizer/unicode.h"

enum { FIRST_BYTES_PER_TOKEN = 8, GROWTH = 8 };

typedef struct pass {
  const kerf_tokenizer *tokenizer;
  kerf_tokenizing *work;
  int enough;  // No word is begun once there are more tokens than this.
  int words;
  int unread;  // Where the first word that was not begun is in the text; 0 if there is none.
} pass;

static bool wants(pass *p, kerf_span text, int at) {
  if (p->work->tokens.count <= p->enough) return true;
  if (!p->unread) p->unread = text.origins[at].begin;
  return false;
}

static void end_word(pass *p, int first_token) {
  for (int i = first_token; i < p->work->tokens.count; i++) p->work->tokens.at[i].word = p->words;
  p->words++;
}

static void put_words(pass *p, kerf_span text) {
  const kerf_word_model *model = &p->tokenizer->model;
  kerf_spans words = kerf_split_words(p->tokenizer, p->work, text);
  for (int i = 0; i < words.count && wants(p, words.at[i], 0); i++) {
    int first_token = p->work->tokens.count;
    model->tokenize(model, p->work, words.at[i]);
    end_word(p, first_token);
  }
}

// Puts the text's added tokens, and hands what is between them to `put_rest`.
static void put_around(pass *p, const kerf_added_tokens *added, kerf_span text,
                       void (*put_rest)(pass *p, kerf_span text)) {
  for (int done = 0; done < text.length && wants(p, text, done);) {
    kerf_extent found = {text.length, text.length};
    const kerf_added_token *token = kerf_added_token_find(added, text, done, &found);
    if (found.begin > done) put_rest(p, kerf_span_part(text, done, found.begin));
    if (!token) return;
    kerf_put_token(p->work, token->id, text, found.begin, found.end);
    end_word(p, p->work->tokens.count - 1);
    done = found.end;
  }
}

static void put_normalized(pass *p, kerf_span text) {
  put_around(p, &p->tokenizer->normalized_added, kerf_normalize(p->tokenizer, p->work, text),
             put_words);
}

static kerf_status check(kerf_string text) {
  if (text.length > KERF_MAX_TEXT_BYTES)
    return KERF_ERROR(KERF_INVALID, "the text is past the limit of %d MB",
                      KERF_MAX_TEXT_BYTES >> 20);
  size_t valid = kerf_utf8_valid_prefix(text.bytes, text.length);
  if (valid == text.length) return NULL;
  return KERF_ERROR(KERF_INVALID, "the text is not valid UTF-8: byte %zu is 0x%02X", valid,
                    (uint8_t)text.bytes[valid]);
}

// Returns whether the first `length` bytes settle the tokens that are wanted. Nothing reaches back
// further than an added token does with the spaces that it takes, but for a regular expression.
static bool put_start(pass p, kerf_string text, int length) {
  while ((size_t)length < text.length && kerf_utf8_continues(text.bytes[length])) length++;
  *p.work = (kerf_tokenizing){p.work->arena};
  kerf_span span = kerf_span_of(p.work->arena, text.bytes, length);
  put_around(&p, &p.tokenizer->raw_added, span, put_normalized);
  return p.work->status || (size_t)length == text.length ||
         (p.unread && kerf_span_skip_space(span, p.unread) + KERF_MAX_ADDED_BYTES < length);
}

// The same for the last `length` bytes. Words that begin near the cut may differ, and are dropped.
static bool put_end(pass p, kerf_string text, int length) {
  int skipped = (int)text.length - length, wanted = p.enough;
  while (skipped > 0 && kerf_utf8_continues(text.bytes[skipped])) skipped--;
  p.enough = INT32_MAX;
  put_start(p, (kerf_string){text.bytes + skipped, text.length - skipped},
            (int)text.length - skipped);
  if (p.work->status || skipped == 0) return true;
  kerf_token *tokens = p.work->tokens.at;
  int count = p.work->tokens.count, first = 0;
  while (first < count && (tokens[first].begin < KERF_MAX_ADDED_BYTES || first == 0 ||
                           tokens[first].word == tokens[first - 1].word))
    first++;
  for (int i = first; i < count; i++) {
    tokens[i - first] = tokens[i];
    tokens[i - first].begin += skipped;
    tokens[i - first].end += skipped;
  }
  p.work->tokens.count -= first;
  return p.work->tokens.count > wanted;
}

// Of a long text it reads no more than it must.
static kerf_status tokenize(pass p, kerf_string text, bool cuts_start) {
  KERF_TRY(check(text));
  int64_t length = (int64_t)p.enough * FIRST_BYTES_PER_TOKEN + 2L * KERF_MAX_ADDED_BYTES;
  if (p.tokenizer->has_regex) length = KERF_MAX_TEXT_BYTES;
  kerf_arena_mark mark = kerf_arena_here(p.work->arena);
  bool (*put)(pass, kerf_string, int) = cuts_start ? put_end : put_start;
  for (; !put(p, text, (int)kerf_min(length, (int64_t)text.length)); length *= GROWTH)
    kerf_arena_rewind(p.work->arena, mark);
  return p.work->status;
}

static kerf_status tokenize_both(const kerf_tokenizer *tokenizer,
                                 const kerf_encode_request *request, int enough,
                                 kerf_tokenizing texts[2]) {
  bool cuts_start = tokenizer->cuts_start != request->cuts_other_side;
  KERF_TRY(tokenize((pass){tokenizer, &texts[0], enough}, request->text, cuts_start));
  if (request->second.bytes)
    KERF_TRY_IN(tokenize((pass){tokenizer, &texts[1], enough}, request->second, cuts_start),
                "reading the second text of a pair");
  return NULL;
}

// The longer text gives way first. If both must, it keeps the odd token.
static void shorten(int counts[2], int room) {
  int longer = counts[0] > counts[1] ? 0 : 1;
  counts[!longer] = (int)kerf_min(counts[!longer], room / 2);
  counts[longer] = room - counts[!longer];
}

static void fill(const kerf_template *template, const kerf_tokenizing texts[2], const int counts[2],
                 kerf_token *out) {
  for (int e = 0; e < template->count; e++) {
    kerf_token entry = template->at[e];
    if (entry.text < 0) *out++ = entry;
    for (int i = 0; entry.text >= 0 && i < counts[entry.text]; i++, out++) {
      *out = texts[entry.text].tokens.at[i];
      out->type = entry.type;
      out->text = entry.text;
    }
  }
}

kerf_status kerf_tokenizer_encode(const kerf_tokenizer *tokenizer, kerf_arena *arena,
                                  const kerf_encode_request *request, kerf_encoding *out) {
  bool is_pair = request->second.bytes;
  const kerf_template *template = is_pair ? &tokenizer->pair : &tokenizer->single;
  int specials = template->count - 1 - is_pair;
  int room = request->max_tokens ? request->max_tokens - specials : INT32_MAX;
  if (room < 0)
    return KERF_ERROR(KERF_INVALID, "a limit of %d tokens is less than the %d special ones",
                      request->max_tokens, specials);
  kerf_tokenizing texts[2] = {{arena}, {arena}};
  KERF_TRY(tokenize_both(tokenizer, request, room, texts));
  if (room % 2 && texts[0].tokens.count > room && texts[1].tokens.count > room)
    KERF_TRY(tokenize_both(tokenizer, request, INT32_MAX, texts));  // To see which is the longer.
  int counts[2] = {texts[0].tokens.count, texts[1].tokens.count};
  out->truncated = counts[0] + counts[1] > room;
  if (out->truncated) shorten(counts, room);
  for (int t = 0; t < 2 && tokenizer->cuts_start != request->cuts_other_side; t++)
    if (counts[t] < texts[t].tokens.count) texts[t].tokens.at += texts[t].tokens.count - counts[t];
  out->count = specials + counts[0] + counts[1];
  kerf_token *tokens = KERF_NEW(arena, kerf_token, out->count);
  fill(template, texts, counts, tokens);
  out->tokens = tokens;
  return NULL;
}

bool kerf_tokenizer_cuts_start(const kerf_tokenizer *tokenizer) { return tokenizer->cuts_start; }
bool kerf_tokenizer_pads_start(const kerf_tokenizer *tokenizer) { return tokenizer->pads_start; }

int kerf_tokenizer_max_tokens(const kerf_tokenizer *tokenizer) { return tokenizer->max_tokens; }

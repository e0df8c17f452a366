// Transformers' tokenizer classes: the stages that each builds, and which one a folder gets.
#include <string.h>

#include "base/text.h"
#include "formats/tokenizer/loader.h"

#define SPACE_MARK "\xE2\x96\x81"

typedef kerf_status (*stage_reader)(const kerf_tokenizer_source *source, const json_t *json);

// Takes the stage over, which is NULL if there was no memory for it.
static kerf_status add_stage(kerf_tokenizer_loader *l, stage_reader read, json_t *stage) {
  json_decref(l->stage);
  l->stage = stage;
  return stage ? read(&l->source, stage) : kerf_out_of_memory();
}

static kerf_status normalize(kerf_tokenizer_loader *l, const char *type) {
  return add_stage(l, kerf_normalizer_read, json_pack("{ss}", "type", type));
}

// `kind` is "String" or "Regex".
static kerf_status replace(kerf_tokenizer_loader *l, const char *kind, const char *pattern,
                           const char *content) {
  return add_stage(l, kerf_normalizer_read,
                   json_pack("{ss, s{ss}, ss}", "type", "Replace", "pattern", kind, pattern,
                             "content", content));
}

static kerf_status mark_spaces(kerf_tokenizer_loader *l, const char *scheme, bool splits) {
  return add_stage(l, kerf_splitter_read,
                   json_pack("{ss, ss, ss, sb}", "type", "Metaspace", "replacement", SPACE_MARK,
                             "prepend_scheme", scheme, "split", splits));
}

static bool flag(const kerf_tokenizer_loader *l, const char *key, bool fallback) {
  return kerf_json_get_flag(l->settings, key, fallback);
}

// The first Precompiled normalizer, which is all that such a class keeps; or NULL.
static const json_t *find_charsmap(const kerf_tokenizer_loader *l) {
  const json_t *normalizer = json_object_get(l->whole, "normalizer");
  if (json_object_get(normalizer, "precompiled_charsmap")) return normalizer;
  const json_t *members = json_object_get(normalizer, "normalizers");
  for (size_t i = 0; i < json_array_size(members); i++)
    if (json_object_get(json_array_get(members, i), "precompiled_charsmap"))
      return json_array_get(members, i);
  return NULL;
}

static kerf_status build_bert(kerf_tokenizer_loader *l, const json_t *model) {
  kerf_normalizer_add_bert(&l->source, l->settings);
  kerf_splitter_add_bert(&l->source);
  return kerf_load_wordpiece(l, model);
}

static kerf_status build_gpt2(kerf_tokenizer_loader *l, const json_t *model) {
  kerf_splitter_add_byte_level(&l->source, flag(l, "add_prefix_space", false), true);
  return kerf_load_bpe(l, model);
}

static kerf_status build_qwen(kerf_tokenizer_loader *l, const json_t *model) {
  static const char words[] =
      "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}|"
      " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+";
  KERF_TRY(normalize(l, "NFC"));
  KERF_TRY(add_stage(l, kerf_splitter_read,
                     json_pack("{ss, s{ss}}", "type", "Split", "pattern", "Regex", words)));
  kerf_splitter_add_byte_level(&l->source, flag(l, "add_prefix_space", false), false);
  return kerf_load_bpe(l, model);
}

static kerf_status load_bpe_with_bytes(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(kerf_load_bpe(l, model));
  l->source.tokenizer->model.byte_fallback = l->source.tokenizer->model.fuse_unknown = true;
  return NULL;
}

static kerf_status build_llama(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(mark_spaces(l,
                       !flag(l, "add_prefix_space", true) ? "never"
                       : flag(l, "legacy", false)         ? "always"
                                                          : "first",
                       false));
  return load_bpe_with_bytes(l, model);
}

static kerf_status build_gemma(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(replace(l, "String", " ", SPACE_MARK));
  KERF_TRY(load_bpe_with_bytes(l, model));
  const char *unknown = kerf_role_token(l, KERF_ROLE_UNKNOWN);
  return unknown ? kerf_vocabulary_id(&l->source, unknown, &l->source.tokenizer->model.unknown)
                 : NULL;
}

static kerf_status build_sentencepiece(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(kerf_load_unigram(l, model));
  kerf_splitter_add_sentencepiece(&l->source, flag(l, "add_prefix_space", true));
  return kerf_normalizer_read(&l->source, find_charsmap(l));
}

static kerf_status build_albert(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(replace(l, "String", "``", "\""));
  KERF_TRY(replace(l, "String", "''", "\""));
  if (!flag(l, "keep_accents", false)) {
    KERF_TRY(normalize(l, "NFKD"));
    KERF_TRY(normalize(l, "StripAccents"));
  }
  if (flag(l, "do_lower_case", true)) kerf_normalizer_add_lower_case(&l->source);
  return build_sentencepiece(l, model);
}

static kerf_status build_deberta(kerf_tokenizer_loader *l, const json_t *model) {
  KERF_TRY(kerf_load_unigram(l, model));
  if (flag(l, "do_lower_case", false)) kerf_normalizer_add_lower_case(&l->source);
  const json_t *charsmap = find_charsmap(l);
  KERF_TRY(charsmap ? kerf_normalizer_read(&l->source, charsmap)
                    : replace(l, "Regex", "\\s{2,}|[\\n\\r\\t]", " "));
  if (!charsmap) KERF_TRY(normalize(l, "NFC"));
  KERF_TRY(add_stage(l, kerf_normalizer_read,
                     json_pack("{ss, sb}", "type", "Strip", "strip_left", false)));
  if (charsmap) KERF_TRY(replace(l, "Regex", " {2,}", " "));
  if (flag(l, "split_by_punct", false))
    KERF_TRY(add_stage(l, kerf_splitter_read, json_pack("{ss}", "type", "Punctuation")));
  return mark_spaces(l, flag(l, "add_prefix_space", true) ? "always" : "first", true);
}

#define ROLES(...) ((const char *const[KERF_ROLE_COUNT]){__VA_ARGS__})
#define BERT_ROLES ROLES(NULL, NULL, "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]")
#define ROBERTA_ROLES(unknown) ROLES("<s>", "</s>", unknown, "</s>", "<pad>", "<s>", "<mask>")
#define BY_CLASS(template) template, KERF_ROLE_CLASS, KERF_ROLE_SEPARATOR
#define BY_ENDS KERF_TEMPLATE_OF_ROBERTA, KERF_ROLE_BEGIN, KERF_ROLE_END
#define END_OF_TEXT "<|endoftext|>"

static const kerf_tokenizer_class generic_class = {.build = kerf_load_whole, ROLES(NULL)};
static const kerf_tokenizer_class classes[] = {
    {KERF_NAMES("Bert", "MobileBert", "SqueezeBert", "Electra", "ConvBert", "DPRContextEncoder",
                "DPRQuestionEncoder"),
     "WordPiece", build_bert, BERT_ROLES, BY_CLASS(KERF_TEMPLATE_OF_BERT), .gives_types = true},
    {KERF_NAMES("DistilBert"), "WordPiece", build_bert, BERT_ROLES,
     BY_CLASS(KERF_TEMPLATE_OF_BERT)},
    {KERF_NAMES("MPNet"), "WordPiece", build_bert, ROBERTA_ROLES("[UNK]"),
     BY_CLASS(KERF_TEMPLATE_OF_ROBERTA)},
    {KERF_NAMES("Roberta", "Bart"), "BPE", build_gpt2, ROBERTA_ROLES("<unk>"),
     BY_CLASS(KERF_TEMPLATE_OF_ROBERTA)},
    {KERF_NAMES("XLMRoberta"), "Unigram", build_sentencepiece, ROBERTA_ROLES("<unk>"), BY_ENDS,
     .unknown_id = 3},
    {KERF_NAMES("Camembert"), "Unigram", build_sentencepiece, ROBERTA_ROLES("<unk>"), BY_ENDS,
     .unknown_id = -1, .extra_tokens = KERF_NAMES("<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED")},
    {KERF_NAMES("Albert"), "Unigram", build_albert,
     ROLES("[CLS]", "[SEP]", "<unk>", "[SEP]", "<pad>", "[CLS]", "[MASK]"),
     BY_CLASS(KERF_TEMPLATE_OF_FILE_OR_BERT), .unknown_id = 1},
    {KERF_NAMES("DebertaV2"), "Unigram", build_deberta,
     ROLES("[CLS]", "[SEP]", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"),
     BY_CLASS(KERF_TEMPLATE_OF_BERT), .gives_types = true, .unknown_id = -1},
    {KERF_NAMES("GPT2"), "BPE", build_gpt2, ROLES(END_OF_TEXT, END_OF_TEXT, END_OF_TEXT)},
    {KERF_NAMES("Qwen2"), "BPE", build_qwen,
     ROLES(NULL, END_OF_TEXT, END_OF_TEXT, NULL, END_OF_TEXT)},
    {KERF_NAMES("Llama"), "BPE", build_llama, ROLES("<s>", "</s>", "<unk>"), .pads_start = true},
    {KERF_NAMES("Gemma"), "BPE", build_gemma,
     ROLES("<bos>", "<eos>", "<unk>", NULL, "<pad>", NULL, "<mask>"), .pads_start = true},
};

// Transformers' other classes, which have rules that their files do not state. It gives the generic
// class for a name that it does not know.
static const char other_classes[] =
    " Barthez Bartpho BertGeneration BertJapanese Bertweet BigBird BioGpt Blenderbot"
    " BlenderbotSmall ByT5 CLIP CTRL Canine Clvp CodeGen CodeLlama Cohere Cpm CpmAnt DPRReader"
    " Deberta Dia Ergo Esm Esmc FNet FSMT FastSpeech2Conformer Flaubert Funnel"
    " GPTNeoX GPTNeoXJapanese GPTSw3 Herbert Lasr LayoutLMv2 LayoutLMv3 LayoutXLM Luke"
    " M2M100 MBart MBart50 MLuke Marian MarkupLM Mgpstr MyT5 Nllb Nougat OpenAIGPT PLBart Parakeet"
    " Pegasus Perceiver Phobert Pop2Piano ProphetNet Qwen3_5 Rag Reformer RemBert RoCBert"
    " RoFormer SeamlessM4T Siglip Siglip2 Speech2Text SpeechT5 Splinter T5 Tapas Tipsv2 Udop"
    " VideoPrism Vits Wav2Vec2CTC Wav2Vec2PhonemeCTC Whisper XGLM XLM XLNet ";

static bool splits_bytes(const json_t *splitter) {
  const json_t *members = json_object_get(splitter, "pretokenizers");
  bool found = strcmp(kerf_json_get_text(splitter, "type", ""), "ByteLevel") == 0;
  for (size_t i = 0; i < json_array_size(members); i++)
    found |= splits_bytes(json_array_get(members, i));
  return found;
}

static const char *class_name(const kerf_tokenizer_loader *l) {
  static const struct {
    const char *model_type, *name;
    bool overrules;  // The class that the files name.
  } by_type[] = {{"roberta", "RobertaTokenizer"},
                 {"xlm-roberta", "XLMRobertaTokenizer"},
                 {"camembert", "CamembertTokenizer"},
                 {"mpnet", "MPNetTokenizer"},
                 {"albert", "AlbertTokenizer"},
                 {"deberta-v2", "DebertaV2Tokenizer"},
                 {"gte", "XLMRobertaTokenizer"},
                 {"gemma3_text", "GemmaTokenizer"},
                 {"qwen3", "Qwen2Tokenizer"},
                 {"qwen2", "Qwen2Tokenizer", true},
                 {"llama", ""},
                 {"mistral", "", true},
                 {"modernbert", "", true}};
  const char *type = kerf_json_get_text(l->config, "model_type", "");
  const char *name = l->config || !l->whole ? "BertTokenizer" : "";
  for (size_t i = 0; i < KERF_COUNT(by_type); i++) {
    if (strcmp(type, by_type[i].model_type) != 0) continue;
    name = by_type[i].name;
    if (by_type[i].overrules) return name;
  }
  name = kerf_json_get_text(l->settings, "tokenizer_class",
                            kerf_json_get_text(l->config, "tokenizer_class", name));
  bool is_misnamed = kerf_starts_with(name, "LlamaTokenizer") &&
                     splits_bytes(json_object_get(l->whole, "pre_tokenizer"));
  return is_misnamed ? "" : name;
}

kerf_status kerf_tokenizer_choose_class(kerf_tokenizer_loader *l) {
  const char *name = class_name(l);
  l->class = &generic_class;
  if (!kerf_ends_with(name, "Tokenizer") && !kerf_ends_with(name, "TokenizerFast")) return NULL;
  const char *stem = kerf_arena_string(l->source.arena, name, strstr(name, "Tokenizer") - name);
  for (size_t i = 0; i < KERF_COUNT(classes); i++)
    if (kerf_is_listed(stem, classes[i].names)) l->class = &classes[i];
  if (!strstr(other_classes, kerf_arena_printf(l->source.arena, " %s ", stem))) return NULL;
  return KERF_ERROR_IN(l->settings_path, KERF_UNSUPPORTED,
                       "the tokenizer_class %s is not supported. If tokenizer.json describes it "
                       "fully, set the class to PreTrainedTokenizerFast",
                       name);
}

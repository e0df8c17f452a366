#include "formats/records/records.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/formats/scratch.h"

#define BYTES(literal) ((kerf_string){literal, sizeof(literal) - 1})

// Each text is followed by a bar.
static kerf_status read_all(const char *name, kerf_string content, kerf_records_options options,
                            kerf_text *out) {
  options.path = scratch_write(scratch_folder(), name, content.bytes, content.length);
  *out = (kerf_text){.arena = &test_arena};
  kerf_text_append(out, "", 0);
  kerf_records *records;
  kerf_status status = kerf_records_open(&options, &records);
  for (kerf_record r; !status && !(status = kerf_records_next(records, &r)) && r.text.bytes;) {
    kerf_string text = r.text;
    kerf_text_append(out, text.bytes, text.length);
    kerf_text_append(out, "|", 1);
  }
  kerf_records_close(records);
  return status;
}

static bool reads_as(const char *name, kerf_string content, kerf_records_options options,
                     kerf_string want) {
  kerf_text got;
  if (!test_is_ok(read_all(name, content, options, &got))) return false;
  if (got.length == want.length && memcmp(got.data, want.bytes, want.length) == 0) return true;
  printf("\n  %s gave: %.200s\n", name, got.data);
  return false;
}

#define READS_WITH(name, content, want, ...) \
  CU_ASSERT(reads_as(name, BYTES(content), (kerf_records_options){__VA_ARGS__}, BYTES(want)))
#define READS(name, field_name, content, want) \
  READS_WITH(name, content, want, .fields = KERF_NAMES(field_name))
#define REFUSES(name, field_name, content, part)                                               \
  EXPECT_ERROR(                                                                                \
      read_all(name, BYTES(content), (kerf_records_options){.fields = KERF_NAMES(field_name)}, \
               &(kerf_text){0}),                                                               \
      KERF_INVALID, part)

static void keeps_every_line(void) {
  READS("a", NULL, "", "");
  READS("a", NULL, "\n", "|");
  READS("a", NULL, "one\n\n two \n\n", "one|| two ||");
  READS("a", NULL, "one\ntwo", "one|two|");
  READS("a", NULL,
        "ab\x0C\xE2\x80\xA8"
        "c\rd\ne\n",
        "ab\x0C\xE2\x80\xA8"
        "c\rd|e|");
}

static void reads_lines_as_other_systems_save_them(void) {
  READS("a", NULL, "\xEF\xBB\xBF", "");
  READS("a", NULL, "\xEF\xBB\xBFone\r\n\r\n\xEF\xBB\xBFtwo\r\r\n\x1A", "one||two|");
  READS("a", NULL, "one\r\rtwo\r", "one||two|");
  READS("a", NULL, "\xFF\xFEo\0n\0e\0\r\0\n\0\xE9\0", "one|\xC3\xA9|");
  READS_WITH("a", "\0o\0n\0e\0\n", "one|", .encoding = "UTF-16BE");
  CU_ASSERT(reads_as("a", BYTES("caf\xE9 \x80\r\n"),
                     (kerf_records_options){.encoding = "windows-1252"},
                     BYTES("caf\xC3\xA9 \xE2\x82\xAC|")));
}

static void names_the_line_that_is_not_text(void) {
  REFUSES("a", NULL, "one\n\ncaf\xE9\n", "a:3: error: byte 4 of line 3 (0xE9) is not valid UTF-8");
  REFUSES("a", NULL, "one\n\xED\xA0\x80\n", "a:2: ");
  REFUSES("a", NULL,
          "\xFF\xFE"
          "a\0\n\0\0\xD8"
          "b\0",
          "a:2: error: the line is not valid UTF-16LE");
  REFUSES("a", NULL,
          "\xFF\xFE"
          "a\0\n\0b",
          "a:2: ");
  REFUSES("a", NULL, "o\0n\0e\0\n\0", "a:1: error: the line holds a NUL byte");
  REFUSES("a.csv", "t", "t\na\0b\n", "--encoding");
  REFUSES("a", NULL, "\x1F\x8B\x08\0", "cut off");
  REFUSES("a.csv", "text", "PK\3\4", "save the sheet as CSV");
  EXPECT_ERROR(read_all("a", BYTES("a"), (kerf_records_options){.encoding = "x"}, &(kerf_text){0}),
               KERF_INVALID, "unknown encoding 'x'");
}

static void refuses_a_line_past_the_limit(void) {
  kerf_string content = {KERF_NEW(&test_arena, char, KERF_MAX_TEXT_BYTES + 3),
                         KERF_MAX_TEXT_BYTES + 3};
  memset((char *)content.bytes, 'x', content.length);
  ((char *)content.bytes)[1] = '\n';
  EXPECT_ERROR(read_all("a", content, (kerf_records_options){0}, &(kerf_text){0}), KERF_UNSUPPORTED,
               "a:2: error: the line is past the limit");
}

static void reads_a_field_of_jsonl(void) {
  READS("a.jsonl", "t", "{\"t\":\"a\\nb\\u0000\",\"n\":99999999999999999999}\r\n\n{\"t\":\"\"}\n\n",
        "a\nb\0|||");
  READS("a", "m.t", "{\"m\":{\"t\":\"a\"}}\n{\"m.t\":\"b\"}", "a|b|");
  READS("a.jsonl", "t", "{\"x\":NaN,\"y\":[-Infinity],\"t\":\"NaN\"}\n", "NaN|");
  REFUSES("a.jsonl", "t", "{\"t\":NaN}\n", "not a string");
  READS("a.jsonl", NULL, "\"a\"\n\"b\"\n", "a|b|");
  REFUSES("a.jsonl", "t", "{\"t\":\"a\"}\n{\"u\":1,\"v\":2}\n",
          "a.jsonl:2: error: the record has no field 't'; it has 'u', 'v'");
  READS("a.jsonl", "t", "{\"t\":null}\n", "|");
  REFUSES("a.jsonl", NULL, "{\"t\":\"a\"}\n", "--field");
  REFUSES("a.json", "t", "[{\"t\":\"a\"}]\n", "not a JSON object");
  REFUSES("a.jsonl", "t", "{\"t\":\"a\"}\n{\"t\":\"a\n", "a.jsonl:2: error: the line is not one");
}

static void reads_a_column_of_csv(void) {
  READS("a.csv", "t", "id,t\r\n1,\"a, \"\"b\"\"\r\n\r\nc\"\r\n2,\r\n \r\n3, d \r\n,\r\n\r\n",
        "a, \"b\"\n\nc||| d |");
  READS("a.csv", "t", "t;x,y\n1,5;a\n", "1,5|");
  READS("a.csv", "t", "sep=:\nx:t\na:b,c\n", "b,c|");
  READS("a", "t", "\nReport\n,,\nx, \"two\nlines\", T \n", "");
  READS("a", "t", "Report\n,,\nx,\"two\nlines\", T \n1,2,c,,\n", "c|");
  READS("a.csv", "t", "x, t\n1, \"a, b\"\n", "a, b|");
  READS("a.tsv", "t", "t\tx\n\"Yes,\" she said\t1\n5\" nail\t2\n", "\"Yes,\" she said|5\" nail|");
  READS("a.csv", "t", "t\na, b\n\n\"c;d\"\n\n", "a, b||c;d||");
  CU_ASSERT(
      reads_as("a.csv", BYTES("x,t\n"), (kerf_records_options){.format = "lines"}, BYTES("x,t|")));
}

static void refuses_csv_that_it_could_misread(void) {
  REFUSES("a.csv", NULL, "id,t\n1,a\n", "--field");
  REFUSES("a.csv", "text", "id,kind\n1,text\n2,b\n",
          "a.csv:1: error: the header has no column 'text'; it has 'id', 'kind'");
  REFUSES("a.csv", "t", "t,t\n1,a\n", "2 columns named 't'");
  REFUSES("a.csv", "t", "id,t\n1,a\n2,b, c\n", "a.csv:3: error: the row has 3 cells");
  REFUSES("a.csv", "t", "id,t\n1\n", "a.csv:2: error: the row has 1 cell,");
  REFUSES("a.csv", "t", "t,id\na\nb,1\n", "a.csv:2: error: the row has 1 cell,");
  REFUSES("a.csv", "t", "id,t\n1,\"a\n2,b\n", "a.csv:2: error: a quote that opens");
  REFUSES("a.csv", "t", "id,t\n1,\"a\n2,\"b\"\n", "closes in the middle of a cell on line 3");
}

static void refuses_records_that_come_as_plain_lines(void) {
  REFUSES("a", NULL, "\n{\"id\":1,\"t\":\"a\"}\n", "looks like JSON; name the field");
  REFUSES("a.txt", NULL, "[\n {\"t\":\"a\"}\n]\n", "looks like JSON");
  REFUSES("a", NULL, "\"a\"\n\"b\\n\"\n", "--format jsonl");
  REFUSES("a", NULL, "id,t\n1,a\n", "looks like CSV; name the column");
  REFUSES("a.dat", NULL, "Report\n\nid;t\nx;\"a\nb\"\ny;c\n", "looks like CSV");
  REFUSES("a", NULL, "id, t\n1, a\n2, b\n", "--format lines");
  REFUSES("a", NULL, "7\t\"It was\n8\tso, then\n", "looks like TSV");
  READS_WITH("a", "{}\n1,a\n", "{}|1,a|", .format = "lines");
}

static void takes_prose_for_plain_lines(void) {
  READS("a", NULL, "Hello, world\nGood night, moon\n", "Hello, world|Good night, moon|");
  READS("a", NULL, "1,000 came\nNone left\n", "1,000 came|None left|");
  READS("a", NULL, "\"Yes\"\nNo\n", "\"Yes\"|No|");
  READS("a", NULL, "[1]\n{x} is a set\n\"a\n", "[1]|{x} is a set|\"a|");
  READS("a", NULL, "a\nb\nc\nd,e\nf,g\n", "a|b|c|d,e|f,g|");
}

static void refuses_a_quote_that_may_swallow_rows(void) {
#define SWALLOWING "id\tt\n1\t\"a\n2\tb\n\n3\tc\"\n4\td\n"
  REFUSES("a", "t", SWALLOWING,
          "a:2: error: a quote that opens on this line takes in the lines up to 5");
  READS_WITH("a", SWALLOWING, "\"a|b||c\"|d|", .fields = KERF_NAMES("t"), .quoting = "none");
  READS_WITH("a", SWALLOWING, "a\n2\tb\n\n3\tc|d|", .fields = KERF_NAMES("t"), .quoting = "csv");
  REFUSES("a", "t", "t,n\n\"a,1\nb\",2\n", "--quoting none");
  REFUSES("a.tsv", "t", "t\n\"a\nb\"\n", "--quoting none");
  READS("a.tsv", "t", "id\tt\n1\t\"a\nb\"\n", "a\nb|");
  READS("a.csv", "t", "id,t\n1,\"Dear sir\nWell, no\"\n", "Dear sir\nWell, no|");
  READS("a.csv", "t", "id,t\n1,\"a, b\"\n2,\"It cost\n1,000\"\n", "a, b|It cost\n1,000|");
  READS("a.csv", "t", "x,t,y\n\"a, b\",\"c\" ,5\" nail\n", "c|");
  REFUSES("a.csv", "t", "x,t\n\"a \"b\" c\",\"d\"\n", "cell 1 goes on after its closing quote");
}

static void tells_the_header_from_titles_and_rows(void) {
  READS("a", "t", "T\nid,t\n1,a\n2,b\n", "a|b|");
  READS("a", "t", "t,,\nMay\n\nid,x,t\n1,2,a\n", "a|");
  READS("a", "t", "\"Draft\nid,t\n1,a\n", "a|");
  READS("a", "t", "id,T\n1,t\n", "t|");
  REFUSES("a", "t", "T,May\nid,t\n1,a\n", "a:1: error: this line and line 2 could each be");
  REFUSES("a", "t", "t\nx, t\nb\n", "--header-line");
  READS_WITH("a", "t\nx, t\nb\n", "x, t|b|", .fields = KERF_NAMES("t"), .header_line = 1);
  REFUSES("a", "text", "one\ntwo\nText\nfour\n", "a:3: error: this line may be a header below");
  READS_WITH("a", "one\ntwo\nText\nfour\n", "four|", .fields = KERF_NAMES("text"),
             .header_line = 3);
}

static void skips_the_headers_of_joined_files(void) {
  READS("a", "t", "id,t\n1,a\n\xEF\xBB\xBFID,\"t\"\n2,t\n", "a|t|");
  READS("a", "t", ",t\n0,a\n,t\n0,b\n", "a|b|");
  REFUSES("a", "t", "id,t\n1,a\nt,id\nb,2\n", "a:3: error: this line is a second header");
  REFUSES("a", "t", "May,\nid,t\n1,a\nJune,\nid,t\n", "remove the titles");
  REFUSES("a", "t", "t\na\nt\nb\n", "a:3: error: this line may be a text, or the header again");
  READS_WITH("a", "t\na\nt\nb\n", "a|t|b|", .fields = KERF_NAMES("t"), .header_line = 1);
}

static kerf_string encoded(const kerf_text *text, const char *encoding) {
  size_t left = text->length, size = 4 * left + 4, room = size;
  char *from = text->data, *start = KERF_NEW(&test_arena, char, size), *to = start;
  iconv_t encoder = iconv_open(encoding, "UTF-8");
  REQUIRE(iconv(encoder, &from, &left, &to, &room) == 0);
  iconv_close(encoder);
  return (kerf_string){start, size - room};
}

// The files span several blocks, whose edges fall inside characters and line ends.
static void random_tables_read_back_in_every_encoding(void) {
  static const char *const pieces[] = {"a",  " ",  ",",        ";",
                                       "\"", "\n", "\xC3\xA9", "\xF0\x9F\x98\x80"};
  static const char *const ends[] = {"\n", "\r\n", "\r"};
  static const char *const encodings[] = {"UTF-8", "UTF-16", "UTF-32", "UTF-16BE"};
  for (uint64_t seed = 0; seed < KERF_COUNT(ends) * KERF_COUNT(encodings); seed++) {
    kerf_random random = {seed};
    const char *end = ends[seed % KERF_COUNT(ends)];
    char delimiter = ",;\t"[kerf_random_bits(&random) % 3];
    kerf_text file = {.arena = &test_arena}, want = {.arena = &test_arena};
    kerf_text_printf(&file, "n%ct%s", delimiter, end);
    for (int row = 0; row < 12000; row++) {
      kerf_text_printf(&file, "%d%c\"", row, delimiter);
      for (uint64_t left = kerf_random_bits(&random) % 6; left > 0; left--) {
        const char *piece = pieces[kerf_random_bits(&random) % KERF_COUNT(pieces)];
        kerf_text_printf(&want, "%s", piece);
        kerf_text_printf(&file, "%s", *piece == '"' ? "\"\"" : *piece == '\n' ? end : piece);
      }
      kerf_text_printf(&file, "\"%s", end);
      kerf_text_append(&want, "|", 1);
    }
    CU_ASSERT(reads_as("a.csv", encoded(&file, encodings[seed % KERF_COUNT(encodings)]),
                       (kerf_records_options){.fields = KERF_NAMES("t"),
                                              .encoding = encodings[seed % KERF_COUNT(encodings)]},
                       (kerf_string){want.data, want.length}));
  }
}

static void gives_a_pipes_line_without_waiting_for_the_next(void) {
  int ends[2];
  REQUIRE(pipe(ends) == 0 && write(ends[1], "a\nb", 3) == 3);
  atomic_bool cancelled = false;
  kerf_records_options options = {kerf_arena_printf(&test_arena, "/dev/fd/%d", ends[0]),
                                  .cancelled = &cancelled};
  kerf_records *records;
  kerf_record record;
  REQUIRE_OK(kerf_records_open(&options, &records));
  REQUIRE_OK(kerf_records_next(records, &record));
  CU_ASSERT(record.text.length == 1 && record.text.bytes[0] == 'a');
  cancelled = true;
  EXPECT_ERROR(kerf_records_next(records, &record), KERF_SYSTEM, "cancelled");
  kerf_records_close(records);
  close(ends[0]);
  close(ends[1]);
}

TEST_MAIN(TEST(keeps_every_line), TEST(reads_lines_as_other_systems_save_them),
          TEST(names_the_line_that_is_not_text), TEST(refuses_a_line_past_the_limit),
          TEST(reads_a_field_of_jsonl), TEST(reads_a_column_of_csv),
          TEST(refuses_csv_that_it_could_misread), TEST(refuses_records_that_come_as_plain_lines),
          TEST(takes_prose_for_plain_lines), TEST(refuses_a_quote_that_may_swallow_rows),
          TEST(tells_the_header_from_titles_and_rows), TEST(skips_the_headers_of_joined_files),
          TEST(random_tables_read_back_in_every_encoding),
          TEST(gives_a_pipes_line_without_waiting_for_the_next))

// Functions of complex numbers, as formulas of their real and imaginary parts.
#include <stdlib.h>
#include <string.h>

#include "graph/nn/nn.h"

// The operands are a + ib and c + id. The first has the modulus r and the argument p, t is the
// larger part of its root, and m is the size of the larger part of the second.
static const struct function {
  const char *name, *real, *imaginary;
} functions[] = {
    {"add", "a + c", "b + d"},
    {"subtract", "a - c", "b - d"},
    {"negate", "-a", "-b"},
    {"multiply", "a * c - b * d", "a * d + b * c"},
    {"square", "(a - b) * (a + b)", "2 * a * b"},
    {"conj", "a", "-b"},
    {"real", "a"},
    {"imag", "b"},
    {"is_finite", "and(is_finite(a), is_finite(b))"},
    {"maximum", "maximum(a, c)", "a = c ? maximum(b, d) : a > c ? b : d"},
    {"minimum", "minimum(a, c)", "a = c ? minimum(b, d) : a < c ? b : d"},
    {"abs", "r"},  // From here on they are computed in f64.
    {"sign", "r = 0 ? a : a / r", "r = 0 ? b : b / r"},
    {"divide", "m = 0 ? a / m : (a * (c / m) + b * (d / m)) / (c * (c / m) + d * (d / m))",
     "m = 0 ? b / m : (b * (c / m) - a * (d / m)) / (c * (c / m) + d * (d / m))"},
    {"exponential", "exponential(a) * cosine(b)", "b = 0 ? b : exponential(a) * sine(b)"},
    {"exponential_minus_one",
     "exponential_minus_one(a) * cosine(b) - 2 * sine(b / 2) * sine(b / 2)",
     "b = 0 ? b : exponential(a) * sine(b)"},
    {"log", "log(r)", "p"},
    {"log_plus_one",
     "r < 0.5 ? log_plus_one(a * (2 + a) + b * b) / 2 : r > 1e100 ? log(r) : "
     "log((1 + a) * (1 + a) + b * b) / 2",
     "atan2(b, 1 + a)"},
    {"sqrt", "r = 0 ? r : a < 0 ? abs(b) / (2 * t) : t",
     "r = 0 ? b : a < 0 ? sign(p) * t : b / (2 * t)"},
    {"cbrt", "cbrt(r) * cosine(p / 3)", "cbrt(r) * sine(p / 3)"},
    {"power",
     "m = 0 ? m + 1 : r = 0 ? power(r, c) : "
     "exponential(c * log(r) - d * p) * cosine(d * log(r) + c * p)",
     "r * m = 0 ? 0 : exponential(c * log(r) - d * p) * sine(d * log(r) + c * p)"},
    {"sine", "a = 0 ? a : sine(a) * cosh(b)", "cosine(a) * sinh(b)"},
    {"cosine", "cosine(a) * cosh(b)", "a = 0 ? a : -sine(a) * sinh(b)"},
    {"sinh", "sinh(a) * cosine(b)", "b = 0 ? b : cosh(a) * sine(b)"},
    {"cosh", "cosh(a) * cosine(b)", "b = 0 ? b : sinh(a) * sine(b)"},
    {"tanh",
     "abs(a) > 300 ? sign(a) : sinh(a) * cosh(a) / (sinh(a) * sinh(a) + cosine(b) * cosine(b))",
     "sine(b) * cosine(b) / (sinh(a) * sinh(a) + cosine(b) * cosine(b))"},
    {"turn", "-b", "a"},  // Times i, and divided by it.
    {"turn_back", "b", "-a"},
    // The formula for asinh cancels where the real part is negative, so it runs on the other side.
    {"mirror", "c < 0 ? -a : a", "c < 0 ? -b : b"},
};

// In postfix notation, of the operands x and y.
static const struct composite {
  const char *name, *program;
} composites[] = {
    {"rsqrt", "1 x sqrt divide"},
    {"logistic", "1 1 x negate exponential add divide"},
    {"tan", "x turn tanh turn_back"},
    {"asinh", "x x mirror x square x square 1 add sqrt 1 add divide add log_plus_one x mirror"},
    {"acosh", "x x 1 add sqrt x 1 subtract sqrt multiply add log"},
    {"atanh", "x log_plus_one x negate log_plus_one subtract 0.5 multiply"},
    {"asin", "x turn asinh turn_back"},
    {"acos", "1.5707963267948966 x asin subtract"},
    {"atan", "x turn atanh turn_back"},
    {"atan2", "y x turn add x square y square add sqrt divide log turn_back"},
};

static bool is_word(const char *name, const char *word, size_t length) {
  return strlen(name) == length && !strncmp(name, word, length);
}

static const struct function *function_named(const char *word, size_t length) {
  for (size_t i = 0; i < KERF_COUNT(functions); i++)
    if (is_word(functions[i].name, word, length)) return &functions[i];
  return NULL;
}

static kerf_complex evaluate(kerf_builder *b, const struct function *f, kerf_complex x,
                             kerf_complex y) {
  kerf_value *v[8] = {x.real, x.imaginary, y.real, y.imaginary};
  if (f >= function_named("abs", strlen("abs"))) {
    kerf_value *larger = kerf_nn_formula(b, "ab", v, "maximum(abs(a), abs(b))");
    v[4] =
        KERF_FORMULA(b, "abm", (v[0], v[1], larger),
                     "and(m > 0, is_finite(m)) ? m * sqrt(a / m * (a / m) + b / m * (b / m)) : m");
    v[5] = kerf_nn_formula(b, "ab", v, "atan2(b, a)");
    v[6] = kerf_nn_formula(b, "abcdr", v, "sqrt(r / 2 + abs(a) / 2)");
    v[7] = kerf_nn_formula(b, "abcd", v, "maximum(abs(c), abs(d))");
  }
  kerf_value *real = kerf_nn_formula(b, "abcdrptm", v, "%s", f->real);
  return (kerf_complex){
      real, f->imaginary ? kerf_nn_formula(b, "abcdrptm", v, "%s", f->imaginary) : NULL};
}

static bool takes_two(const char *word, size_t length) {
  static const char *const names[] = {"add", "subtract", "multiply", "divide", "mirror"};
  for (size_t i = 0; i < KERF_COUNT(names); i++)
    if (is_word(names[i], word, length)) return true;
  return false;
}

static kerf_complex apply(kerf_builder *b, const char *name, size_t length, kerf_complex x,
                          kerf_complex y) {
  const struct function *f = function_named(name, length);
  if (f) return evaluate(b, f, x, y);
  const char *at = "";
  for (size_t i = 0; i < KERF_COUNT(composites); i++)
    if (is_word(composites[i].name, name, length)) at = composites[i].program;
  kerf_complex stack[8] = {0};
  for (int top = 0; *at; at += length + (at[length] == ' ')) {
    length = strcspn(at, " ");
    if (*at == 'x' || *at == 'y') {
      stack[top++] = *at == 'x' ? x : y;
    } else if (*at <= '9') {
      stack[top++] = (kerf_complex){kerf_build_splat(b, &x.real->type, strtod(at, NULL)),
                                    kerf_build_splat(b, &x.real->type, 0)};
    } else {
      int last = top - 1;
      top -= takes_two(at, length);
      stack[top - 1] = apply(b, at, length, stack[top - 1], stack[last]);
    }
  }
  return stack[0];
}

kerf_complex kerf_complex_convert(kerf_builder *b, kerf_complex z, kerf_dtype dtype) {
  return (kerf_complex){kerf_build_convert(b, z.real, dtype),
                        z.imaginary ? kerf_build_convert(b, z.imaginary, dtype) : NULL};
}

kerf_complex kerf_complex_function(kerf_builder *b, const char *name, kerf_complex x,
                                   kerf_complex y) {
  const struct function *f = function_named(name, strlen(name));
  if (f && f < function_named("abs", strlen("abs"))) return evaluate(b, f, x, y);
  kerf_complex z = apply(b, name, strlen(name), kerf_complex_convert(b, x, KERF_F64),
                         kerf_complex_convert(b, y, KERF_F64));
  return z.real ? kerf_complex_convert(b, z, x.real->type.dtype) : z;
}

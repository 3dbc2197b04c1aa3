#include "svmlight.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

// libc++ converts floats from version 20 on without saying so, but on a Mac the system may be
// older.
#if defined(__cpp_lib_to_chars) || (_LIBCPP_VERSION >= 200000 && !defined(__APPLE__))
#define WM_FLOAT_CHARCONV
#endif

namespace wm::svmlight {
namespace {

// Every power of ten that a double holds exactly.
constexpr double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

// Exponents and indices saturate here: beyond any that a text in memory could make meaningful.
constexpr std::int64_t huge = 1'000'000'000'000'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
bool is_break(char c) { return c == '\n' || c == '\r'; }

// Rounds an unsigned decimal, which is its digits times ten to the `scale`.
double round_decimal(std::string_view decimal, std::int64_t scale) {
#ifdef WM_FLOAT_CHARCONV
  double value;
  const char* first = decimal.data();
  if (std::from_chars(first, first + decimal.size(), value).ec == std::errc()) return value;
#endif
  // Without a decimal point, strtod reads the same in every locale.
  std::string plain;
  for (char c : decimal.substr(0, decimal.find_first_of("eE"))) {
    if (c != '.') plain += c;
  }
  return std::strtod((plain + 'e' + std::to_string(scale)).c_str(), nullptr);
}

class Cursor {
 public:
  explicit Cursor(std::string_view text) : at(text.data()), end(at + text.size()) {}

  bool done() const { return at == end; }
  bool at_line_end() const { return is_break(peek()) || peek() == '#'; }
  bool at_word_end() const { return is_blank(peek()) || at_line_end(); }

  bool take(char c) { return peek() == c && (++at, true); }

  bool take(std::string_view word) {
    return std::string_view(at, end - at).substr(0, word.size()) == word &&
           (at += word.size(), true);
  }

  void skip_blanks() {
    while (is_blank(peek())) ++at;
  }

  void skip_line() {
    while (!is_break(peek())) ++at;
    take('\r');
    if (!done()) take('\n');
  }

  std::string_view take_word() {
    const char* first = at;
    while (!at_word_end()) ++at;
    return {first, std::size_t(at - first)};
  }

  bool take_integer(std::int64_t& value) {
    const char* first = at;
    for (value = 0; is_digit(peek()); ++at) value = std::min(value * 10 + (*at - '0'), huge);
    return at != first;
  }

  // Takes a whole word that is a finite decimal number.
  bool take_number(double& value) {
    const bool negative = take_sign();
    const char* first = at;
    std::uint64_t mantissa = 0;
    const std::int64_t whole = take_digits(mantissa);
    const std::int64_t fraction = take('.') ? take_digits(mantissa) : 0;
    std::int64_t exponent = 0;
    if (take('e') || take('E')) {
      const bool downwards = take_sign();
      if (!take_integer(exponent)) return false;
      if (downwards) exponent = -exponent;
    }
    if (whole + fraction == 0 || !at_word_end()) return false;

    // One operation on two exact doubles is correctly rounded (Clinger, 1990).
    const std::int64_t scale = exponent - fraction;
    if (whole + fraction <= 19 && mantissa <= 1ULL << 53 && std::abs(scale) <= 22) {
      value = scale < 0 ? mantissa / powers_of_ten[-scale] : mantissa * powers_of_ten[scale];
    } else {
      value = round_decimal({first, std::size_t(at - first)}, scale);
    }
    if (negative) value = -value;
    return std::isfinite(value);
  }

 private:
  char peek() const { return done() ? '\n' : *at; }

  bool take_sign() { return !take('+') && take('-'); }

  // The mantissa wraps after 19 digits, where the caller no longer uses it.
  std::int64_t take_digits(std::uint64_t& mantissa) {
    const char* first = at;
    for (; is_digit(peek()); ++at) mantissa = mantissa * 10 + (*at - '0');
    return at - first;
  }

  const char* at;
  const char* end;
};

bool fail(Scan& out, const char* fault, Cursor word) {
  out.fault = fault;
  out.culprit = word.take_word();
  return false;
}

// Sorts the entries from `first` on. Returns an index that occurs twice, or -1.
std::int64_t sort_row(Scan& out, std::size_t first) {
  std::vector<std::pair<std::int32_t, double>> row;
  for (auto i = first; i < out.indices.size(); ++i) row.emplace_back(out.indices[i], out.values[i]);
  std::sort(row.begin(), row.end());
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (i > 0 && row[i].first == row[i - 1].first) return row[i].first;
    out.indices[first + i] = row[i].first;
    out.values[first + i] = row[i].second;
  }
  return -1;
}

Cursor find_pair(Cursor line, std::int64_t wanted) {
  for (; !line.at_line_end(); line.take_word(), line.skip_blanks()) {
    Cursor word = line;
    std::int64_t index;
    word.take('+');
    if (word.take_integer(index) && word.take(':') && index == wanted) break;
  }
  return line;
}

bool scan_pairs(Cursor& text, std::int32_t max_index, Scan& out) {
  const Cursor line = text;
  const std::size_t first = out.indices.size();
  std::int64_t index, previous = -1;
  bool ascending = true;
  for (; !text.at_line_end(); text.skip_blanks()) {
    const Cursor word = text;
    text.take('+');
    if (!text.take_integer(index)) {
      if (!text.take("qid:")) return fail(out, "pair", word);
      text.take_word();
      continue;
    }
    if (index > max_index || !text.take(':')) return fail(out, "pair", word);
    text.skip_blanks();
    double value;
    if (!text.take_number(value)) return fail(out, "pair", word);
    out.indices.push_back(std::int32_t(index));
    out.values.push_back(value);
    ascending &= index > previous;
    previous = index;
  }
  const std::int64_t repeated = ascending ? -1 : sort_row(out, first);
  if (repeated >= 0) return fail(out, "repeat", find_pair(line, repeated));
  out.lengths.push_back(out.indices.size() - first);
  return true;
}

bool scan_leading(Cursor& text, std::int64_t count, Scan& out) {
  for (; count > 0; --count, text.skip_blanks()) {
    const Cursor word = text;
    double value;
    if (!text.take_number(value)) return fail(out, "leading", word);
    out.leading.push_back(value);
  }
  return true;
}

}  // namespace

Scan scan(std::string_view bytes, std::int64_t leading_count, std::int32_t max_index) {
  Scan out;
  const auto pairs = std::count(bytes.begin(), bytes.end(), ':');
  out.values.reserve(pairs);
  out.indices.reserve(pairs);
  for (Cursor text(bytes); !text.done(); text.skip_line(), ++out.line_count) {
    text.take("\xEF\xBB\xBF");  // Joined files have a byte order mark in the middle.
    text.skip_blanks();
    if (text.at_line_end()) continue;
    if (!scan_leading(text, leading_count, out) || !scan_pairs(text, max_index, out)) break;
    out.lines.push_back(out.line_count);
  }
  return out;
}

void append_integer(std::string& text, std::int64_t value) {
  char buffer[24];
  text.append(buffer, std::to_chars(buffer, buffer + sizeof buffer, value).ptr - buffer);
}

void append_number(std::string& text, double value, int digits) {
  const double plain_below = powers_of_ten[digits == 0 ? 15 : digits];
  if (value != 0 && std::abs(value) < plain_below && value == double(std::int64_t(value))) {
    return append_integer(text, std::int64_t(value));
  }
  char buffer[48];
#ifdef WM_FLOAT_CHARCONV
  char* const end = buffer + sizeof buffer;
  const auto written = digits == 0
                           ? std::to_chars(buffer, end, value)
                           : std::to_chars(buffer, end, value, std::chars_format::general, digits);
  text.append(buffer, written.ptr - buffer);
#else
  // Fifteen digits show any shorter form of a number, unless it is subnormal.
  int precision = digits != 0 ? digits : std::isnormal(value) ? 15 : 1;
  do {
    std::snprintf(buffer, sizeof buffer, "%.*g", precision, value);
  } while (digits == 0 && ++precision <= 17 && std::strtod(buffer, nullptr) != value);
  // Whatever else is there is the locale's decimal mark, perhaps of several bytes.
  for (const char* c = buffer; *c; ++c) {
    if (is_digit(*c) || *c == '-' || *c == '+' || *c == 'e') {
      text += *c;
    } else if (text.empty() || text.back() != '.') {
      text += '.';
    }
  }
#endif
}

}  // namespace wm::svmlight

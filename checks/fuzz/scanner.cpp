// The svmlight scanner under libFuzzer: its arrays agree, and each number prints and reads back.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "svmlight.hpp"

namespace {

using namespace wm::svmlight;

constexpr std::int32_t max_index = 2'147'483'646;

void check_rows(const Scan& rows, std::size_t leading_count) {
  assert(rows.lengths.size() == rows.lines.size());
  assert(rows.leading.size() == leading_count * rows.lines.size());
  assert(rows.indices.size() == rows.values.size());
  assert(std::accumulate(rows.lengths.begin(), rows.lengths.end(), 0UL) == rows.values.size());
  auto first = rows.indices.begin();
  for (const std::int64_t length : rows.lengths) {
    const auto last = first + length;
    assert(std::adjacent_find(first, last, std::greater_equal<>()) == last);
    assert(length == 0 || (*first >= 0 && last[-1] <= max_index));
    first = last;
  }
}

void check_number(double value, int digits) {
  assert(std::isfinite(value));
  std::string exact, rounded;
  append_number(exact, value, 0);
  assert(std::strtod(exact.c_str(), nullptr) == value);
  assert(scan(exact, 1, max_index).leading.at(0) == value);
  append_number(rounded, value, digits);
  char expected[48];
  std::snprintf(expected, sizeof expected, "%.*g", digits, value);
  assert(rounded == expected);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  for (const std::size_t leading_count : {0, 1, 3}) {
    const Scan rows = scan({data, size}, leading_count, max_index);
    if (rows.fault.empty()) {
      check_rows(rows, leading_count);
    } else {
      assert(data <= rows.culprit.data() &&
             rows.culprit.data() + rows.culprit.size() <= data + size);
    }
    for (const double value : rows.values) check_number(value, 1 + size % 17);
  }
  return 0;
}

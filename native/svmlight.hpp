// Lines of `number ... index:value ...`, to and from CSR arrays. No locale affects either way.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wm::svmlight {

struct Scan {
  std::vector<double> leading;  // the same count for each row
  std::vector<double> values;
  std::vector<std::int32_t> indices;  // as written, but ascending in each row
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> lines;  // of each row, from 0
  std::int64_t line_count = 0;      // after a fault, the line that holds it
  std::string fault;                // "", "leading", "pair" or "repeat"
  std::string_view culprit;         // the word at fault
};

// Reads up to the end or the first fault. Any bytes are safe.
Scan scan(std::string_view text, std::int64_t leading_count, std::int32_t max_index);

// Appends printf's %g at that many digits, or for 0 digits a text that reads back exactly.
void append_number(std::string& text, double value, int digits);

void append_integer(std::string& text, std::int64_t value);

}  // namespace wm::svmlight

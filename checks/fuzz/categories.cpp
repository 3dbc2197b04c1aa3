// How an exported C file matches a category's text, under libFuzzer. It must agree with a plain
// comparison of the words. An input is the text, a line break, and the category's name.
#include <cassert>
#include <sstream>
#include <string>

#include "helpers.h"  // Written from the export's template by `python -m checks.fuzz`.

namespace {

// Single spaces between the words, and unless the match is exact no ASCII capitals.
std::string normalised(const std::string& text, bool exact) {
  std::istringstream words(text);
  std::string word, joined;
  while (words >> word) joined += (joined.empty() ? "" : " ") + word;
  for (char& letter : joined) {
    if (!exact && letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return joined;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string input = std::string(data, size).c_str();
  const std::size_t cut = input.rfind('\n');
  const std::string text = input.substr(0, cut);
  for (const bool exact : {false, true}) {
    const std::string own = normalised(text, exact);
    const std::string other = normalised(input.substr(cut + 1), exact);
    assert(spells(text.c_str(), own.c_str(), exact));
    assert(spells(text.c_str(), other.c_str(), exact) == (own == other));
  }
  return 0;
}

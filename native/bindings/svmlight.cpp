// Scanning and printing svmlight text.
#include "svmlight.hpp"

#include "arrays.hpp"

namespace wm {
namespace {

nb::tuple scan_svmlight(nb::bytes text, Index leading_count, std::int32_t max_index) {
  const std::string_view bytes(text.c_str(), text.size());
  svmlight::Scan scan;
  {
    nb::gil_scoped_release released;
    scan = svmlight::scan(bytes, leading_count, max_index);
  }
  return nb::make_tuple(
      nb::make_tuple(to_numpy(std::move(scan.leading)), to_numpy(std::move(scan.values)),
                     to_numpy(std::move(scan.indices)), to_numpy(std::move(scan.lengths)),
                     to_numpy(std::move(scan.lines))),
      scan.line_count, scan.fault.c_str(), nb::bytes(scan.culprit.data(), scan.culprit.size()));
}

nb::bytes print_svmlight(In<double, 2> leading, In<double> values, In<Index> indices,
                         In<Index> starts, int leading_digits, int value_digits,
                         bool trailing_space) {
  const Index rows = leading.shape(0), entries = values.size();
  require(Index(starts.size()) == rows + 1 && Index(indices.size()) == entries,
          "the parts of the rows disagree in length");
  require(0 <= leading_digits && leading_digits <= 17 && 0 <= value_digits && value_digits <= 17,
          "a number has from 0 to 17 digits");
  std::string text;
  for (Index row = 0; row < rows; ++row) {
    require(starts(row) >= 0 && starts(row + 1) <= entries, "a row lies outside the entries");
    for (std::size_t column = 0; column < leading.shape(1); ++column) {
      svmlight::append_number(text, leading(row, column), leading_digits);
      text += ' ';
    }
    for (Index entry = starts(row); entry < starts(row + 1); ++entry) {
      svmlight::append_integer(text, indices(entry));
      text += ':';
      svmlight::append_number(text, values(entry), value_digits);
      text += ' ';
    }
    if (!trailing_space && !text.empty() && text.back() == ' ') text.pop_back();
    text += '\n';
  }
  return nb::bytes(text.data(), text.size());
}

}  // namespace

void bind_svmlight(nb::module_& m) {
  m.def("scan_svmlight", scan_svmlight, "text"_a, "leading_count"_a, "max_index"_a);
  m.def("print_svmlight", print_svmlight, "leading"_a, "values"_a, "indices"_a, "starts"_a,
        "leading_digits"_a, "value_digits"_a, "trailing_space"_a);
}

}  // namespace wm

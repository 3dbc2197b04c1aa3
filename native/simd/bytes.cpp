// Rounds rows to the nearest points of a grid of bytes.
#include "columns.hpp"
#include "row.hpp"

namespace wm::WM_ISA {
namespace {

constexpr int L = kLanes<double>;
using Lanes = Vec<double>;

// Adding this and taking it off again rounds to an integer.
constexpr double kRounder = 0x1.8p52;

template <class Row>
void round_row(const Row& row, double origin, double unit, const Bytes& out, Index number) {
  std::uint8_t* bytes = out.values + number * out.stride;
  std::memset(bytes, 0, out.stride);
  Lanes squares{}, errors{};
  const double steps = 1 / unit, least = magnitude(origin) + 1e-300;
  for (Index first = 0; first < row.size; first += L) {
    const Index count = lesser<Index>(L, row.size - first);
    Lanes x = splat(origin);
    if (count == L) x = load_widened(row.values + first);
    for (Index i = 0; count < L && i < count; ++i) x[i] = row.values[first + i];
    const Lanes k =
        lesser(greater((x - origin) * steps, Lanes{}), splat(255.0)) + kRounder - kRounder;
    errors = greater(magnitude(x - origin - unit * k) / (least + unit * k), errors);
    squares += k * k + (x - x);  // NaN if any value is not finite.
    const auto whole = __builtin_convertvector(k, Vec<std::int32_t, 4 * L>);
    const auto narrow = __builtin_convertvector(whole, Vec<std::uint8_t, L>);
    if (Row::kDense && count == L) {
      std::memcpy(bytes + first, &narrow, L);
    } else {
      for (Index i = 0; i < count; ++i) bytes[row.column(first + i)] = narrow[i];
    }
  }
  out.norms[number] = lane_sum(squares);
  out.errors[number] = lane_max(errors) + 0 * out.norms[number];
}

}  // namespace

void to_bytes(const Matrix& matrix, double origin, double unit, const Bytes& out, int threads) {
  constexpr Index kRows = 64;
  with_rows(matrix, [&](const auto& row) {
    parallel_for(ceil_div(matrix.rows, kRows), threads, [&](Index chunk, int) {
      for (Index r = chunk * kRows; r < lesser(matrix.rows, (chunk + 1) * kRows); ++r) {
        round_row(row(r), origin, unit, out, r);
      }
    });
  });
}

}  // namespace wm::WM_ISA

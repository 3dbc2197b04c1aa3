#include "columns.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace wm {
namespace {

// Calls body(values, row) for each row, in chunks of about 64,000 stored values.
template <class Body>
void for_rows(const Matrix& matrix, int threads, const Body& body) {
  const Index stored = matrix.starts ? matrix.starts[matrix.rows] : matrix.rows * matrix.width;
  const Index size = 1 + (1 << 16) / (1 + stored / (1 + matrix.rows));
  with_values(matrix, [&](const auto* values) {
    parallel_for((matrix.rows + size - 1) / size, threads, [&](Index chunk, int) {
      const Index end = std::min(matrix.rows, (chunk + 1) * size);
      for (Index row = chunk * size; row < end; ++row) body(values, row);
    });
  });
}

template <class T, class Visit>
void for_non_zeros(const Matrix& matrix, const T* values, Index row, const Visit& visit) {
  if (matrix.starts) {
    for (Index e = matrix.starts[row]; e < matrix.starts[row + 1]; ++e) {
      if (values[e] != 0) visit(matrix.columns[e], values[e]);
    }
    return;
  }
  // A branch on each value would be mispredicted often, so their places are listed first.
  constexpr Index kRun = 256;
  values += row * matrix.width;
  for (Index first = 0; first < matrix.width; first += kRun) {
    std::int32_t places[kRun];
    int found = 0;
    for (Index c = first; c < std::min(matrix.width, first + kRun); ++c) {
      places[found] = std::int32_t(c);
      found += values[c] != 0;
    }
    for (int f = 0; f < found; ++f) visit(places[f], values[places[f]]);
  }
}

// The rank of each listed column, in a hash table, so that nothing scales with the width.
class Ranks {
 public:
  explicit Ranks(Span columns) {
    while (mask_ < 16 * columns.size) mask_ = 2 * mask_ + 1;
    table_.assign(mask_ + 1, {-1, -1});
    for (Index rank = 0; rank < columns.size; ++rank) {
      table_[place(columns[rank])] = {columns[rank], rank};
    }
  }

  // -1 for a column that is not listed.
  std::int32_t operator()(Index column) const { return table_[place(column)].second; }

 private:
  Index place(Index column) const {
    Index at = column * 0x9e3779b1 & mask_;
    while (table_[at].first != column && table_[at].first >= 0) at = (at + 1) & mask_;
    return at;
  }

  Index mask_ = 1;
  std::vector<std::pair<std::int32_t, std::int32_t>> table_;
};

}  // namespace

void split_columns(const Matrix& matrix, Span frequent, const Csr& head, const Csr& tail,
                   int threads) {
  const Ranks rank(frequent);
  if (head.values) {
    for_rows(matrix, threads, [&](const auto* values, Index row) {
      Index next_head = head.starts[row], next_tail = tail.starts[row];
      for_non_zeros(matrix, values, row, [&](std::int32_t column, double value) {
        if (const std::int32_t r = rank(column); r >= 0) {
          head.columns[next_head] = r, head.values[next_head++] = value;
        } else {
          tail.columns[next_tail] = column, tail.values[next_tail++] = value;
        }
      });
    });
    return;
  }
  for_rows(matrix, threads, [&](const auto* values, Index row) {
    Index all = 0, rare = 0;
    for_non_zeros(matrix, values, row, [&](Index c, double) { ++all, rare += rank(c) < 0; });
    head.starts[row + 1] = all - rare;
    tail.starts[row + 1] = rare;
  });
  for (Index* starts : {head.starts, tail.starts}) {
    starts[0] = 0;
    std::partial_sum(starts, starts + matrix.rows + 1, starts);
  }
}

void shifted_copy(const Matrix& matrix, const double* shift, float* out, int threads) {
  const Index width = matrix.width;
  for_rows(matrix, threads, [=](const auto* values, Index row) {
    for (Index c = 0; c < width; ++c) {
      out[row * width + c] = float(values[row * width + c] - (shift ? shift[c] : 0));
    }
  });
}

void shifted_norms(const Matrix& matrix, const double* shift, double* out, int threads) {
  for_rows(matrix, threads, [&](const auto* values, Index row) {
    const Index begin = matrix.starts ? matrix.starts[row] : row * matrix.width;
    const Index size = matrix.starts ? matrix.starts[row + 1] - begin : matrix.width;
    const auto square = [&](Index c) {
      const double value = values[begin + c] - (shift ? shift[c] : 0);
      return value * value;
    };
    double sums[4] = {};
    Index c = 0;
    for (; c + 4 <= size; c += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += square(c + lane);
    }
    for (; c < size; ++c) sums[0] += square(c);
    out[row] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  });
}

}  // namespace wm

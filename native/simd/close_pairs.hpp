// Squared distances from differences, for the pairs in which |x|^2 + |z|^2 - 2 <x, z> cancels.
#pragma once

#include "tiles.hpp"
#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

template <class A, class B>
double dense_square(const A* x, const B* z, Index width) {
  constexpr int kSums = 16;
  double sums[kSums] = {}, total = 0;
  Index k = 0;
  for (; k + kSums <= width; k += kSums) {
    for (int i = 0; i < kSums; ++i) {
      const double difference = double(x[k + i]) - z[k + i];
      sums[i] += difference * difference;
    }
  }
  for (; k < width; ++k) total += (double(x[k]) - z[k]) * (double(x[k]) - z[k]);
  for (const double sum : sums) total += sum;
  return total;
}

// The entries of a sparse row, whose columns rise. A matrix that is null has none.
struct Cursor {
  static constexpr Index kEnd = Index(1) << 62;
  const Matrix* matrix;
  Index at, end;

  Cursor(const Matrix* m, Index row)
      : matrix(m), at(m ? m->starts[row] : 0), end(m ? m->starts[row + 1] : 0) {}

  Index column() const { return at < end ? matrix->columns[at] : kEnd; }
  double take() {
    return with_values(*matrix, [&](const auto* values) { return double(values[at++]); });
  }
};

double sparse_square(Cursor x, Cursor z) {
  double total = 0;
  for (Index column; (column = lesser(x.column(), z.column())) != Cursor::kEnd;) {
    const double difference =
        (x.column() == column ? x.take() : 0) - (z.column() == column ? z.take() : 0);
    total += difference * difference;
  }
  return total;
}

double squared_distance(const Tiling& tiling, Index source, Index target) {
  const Side &a = tiling.sources, &b = tiling.targets;
  const Index x = a.rows[source], z = b.rows[target], width = a.head->width;
  if (a.head->starts) {
    return sparse_square({a.head, x}, {b.head, z}) + sparse_square({a.tail, x}, {b.tail, z});
  }
  return with_values(*a.head, [&](const auto* left) {
    return with_values(*b.head, [&](const auto* right) {
      return dense_square(left + x * width, right + z * width, width);
    });
  });
}

// Mends a strip whose arguments and norms are squares times `scale`, which is not negative.
template <class T, class Strip>
void mend_close_pairs(const Tiling& tiling, double scale, const Strip& strip, T* arguments) {
  constexpr int L = kLanes<T>, kPanel = Strip::kPanel;
  Vec<T> least[kPanel / L];
  T longest = 0;
  WM_EACH(v, kPanel / L) least[v] = splat(kInfinity<T>);
  for (Index s = 0; s < strip.sources; ++s) {
    WM_EACH(v, kPanel / L) least[v] = lesser(load(arguments + s * kPanel + v * L), least[v]);
    longest = greater(strip.source_norms[s], longest);
  }
  for (Index first = 0; first < strip.targets; first += L) {
    const auto shortfall = [&](Vec<T> squares, T norm) WM_INLINED {
      return (load(strip.target_norms + first) + norm) * T(kCloseShare) - squares;
    };
    const auto any = [](Vec<T> x) WM_INLINED { return lane_max(greater(x, Vec<T>{})) > 0; };
    if (!any(shortfall(least[first / L], longest))) continue;
    for (Index s = 0; s < strip.sources; ++s) {
      const Vec<T> close = shortfall(load(arguments + s * kPanel + first), strip.source_norms[s]);
      if (!any(close)) continue;
      for (Index t = first; t < lesser(first + L, strip.targets); ++t) {
        if (!(close[t - first] > 0)) continue;
        const double square =
            squared_distance(tiling, strip.first_source + s, strip.first_target + t);
        arguments[s * kPanel + t] = T(scale * square);
      }
    }
  }
}

}  // namespace
}  // namespace wm::WM_ISA

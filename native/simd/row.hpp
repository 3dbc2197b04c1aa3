// One row of a matrix, dense or sparse, behind the same few operations in float64.
#pragma once

#include "matrix.hpp"
#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

template <class T>
WM_INLINE Vec<double> load_widened(const T* from) {
  Vec<T, kLanes<double> * sizeof(T)> narrow;
  std::memcpy(&narrow, from, sizeof(narrow));
  return __builtin_convertvector(narrow, Vec<double>);
}

template <class T>
struct DenseRow {
  static constexpr bool kDense = true;
  const T* values;
  Index size;

  WM_INLINE Index column(Index k) const { return k; }
  WM_INLINE double times(const double* weights) const {
    constexpr int L = kLanes<double>;
    Vec<double> even{}, odd{};
    Index k = 0;
    for (; k + 2 * L <= size; k += 2 * L) {
      even += load_widened(values + k) * load(weights + k);
      odd += load_widened(values + k + L) * load(weights + k + L);
    }
    if (k + L <= size) even += load_widened(values + k) * load(weights + k), k += L;
    double total = lane_sum(even + odd);
    for (; k < size; ++k) total += values[k] * weights[k];
    return total;
  }
  WM_INLINE void add_to(double* out, double factor) const { add_scaled(out, factor, values, size); }
  WM_INLINE void prefetch() const { __builtin_prefetch(values), __builtin_prefetch(values + 8); }
};

template <class T>
struct SparseRow {
  static constexpr bool kDense = false;
  const T* values;
  Index size;
  const std::int32_t* columns;

  WM_INLINE Index column(Index k) const { return columns[k]; }
  WM_INLINE double times(const double* weights) const {
    double a = 0, b = 0, c = 0, d = 0;
    Index k = 0;
    for (; k + 4 <= size; k += 4) {
      a += values[k] * weights[columns[k]];
      b += values[k + 1] * weights[columns[k + 1]];
      c += values[k + 2] * weights[columns[k + 2]];
      d += values[k + 3] * weights[columns[k + 3]];
    }
    for (; k < size; ++k) a += values[k] * weights[columns[k]];
    return (a + b) + (c + d);
  }
  WM_INLINE void add_to(double* __restrict out, double factor) const {
    for (Index k = 0; k < size; ++k) out[columns[k]] += factor * values[k];
  }
  WM_INLINE void prefetch() const {
    __builtin_prefetch(values), __builtin_prefetch(values + 8), __builtin_prefetch(columns);
  }
};

// Calls body(row), where row(i) is row i under its real layout and type.
template <class Body>
void with_rows(const Matrix& matrix, const Body& body) {
  with_values(matrix, [&](const auto* values) {
    using T = decltype(+*values);
    const Index width = matrix.width, *starts = matrix.starts;
    const std::int32_t* columns = matrix.columns;
    if (!starts) return body([=](Index i) { return DenseRow<T>{values + i * width, width}; });
    body([=](Index i) {
      return SparseRow<T>{values + starts[i], starts[i + 1] - starts[i], columns + starts[i]};
    });
  });
}

}  // namespace
}  // namespace wm::WM_ISA

// Loops over kernel values that are already in memory.
#include "stored.hpp"

#include "transpose.hpp"

namespace wm::WM_ISA {
namespace {

// Targets per chunk. Memory is read fastest in long runs, and their totals must stay in a cache.
constexpr Index kShortestRun = 512, kLongestRun = 8192;

// Adds up four rows at a time, so that the totals are seldom loaded and stored.
template <class Row>
WM_INLINE void add_rows_of(const Row& row, const double* coefficients, Index count, Index size,
                           double* __restrict totals) {
  Index r = 0;
  for (; r + 4 <= count; r += 4) {
    const auto *a = row(r), *b = row(r + 1), *c = row(r + 2), *d = row(r + 3);
    const double* w = coefficients + r;
    for (Index t = 0; t < size; ++t) {
      totals[t] += w[0] * a[t] + w[1] * b[t] + w[2] * c[t] + w[3] * d[t];
    }
  }
  for (; r < count; ++r) add_scaled(totals, coefficients[r], row(r), size);
}

template <class T>
void combine_as(const Stored& stored, Span rows, const double* coefficients, Span columns,
                double* out, int threads) {
  const T* values = static_cast<const T*>(stored.values);
  const Index shares = round_up(ceil_div(columns.size, kLongestRun), threads);
  const Index size =
      greater(kShortestRun, round_up(ceil_div(columns.size, greater<Index>(shares, 1)), 16));
  parallel_for(ceil_div(columns.size, size), threads, [&](Index chunk, int) {
    const Index first = chunk * size, count = lesser(size, columns.size - first);
    const Index* picks = columns.indices ? columns.indices + first : nullptr;
    double* __restrict totals = out + first;
    const auto row = [&](Index r) { return values + rows[r] * stored.stride; };
    const auto part = [&](Index r) { return row(r) + first; };
    if (!picks) return add_rows_of(part, coefficients, rows.size, count, totals);
    for (Index r = 0; r < rows.size; ++r) {
      for (Index t = 0; t < count; ++t) totals[t] += coefficients[r] * row(r)[picks[t]];
    }
  });
}

template <class T>
void gather_as(const Stored& stored, Span rows, Span columns, const Destination& out, int threads) {
  constexpr Index kRows = 32;
  parallel_for(ceil_div(rows.size, kRows), threads, [&](Index chunk, int) {
    for (Index r = chunk * kRows; r < lesser(rows.size, (chunk + 1) * kRows); ++r) {
      const T* from = static_cast<const T*>(stored.values) + rows[r] * stored.stride;
      T* __restrict to = static_cast<T*>(out.values) + out.rows[r] * out.stride;
      // Each value is a cache line of its own, so the next row's are asked for meanwhile.
      const T* next = from + (rows[lesser(r + 1, rows.size - 1)] - rows[r]) * stored.stride;
      for (Index c = 0; c < columns.size; ++c) {
        __builtin_prefetch(next + columns[c], 0, 2);
        to[c] = from[columns[c]];
      }
    }
  });
}

template <class T>
void mirror_as(const Destination& matrix, Index band, int threads) {
  constexpr Index kRows = 64, L = kLanes<T>;
  T* values = static_cast<T*>(matrix.values);
  const Index stride = matrix.stride;
  parallel_for(ceil_div(matrix.rows.size, kRows), threads, [&](Index chunk, int) {
    const Index first = chunk * kRows, end = lesser(first + kRows, matrix.rows.size);
    for (Index column = 0; column < first / band * band; column += L) {
      const T* from = values + column * stride;
      Index r = first;
      for (; r + L <= end; r += L) {
        Vec<T> square[L];
        WM_EACH(c, L) square[c] = load(from + c * stride + r);
        transpose<T>(square);
        WM_EACH(i, L) store(values + (r + i) * stride + column, square[i]);
      }
      for (; r < end; ++r) WM_EACH(c, L) values[r * stride + column + c] = from[c * stride + r];
    }
  });
}

}  // namespace

void mirror(const Destination& matrix, bool single, Index band, int threads) {
  (single ? mirror_as<float> : mirror_as<double>)(matrix, band, threads);
}

void transpose_block(const Stored& stored, Index rows, Index columns, const Destination& out,
                     int threads) {
  // Tiles of a few cache lines each way, so that every line is read or written whole.
  constexpr Index kColumns = 64, kRows = 32, L = kLanes<double>;
  const double* from = static_cast<const double*>(stored.values);
  double* to = static_cast<double*>(out.values);
  parallel_for(ceil_div(columns, kColumns), threads, [&](Index chunk, int) {
    const Index first = chunk * kColumns, end = lesser(first + kColumns, columns);
    const Index whole_rows = rows / L * L, whole_end = first + (end - first) / L * L;
    for (Index top = 0; top < whole_rows; top += kRows) {
      for (Index c = first; c < whole_end; c += L) {
        for (Index r = top; r < lesser(top + kRows, whole_rows); r += L) {
          Vec<double> square[L];
          WM_EACH(i, L) square[i] = load(from + (r + i) * stored.stride + c);
          transpose<double>(square);
          WM_EACH(i, L) store(to + (c + i) * out.stride + r, square[i]);
        }
      }
    }
    for (Index c = first; c < end; ++c) {
      for (Index r = c < whole_end ? whole_rows : 0; r < rows; ++r) {
        to[c * out.stride + r] = from[r * stored.stride + c];
      }
    }
  });
}

void combine(const Stored& stored, Span rows, const double* coefficients, Span columns, double* out,
             int threads) {
  (stored.single ? combine_as<float> : combine_as<double>)(stored, rows, coefficients, columns, out,
                                                           threads);
}

void add_rows(const double* const* rows, const double* coefficients, Index count, Index size,
              double* out) {
  add_rows_of([=](Index r) { return rows[r]; }, coefficients, count, size, out);
}

void gather(const Stored& stored, Span rows, Span columns, const Destination& out, int threads) {
  (stored.single ? gather_as<float> : gather_as<double>)(stored, rows, columns, out, threads);
}

}  // namespace wm::WM_ISA

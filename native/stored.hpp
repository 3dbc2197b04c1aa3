// Kernel values that are already in memory: a cache, or a precomputed matrix.
#pragma once

#include "dispatch.hpp"
#include "matrix.hpp"

namespace wm {

struct Stored {
  const void* values;
  Index stride;
  bool single;
};

// Where a block of values goes: its row r to row rows[r].
struct Destination {
  void* values;
  Index stride;
  Span rows;
};

WM_DECLARE(
    // out[c] += sum over r of coefficients[r] * stored[rows[r], columns[c]]
    void combine(const Stored& stored, Span rows, const double* coefficients, Span columns,
                 double* out, int threads);
    // out[c] += sum over r of coefficients[r] * rows[r][c], for `count` rows of `size` values
    void add_rows(const double* const* rows, const double* coefficients, Index count, Index size,
                  double* out);
    // out[r, c] = stored[rows[r], columns[c]], in the stored type
    void gather(const Stored& stored, Span rows, Span columns, const Destination& out, int threads);
    // to[c, r] = from[r, c], for `rows` x `columns` float64 values
    void transpose_block(const Stored& from, Index rows, Index columns, const Destination& to,
                         int threads);
    // Copies the upper triangle of a square matrix to the lower, apart from `band` x `band` blocks
    // along the diagonal. `band` is a multiple of 64.
    void mirror(const Destination& matrix, bool single, Index band, int threads);)

}  // namespace wm

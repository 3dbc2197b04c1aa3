// Passes over a matrix that prepare it for the kernel tiles.
#pragma once

#include "matrix.hpp"

namespace wm {

// While `values` is null, only `starts` is written.
struct Csr {
  double* values;
  std::int32_t* columns;
  Index* starts;
};

// Splits the non-zero entries of a matrix by column. Those in the `frequent` columns go to the
// head, renumbered from zero; the others go to the tail as they are. Call it once to count and
// once more to fill.
void split_columns(const Matrix& matrix, Span frequent, const Csr& head, const Csr& tail,
                   int threads);

// out[r] = |row r - shift|^2. `shift` may be null, and must be for a sparse matrix.
void shifted_norms(const Matrix& matrix, const double* shift, double* out, int threads);

}  // namespace wm

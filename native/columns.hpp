// Passes over a matrix that prepare it for the kernel tiles.
#pragma once

#include "dispatch.hpp"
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

// out[r, c] = matrix[r, c] - shift[c], for a dense matrix. `shift` may be null.
void shifted_copy(const Matrix& matrix, const double* shift, float* out, int threads);

// Rows of bytes k, padded with zeros, with the sum of each one's squares. `errors` has each row's
// largest distance of a value from origin + unit k, as a share of abs(origin) + unit k.
struct Bytes {
  std::uint8_t* values;
  Index stride;
  double *norms, *errors;
};

// The origin of a sparse matrix must be 0.
WM_DECLARE(void to_bytes(const Matrix& matrix, double origin, double unit, const Bytes& out,
                         int threads);)

}  // namespace wm

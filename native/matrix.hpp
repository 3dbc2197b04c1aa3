// A read-only view of the caller's rows.
#pragma once

#include "pool.hpp"

namespace wm {

// Dense and row-major when `starts` is null, otherwise CSR without duplicate entries.
struct Matrix {
  Index rows, width;
  bool single;  // whether the values are float rather than double
  const void* values;
  const std::int32_t* columns;
  const Index* starts;
  bool bytes = false;  // whether they are unsigned bytes, which only kernel tiles take
};

// Some row numbers, or 0 to size - 1 when `indices` is null.
struct Span {
  const Index* indices;
  Index size;
  __attribute__((always_inline)) Index operator[](Index i) const {
    return indices ? indices[i] : i;
  }
};

// Calls body(values) with the values under their real type.
template <class Body>
static auto with_values(const Matrix& matrix, const Body& body) {
  if (matrix.single) return body(static_cast<const float*>(matrix.values));
  return body(static_cast<const double*>(matrix.values));
}

}  // namespace wm

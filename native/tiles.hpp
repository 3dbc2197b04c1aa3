// Kernel values between sources and targets, computed a tile at a time from the caller's rows.
#pragma once

#include "stored.hpp"
#include "working_set.hpp"

namespace wm {

enum class Measure {
  dot,
  expanded_square,  // |x - z|^2 as |x|^2 + |z|^2 - 2 <x, z>
  mended_square,    // the same, but from differences for the pairs that are close
  square,           // |x - z|^2 from differences; dense rows only
  absolute,         // sum |x_j - z_j|; dense rows only
};

// Two rows are close if |x - z|^2 is below this share of |x|^2 + |z|^2.
constexpr double kCloseShare = 1.0 / 256;

// k(x, z) = link(scale * measure(x - shift, z - shift) + offset). A distance has a scale <= 0.
struct Formula {
  Measure measure;
  int link;  // from link_number
  double scale, offset;
  int degree;
  const double* shift;  // may be null; dense rows only
  bool counted;         // sparse rows only: each head row has one value, at most 255 times
};

// Some rows of a matrix. Sparse rows come in two parts: `head` has the frequent columns, which are
// multiplied as vectors, and `tail` (may be null) the rare ones, which are matched by index.
struct Side {
  const Matrix* head;
  const Matrix* tail;
  const double* squared_norms;  // of each shifted row
  Span rows;
};

struct Tiling {
  Formula formula;
  Side sources, targets;
  bool single;
  int threads;
};

// The rows of a scattered result are padded to a multiple of this many targets.
constexpr Index kWidestPanel = 64;

WM_DECLARE(
    // The number of a function in simd/links.hpp, or -1.
    int link_number(const char* name);
    // out[s, t] = k(s, t)
    void store_tiles(const Tiling& tiling, const Destination& out);
    // out[t] += sum over s of coefficients[s] * k(s, t)
    void sum_tiles(const Tiling& tiling, const double* coefficients, double* out);
    // out[o, t] += sum over s of coefficients[s, o] * k(s, t), for CSR coefficients
    void scatter_tiles(const Tiling& tiling, const Matrix& coefficients, double* out, Index stride);
    // For dense rows. The caller owns the result, and keeps the rows alive.
    TileRows * tile_rows(const Tiling& tiling);)

}  // namespace wm

// Sums of kernel values that leave out the pairs of rows that lie far apart.
#pragma once

#include "tiles.hpp"

namespace wm {

// Each row of a square Gram lies in one of `count` cells. near[a * count + b] is 0 if the values
// between cells a and b are to be left out.
struct RowCells {
  const std::int32_t* of_row;
  const bool* near;
  Index count;
};

// Like sum_tiles.
void sum_near(const Tiling& tiling, const RowCells& cells, const double* coefficients, double* out);

}  // namespace wm

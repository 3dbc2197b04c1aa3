// Solvers for one working set: min x'Kx / 2 + p'x within bounds, keeping the sum of each group
// fixed.
#pragma once

#include "dispatch.hpp"
#include "pool.hpp"

namespace wm {

// Variables with their gradient. `group` is null when they all belong to group 0.
struct Variables {
  Index size;
  double* x;
  double* gradient;
  const double *lower, *upper;
  const std::uint8_t* group;
};

// A square matrix in up to two by two blocks, the first of which has `split` rows and columns.
struct Blocks {
  const double* values[2][2];
  Index strides[2][2];
  Index split;

  // A row's part in the block that holds `column`, and where in it that column is.
  const double* at(Index row, Index column) const {
    const int down = row >= split, right = column >= split;
    return values[down][right] + (row - down * split) * strides[down][right] +
           (column - right * split);
  }
};

// Computes one row at a time of the matrix among some rows of data, in whole vectors.
struct TileRows {
  virtual ~TileRows();
  virtual void write(Index row, void* to) const = 0;
};

// Where a working set's rows come from as they are asked for: `computed`, or else copied from a
// larger matrix, less `shift`. Variables after the first `count` have a kernel row of zeros.
struct Source {
  const TileRows* computed;
  const Blocks* matrix;
  const Index* places;
  Index count;
  const Index* cuts;  // from 0 to `count`; between two of them, places lie in one block
  bool consecutive;   // whether they also count up by one
  double shift;
  const double* diagonal;
  const void** ready;  // by variable, its row or null
  Index* owners;       // by slot, the variable. Once `capacity` slots are full, the oldest goes.
  Index capacity, fetched;
};

// The rows of `matrix` are padded with finite numbers to a multiple of 64 bytes.
struct WorkingSet {
  void* matrix;
  Index stride;
  bool single;
  Variables variables;
  Source* source;  // null if the matrix is filled already
};

// The violation of a group is the highest gradient of I_low, whose variables can fall, less the
// lowest gradient of I_up, whose variables can rise.
struct Outcome {
  Index steps = 0;
  bool reached = false;  // every group's violation is within the goal
  bool negative_curvature = false;
};

// A curvature counts as negative below this share of the diagonal. A matrix that was computed in
// float32 is off by less.
constexpr double kNegativeCurvature = 1e-5;

// Both update x and the gradient in place.
WM_DECLARE(Outcome smo(const WorkingSet& set, double goal, Index max_steps);
           // For a double matrix that has room for all its rows.
           Outcome active_set(const WorkingSet& set, double goal, Index max_steps);)

}  // namespace wm

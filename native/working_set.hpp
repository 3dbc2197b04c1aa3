// Solvers for one block: min x'Kx / 2 + p'x within bounds, keeping the sum of each group fixed.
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

// The rows of `matrix` are padded with zeros to a multiple of 64 bytes.
struct WorkingSet {
  const void* matrix;
  Index stride;
  bool single;
  Variables variables;
};

// The violation of a group is the highest gradient of a variable that can fall, less the lowest
// gradient of one that can rise.
struct Outcome {
  Index steps = 0;
  bool reached = false;  // every group's violation is within the goal
  bool negative_curvature = false;
};

// A curvature counts as negative below this share of the diagonal. A matrix that was computed in
// float32 is off by less.
constexpr double kNegativeCurvature = 1e-5;

// Both update x and the gradient in place.
WM_DECLARE(Outcome smo(const WorkingSet& block, double goal, Index max_steps);
           // For a double matrix only.
           Outcome active_set(const WorkingSet& block, double goal, Index max_steps);)

}  // namespace wm

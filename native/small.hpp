// Solves many small problems, each on one thread.
#pragma once

#include "problem_matrix.hpp"

namespace wm {

// How a problem's turn ended: before it began, at a limit on its work, by its own rule, or because
// it suits the large solver.
enum class End : std::int8_t { waiting = -1, paused = 0, done = 1, large = 2 };

struct Many {
  KernelValues values;
  const Index* which;  // the problems, in the order in which to begin them
  Index count;
  double *x, *anchor, *gradient;  // the gradient is that at the anchor, which ends as x
  // The rest of the arrays have an entry for every problem of the batch.
  bool* stale;          // whether the gradient must be computed afresh
  const double* goals;  // the violation to reach
  Index max_steps;      // for `steps`, which keeps its earlier count
  Index exact_rows;     // up to this size, the active-set method goes on to the last digits
  bool recompute;       // whether the measures rest on a fresh gradient
  bool single;          // whether SMO may try float32
  bool single_sums;     // whether the gradient may be updated from float32 values too
  double seconds;       // after which no problem is begun
  Index* steps;
  End* ends;
  bool* negative_curvature;
  Figures* table;
  double* scratch;  // aligned to cache lines, with `scratch_size` values for each thread
  Index scratch_size;
};

void solve_many(const Problems& problems, const Many& many, int threads);

}  // namespace wm

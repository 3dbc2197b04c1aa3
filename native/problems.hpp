// Batches of problems: min x'Kx / 2 + linear'x, with each x between 0 and its bound, and with none,
// one or two sums fixed. `widemargin._solvers.problems.Problems` describes the arrays.
#pragma once

#include <vector>

#include "working_set.hpp"

namespace wm {

struct Problems {
  Index count, copies, constraints;
  const Index *rows, *starts;
  const double *linear, *bound, *totals;
  bool lowest_level;
  // By row: the error in k(s, t) is within epsilon * source_rounding[s] * target_rounding[t].
  const double *source_rounding, *target_rounding;

  Index first(Index problem) const { return copies * starts[problem]; }
  Index size(Index problem) const { return first(problem + 1) - first(problem); }
};

// What the optimality check finds. `widemargin._solvers.iterates` reads these in order.
struct Figures {
  double levels[2], violation, dual, gap, squared_norm, mass, spread, rounding, noise, free_range;
};

// A kernel value's error is typically below this share of its bound.
constexpr double kTypicalShare = 1.0 / 16;

// One problem's variables, with their bounds and groups written out.
class Problem {
 public:
  void open(const Problems& problems, Index number, double* x, double* gradient);
  Figures measure() const;

  Variables variables;
  const double* linear;
  const Index* rows;
  Index copies, constraints;

 private:
  const Problems* problems_;
  std::vector<double> lower_, upper_;
  std::vector<std::uint8_t> group_;
  mutable std::vector<Index> support_;
};

// Writes a feasible x near the coefficients `guess`, and the point `anchor` at which `sums` hold,
// with its gradient. Without a guess, variables are filled by `ranking`. Any of those may be null.
void begin(const Problems& problems, const double* guess, const double* sums, const double* ranking,
           double* x, double* anchor, double* gradient);

// If only rounding keeps any of a group free, bounds them: one would pin the equality multiplier.
void settle(const Variables& variables);

}  // namespace wm

// Scans over all the variables of a problem.
#pragma once

#include <array>
#include <vector>

#include "working_set.hpp"

namespace wm {

// For each group, the lowest gradient in I_up and the highest in I_low.
using Extremes = std::array<std::array<double, 2>, 2>;

// Without a constraint, a gradient of zero is in both sets.
Extremes extremes_of(const Variables& variables, bool unconstrained);
// NaN if the gradient has overflowed.
double violation_of(const Extremes& extremes);
// Halfway between those of a group's extremes that exist.
double middle_of(const std::array<double, 2>& extremes);

WM_DECLARE(
    // Marks the variables that are strictly between their bounds, and returns their number.
    Index mark_free(const Variables& variables, bool* out);
    // Writes one group's extremes; NaN if any gradient is not finite.
    void find_extremes(const Variables& variables, int group, double* low_and_high);
    // Writes, for each variable, the lesser of gradient - high if it can rise and low - gradient if
    // it can fall, with the limits of its group.
    void find_kkt_slack(const Variables& variables, const double* low_and_high, double* out);
    // Writes the duality gap at the groups' `levels`, and the largest of abs(gradient - linear).
    void find_gap(const Variables& variables, const double* linear, const double* levels,
                  double* gap, double* spread);
    // Adds a row's `change` to the gradient of its 1 + `twice` variables, and moves `anchor` to x.
    // Returns by how much the objective is lower at x than it was at the anchor.
    double apply_change(const Variables& variables, const double* change, bool twice,
                        double* anchor);
    // Scores how far each of a group's variables lies inside (low, high), as a riser and as a
    // faller. A score that is not positive rules a variable out.
    void score_violators(const Variables& variables, int group, double low, double high,
                         float* risers, float* fallers);)

// Returns `kept` and, from each side of each group, the worst violators: `count` at most, sorted.
std::vector<Index> select_working_set(const Variables& variables, const Extremes& extremes,
                                      const Index* kept, Index kept_count, Index count);

}  // namespace wm

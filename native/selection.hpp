// Scans over all the variables of a problem.
#pragma once

#include <array>
#include <vector>

#include "block.hpp"

namespace wm {

// For each group, the lowest gradient that can rise and the highest that can fall.
using Extremes = std::array<std::array<double, 2>, 2>;

Extremes find_extremes(const Variables& variables);

// Returns `kept` and, from each side of each group, the worst violators: `count` at most, sorted.
std::vector<Index> select_block(const Variables& variables, const Extremes& extremes,
                                const Index* kept, Index kept_count, Index count);

}  // namespace wm

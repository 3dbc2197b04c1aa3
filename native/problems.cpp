#include "problems.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "selection.hpp"

namespace wm {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Within this share of its range, a variable is at its bound but for the rounding of the weights.
constexpr double kBoundTolerance = 1e-13;

// A guess within this share of its bound was at the bound before it was scaled.
constexpr double kScaledBound = 1e-9;

double end_of(double bound, double heading) {
  return (heading > 0) == (bound > 0) ? bound + 0.0 : 0;
}

// Moves one variable after another to its bound, until they have gained `missing` together.
void fill_in_order(const std::vector<Index>& order, const double* bound, double missing,
                   double* x) {
  // Rounding in the running sum must not leave a variable just short of its bound.
  const double tolerance = 1e-14 * std::abs(missing), sign = missing > 0 ? 1 : -1;
  long double left = std::abs(missing);
  for (const Index i : order) {
    if (!(left > tolerance)) break;
    const double end = end_of(bound[i], sign), room = std::abs(end - x[i]);
    x[i] = left >= room - tolerance ? end : x[i] + sign * double(left);
    left -= room;
  }
}

// Free variables give way first and those at zero last, so that few change their role.
void restore_sum(const Problems& p, Index number, int group, const double* ranking, double* x,
                 std::vector<Index>& order) {
  const Index first = p.first(number), end = p.first(number + 1);
  const auto member = [&](Index i) {
    return p.constraints < 2 || std::signbit(p.bound[i]) == group;
  };
  // A compensated sum, since a million terms would otherwise pass for a missing amount.
  double missing = p.totals[number * p.constraints + group], lost = 0, mass = 0;
  for (Index i = first; i < end; ++i) {
    const double term = member(i) ? x[i] : 0, sum = missing - term, part = sum - missing;
    lost += (missing - (sum - part)) - (term + part), missing = sum, mass += std::abs(term);
  }
  if (std::abs(missing += lost) <= 4 * kEpsilon * mass) return;
  order.resize(end - first + 1);
  Index count = 0;
  double room = 0;
  for (int role = 0; role < 3 && (ranking || !(room > 2 * std::abs(missing))); ++role) {
    const Index before = count;
    for (Index i = first; i < end; ++i) {
      const bool zero = x[i] == 0, full = x[i] == p.bound[i];
      order[count] = i, count += member(i) & (role == 2 * zero + (full & !zero));
    }
    for (Index k = before; k < count; ++k)
      room += std::abs(end_of(p.bound[order[k]], missing) - x[order[k]]);
  }
  order.resize(count);
  if (ranking) {
    std::stable_sort(order.begin(), order.end(),
                     [=](Index a, Index b) { return ranking[a] < ranking[b]; });
  }
  fill_in_order(order, p.bound, missing, x);
}

}  // namespace

void begin(const Problems& p, const double* guess, const double* sums, const double* ranking,
           double* x, double* anchor, double* gradient) {
  const Index size = p.first(p.count), shift = p.copies - 1;
  for (Index i = 0; i < size; ++i) {
    const double bound = p.bound[i], given = guess ? guess[i >> shift] : 0;
    const double own = shift && std::signbit(given) != std::signbit(bound) ? 0 : given;
    const double apart = std::abs(own - bound),
                 inside = std::clamp(own, std::min(bound, 0.0), std::max(bound, 0.0));
    x[i] = apart <= kScaledBound * std::abs(bound) ? bound + 0.0 : inside;
    // A move as small as the rounding of the sums is not worth its kernel values.
    anchor[i] = apart <= 4 * kEpsilon * std::abs(bound) ? x[i] : own;
    gradient[i] = p.linear[i] + (sums ? sums[i >> shift] : 0);
  }
  std::vector<Index> order;
  for (Index number = 0; number < p.count; ++number) {
    for (int group = 0; group < p.constraints; ++group) {
      restore_sum(p, number, group, ranking, x, order);
    }
  }
}

void settle(const Variables& v) {
  for (int group = 0; group < (v.group ? 2 : 1); ++group) {
    const auto is_free = [&](Index i) {
      return (!v.group || v.group[i] == group) && v.lower[i] < v.x[i] && v.x[i] < v.upper[i];
    };
    const auto nearest = [&](Index i) {
      return v.x[i] - v.lower[i] < v.upper[i] - v.x[i] ? v.lower[i] : v.upper[i];
    };
    bool all = true;
    double farthest = 0, largest = 0;
    for (Index i = 0; all && i < v.size; ++i) {
      largest = std::max(largest, std::abs(v.x[i]));
      if (!is_free(i)) continue;
      farthest = std::max(farthest, std::abs(v.x[i] - nearest(i)));
      all = std::abs(v.x[i] - nearest(i)) <= kBoundTolerance * (v.upper[i] - v.lower[i]);
    }
    if (!all || farthest == 0 || farthest > kBoundTolerance * largest) continue;
    for (Index i = 0; i < v.size; ++i) v.x[i] = is_free(i) ? nearest(i) : v.x[i];
  }
}

void Problem::open(const Problems& p, Index number, double* x, double* gradient) {
  const Index first = p.first(number), size = p.size(number);
  const double* bound = p.bound + first;
  lower_.resize(size), upper_.resize(size), group_.resize(p.constraints == 2 ? size : 0);
  for (Index i = 0; i < size; ++i) {
    lower_[i] = bound[i] < 0 ? bound[i] : 0, upper_[i] = bound[i] > 0 ? bound[i] : 0;
  }
  for (std::size_t i = 0; i < group_.size(); ++i) group_[i] = std::signbit(bound[i]);
  variables = {size,          x + first,     gradient + first,
               lower_.data(), upper_.data(), group_.empty() ? nullptr : group_.data()};
  problems_ = &p, linear = p.linear + first, rows = p.rows + p.starts[number];
  copies = p.copies, constraints = p.constraints;
}

// With r = gradient - level, the duality gap is the sum of r (x - lower) where r is positive and
// r (x - upper) elsewhere: what each variable could gain alone, at that equality multiplier.
Figures Problem::measure() const {
  const Variables& v = variables;
  Figures found{};
  double shared[2] = {}, free_count[2] = {}, terms = 0, squares = 0, constant = 0;
  double factor = 0, free_factor = 0;
  Index count = 0;
  support_.resize(v.size + 1);
  for (Index i = 0; i < v.size; ++i) support_[count] = i, count += v.x[i] != 0;
  for (Index s = 0; s < count; ++s) {
    const Index i = support_[s];
    const Index row = rows[i >> (copies - 1)];
    const double term = std::abs(v.x[i]) * problems_->source_rounding[row];
    const double own = problems_->target_rounding[row];
    const double free = (v.lower[i] < v.x[i]) & (v.x[i] < v.upper[i]);
    const double second = v.group ? free * v.group[i] : 0, first = free - second;
    found.squared_norm += v.x[i] * (v.gradient[i] - linear[i]);
    found.dual -= v.x[i] * linear[i];
    found.mass += std::abs(v.x[i]);
    found.free_range += free * (v.upper[i] - v.lower[i]);
    shared[0] += first * v.gradient[i], free_count[0] += first;
    shared[1] += second * v.gradient[i], free_count[1] += second;
    terms += term, squares += term * term, constant = std::max(constant, std::abs(linear[i]));
    factor = std::max(factor, own), free_factor = std::max(free_factor, free * own);
  }
  if (free_count[0] + free_count[1] > 0) factor = free_factor;
  found.dual -= found.squared_norm / 2;
  found.rounding = kEpsilon * factor * terms;
  found.noise = kEpsilon * (factor * std::sqrt(squares) * kTypicalShare + constant);
  const Extremes ends = extremes_of(v, constraints == 0);
  found.violation = violation_of(ends);
  for (int group = 0; group < constraints; ++group) {
    const double low = ends[group][0];
    found.levels[group] = problems_->lowest_level && std::isfinite(low) ? low
                          : free_count[group] > 0 ? shared[group] / free_count[group]
                                                  : middle_of(ends[group]);
  }
  WM_CHOSEN(find_gap)(v, linear, found.levels, &found.gap, &found.spread);
  return found;
}

}  // namespace wm

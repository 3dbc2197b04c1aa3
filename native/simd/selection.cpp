// The passes of selection over all variables.
#include "selection.hpp"

#include "vector.hpp"

namespace wm::WM_ISA {
namespace {

constexpr int L = kLanes<double>;
using Lanes = Vec<double>;

// Calls visit(first, gradient, can_rise, can_fall) for each vector of a group's variables.
template <class Visit>
WM_INLINE void for_vectors(const Variables& v, int group, const Visit& visit) {
  const auto at = [&](Index first, const Variables& from, Index i) WM_INLINED {
    Bits<double> member = ~Bits<double>{};
    if (from.group) {
      for (int lane = 0; lane < L; ++lane) member[lane] = -(from.group[i + lane] == group);
    }
    const Lanes x = load(from.x + i);
    visit(first, load(from.gradient + i), member & (x < load(from.upper + i)),
          member & (x > load(from.lower + i)));
  };
  Index i = 0;
  for (; i + L <= v.size; i += L) at(i, v, i);
  if (i == v.size) return;
  // The last few, padded with variables that cannot move.
  double x[L] = {}, gradient[L] = {}, lower[L] = {}, upper[L] = {};
  std::uint8_t groups[L] = {};
  for (Index j = i; j < v.size; ++j) {
    x[j - i] = v.x[j], gradient[j - i] = v.gradient[j];
    lower[j - i] = v.lower[j], upper[j - i] = v.upper[j];
    groups[j - i] = v.group ? v.group[j] : 0;
  }
  at(i, {L, x, gradient, lower, upper, groups}, 0);
}

}  // namespace

void find_extremes(const Variables& variables, int group, double* low_and_high) {
  Lanes negated_low = splat(-kInfinity<double>), high = negated_low, poison{};
  for_vectors(variables, group, [&](Index, Lanes gradient, auto rises, auto falls) {
    negated_low = rises ? greater(-gradient, negated_low) : negated_low;
    high = falls ? greater(gradient, high) : high;
    poison += gradient - gradient;
  });
  low_and_high[0] = lane_sum(poison) - lane_max(negated_low);
  low_and_high[1] = lane_sum(poison) + lane_max(high);
}

Index mark_free(const Variables& v, bool* __restrict out) {
  const double *x = v.x, *lower = v.lower, *upper = v.upper;
  Index count = 0;
  for (Index i = 0, size = v.size; i < size; ++i) {
    const bool free = (lower[i] < x[i]) & (x[i] < upper[i]);
    out[i] = free, count += free;
  }
  return count;
}

void find_kkt_slack(const Variables& v, const double* low_and_high, double* out) {
  const Lanes none = splat(kInfinity<double>);
  for (int group = 0; group < (v.group ? 2 : 1); ++group) {
    const double low = low_and_high[2 * group], high = low_and_high[2 * group + 1];
    for_vectors(v, group, [&](Index first, Lanes gradient, auto rises, auto falls) {
      const Lanes clear = lesser(rises ? gradient - high : none, falls ? low - gradient : none);
      if (group == 0 && first + L <= v.size) return store(out + first, clear);
      for (Index i = first; i < lesser(first + L, v.size); ++i) {
        if (group == 0 || v.group[i] == group) out[i] = clear[i - first];
      }
    });
  }
}

void find_gap(const Variables& v, const double* linear, const double* levels, double* gap,
              double* spread) {
  Lanes gaps{}, spreads{};
  Index i = 0;
  for (; !v.group && i + L <= v.size; i += L) {
    const Lanes gradient = load(v.gradient + i), r = gradient - levels[0];
    gaps += r * (load(v.x + i) - (r > 0 ? load(v.lower + i) : load(v.upper + i)));
    spreads = greater(spreads, magnitude(gradient - load(linear + i)));
  }
  double total = lane_sum(gaps), largest = lane_max(spreads);
  for (; i < v.size; ++i) {
    const double r = v.gradient[i] - levels[v.group ? v.group[i] : 0];
    total += r * (v.x[i] - (r > 0 ? v.lower[i] : v.upper[i]));
    largest = greater(largest, magnitude(v.gradient[i] - linear[i]));
  }
  *gap = total, *spread = largest;
}

double apply_change(const Variables& v, const double* change, bool twice, double* anchor) {
  Lanes rises{};
  Index i = 0;
  for (; !twice && i + L <= v.size; i += L) {
    const Lanes gradient = load(v.gradient + i), x = load(v.x + i), step = load(change + i);
    rises += (x - load(anchor + i)) * (gradient + step / 2);
    store(v.gradient + i, gradient + step), store(anchor + i, x);
  }
  double rise = lane_sum(rises);
  for (; i < v.size; ++i) {
    rise += (v.x[i] - anchor[i]) * (v.gradient[i] + change[i >> twice] / 2);
    v.gradient[i] += change[i >> twice], anchor[i] = v.x[i];
  }
  return -rise;
}

void score_violators(const Variables& variables, int group, double low, double high, float* risers,
                     float* fallers) {
  const double unit = 1 / (high - low);
  for_vectors(variables, group, [&](Index first, Lanes gradient, auto rises, auto falls) {
    // A free variable is offered only to the side on which it is the worse violator.
    const Lanes place = (gradient - low) * unit;
    const auto as_riser = rises & (~falls | (place < 0.5));
    const auto up = __builtin_convertvector(as_riser ? 1 - place : Lanes{}, Vec<float, kBytes / 2>);
    const auto down = __builtin_convertvector(falls & ~as_riser ? place : Lanes{}, decltype(up));
    if (first + L <= variables.size) {
      std::memcpy(risers + first, &up, sizeof up);
      std::memcpy(fallers + first, &down, sizeof down);
    } else {
      for (Index i = first; i < variables.size; ++i) {
        risers[i] = up[i - first], fallers[i] = down[i - first];
      }
    }
  });
}

}  // namespace wm::WM_ISA

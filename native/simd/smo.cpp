// Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005).
//
// A step raises x[i], the variable with the lowest gradient in I_up, and lowers
// by as much the x[j] that promises the largest gain.
#include "working_rows.hpp"

namespace wm::WM_ISA {
namespace {

// With two groups, the steps taken in one before turning to the other.
constexpr Index kTurn = 16;

// Going this far past the best point of a pair saves about a sixth of the steps (over-relaxation).
constexpr double kOvershoot = 1.3;

// The highest value seen, and where.
template <class T>
struct Best {
  Vec<T> values = splat(-kInfinity<T>);
  Bits<T> places{}, next = lane_numbers<T>();

  WM_INLINE void offer(Vec<T> candidates) {
    places = candidates > values ? next : places;
    values = greater(candidates, values);
    next += kLanes<T>;
  }
  WM_INLINE T value() const { return lane_max(values); }
  WM_INLINE Index place() const { return lane_max(values == value() ? places : Bits<T>{}); }
};

template <class V>
WM_INLINE V rough_quotient(V a, V b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(a[0]) == 4) {
    return a * _mm512_maskz_rcp14_ps(-1, b);
  } else {
    return a * _mm512_maskz_rcp14_pd(-1, b);
  }
#else
  return a / b;
#endif
}

template <class T>
class Smo {
 public:
  explicit Smo(const WorkingSet& set)
      : row(set),
        v_(set.variables),
        padded_(round_up(v_.size, L)),
        memory_(4 * padded_),
        gradient_(memory_),
        diagonal_(gradient_ + padded_),
        no_rise_(diagonal_ + padded_),
        no_fall_(no_rise_ + padded_) {
    for (Index i = 0; i < padded_; ++i) {
      gradient_[i] = i < v_.size ? T(v_.gradient[i]) : 0;
      diagonal_[i] = i < v_.size ? row.diagonal(i) : 0;
      no_rise_[i] = no_fall_[i] = -kInfinity<T>;
    }
  }

  Outcome solve(T goal, Index max_steps) {
    const int groups = v_.group ? 2 : 1;
    for (int group = 0, settled = 0; outcome_.steps < max_steps; group = (group + 1) % groups) {
      const Index before = outcome_.steps;
      const bool done =
          take_turn(group, goal, v_.group ? lesser(before + kTurn, max_steps) : max_steps);
      settled = !done ? 0 : outcome_.steps > before ? 1 : settled + 1;
      if ((outcome_.reached = settled == groups)) break;
    }
    for (Index i = 0; i < v_.size; ++i) v_.gradient[i] = gradient_[i];
    return outcome_;
  }

 private:
  static constexpr int L = kLanes<T>;
  // Keeps a gain finite when the kernel is zero.
  static constexpr T kFlat = sizeof(T) == 4 ? 1e-20 : 1e-150;

  // The two masks are 0 where a move is allowed and minus infinity where it is not.
  void mark(Index i, int group) {
    const bool member = !v_.group || v_.group[i] == group;
    no_rise_[i] = member && v_.x[i] < v_.upper[i] ? 0 : -kInfinity<T>;
    no_fall_[i] = member && v_.x[i] > v_.lower[i] ? 0 : -kInfinity<T>;
  }

  // Returns whether the group has reached the goal.
  bool take_turn(int group, T goal, Index last_step) {
    for (Index i = 0; i < v_.size; ++i) mark(i, group);
    Best<T> riser = update(0, 0, 0);
    for (; outcome_.steps < last_step; ++outcome_.steps) {
      if (!(riser.value() > -kInfinity<T>)) return true;
      const Index i = riser.place(), j = partner(i, goal);
      if (j < 0) return true;
      const T step = T(move(i, j));
      mark(i, group);
      mark(j, group);
      riser = update(i, j, step);
    }
    return false;
  }

  // Returns -1 when no variable violates the goal against i. A gain needs few digits, so its last
  // bits hold its place, and one maximum finds both.
  WM_INLINE Index partner(Index i, T goal) const {
    const T *k = row(i), *gradient = gradient_, *diagonal = diagonal_, *no_fall = no_fall_;
    const T own = diagonal_[i], floor = kEpsilon<T> * magnitude(own) + kFlat, low = gradient_[i];
    const auto last_bits = decltype(+Bits<T>{}[0])(~0ull >> __builtin_clzll(padded_));
    Bits<T> best{}, places = lane_numbers<T>();
    Vec<T> violation{};
    for (Index j = 0, end = padded_; j < end; j += L, places += L) {
      const Vec<T> slope = greater(load(gradient + j) + load(no_fall + j) - low, Vec<T>{});
      const Vec<T> curvature = load(diagonal + j) + own - 2 * load(k + j);
      violation = greater(slope, violation);
      const Vec<T> gain = rough_quotient(slope * slope, greater(curvature, splat(floor)));
      best = greater(((Bits<T>)gain & ~last_bits) | places, best);
    }
    const auto found = lane_max(best);
    return lane_max(violation) > goal && found > last_bits ? found & last_bits : -1;
  }

  WM_INLINE double move(Index i, Index j) {
    const double size = magnitude(double(diagonal_[i])) + magnitude(double(diagonal_[j]));
    const double curvature = double(diagonal_[i]) + diagonal_[j] - 2.0 * row(i)[j];
    outcome_.negative_curvature |= curvature < -kNegativeCurvature * size;
    const double rise = v_.upper[i] - v_.x[i], fall = v_.x[j] - v_.lower[j];
    const double slope = double(gradient_[j]) - gradient_[i];
    const double best = slope / greater(curvature, kEpsilon<T> * size + 1e-300);
    const double step = lesser(kOvershoot * best, lesser(rise, fall));
    // What rounding leaves between a variable and its bound would pass for a free variable.
    const double reach = step * (1 + 8 * kEpsilon<double>);
    v_.x[i] = reach >= rise ? v_.upper[i] : v_.x[i] + step;
    v_.x[j] = reach >= fall ? v_.lower[j] : v_.x[j] - step;
    return step;
  }

  // Applies a step to the gradient, and finds the next variable to raise on the way.
  WM_INLINE Best<T> update(Index i, Index j, T step) {
    row(j);  // Fetched later, it could evict the other.
    const T *raised = row(i), *lowered = row(j), *no_rise = no_rise_;
    T* gradient = gradient_;
    Best<T> best;
    for (Index t = 0, end = padded_; t < end; t += L) {
      const Vec<T> moved = load(gradient + t) + step * (load(raised + t) - load(lowered + t));
      store(gradient + t, moved);
      best.offer(load(no_rise + t) - moved);
    }
    return best;
  }

  const WorkingRows<T> row;
  const Variables v_;
  const Index padded_;
  Buffer<T> memory_;
  T *const gradient_, *const diagonal_, *const no_rise_, *const no_fall_;
  Outcome outcome_;
};

}  // namespace

Outcome smo(const WorkingSet& set, double goal, Index max_steps) {
  [[maybe_unused]] const FlushToZero guard;
  if (set.single) return Smo<float>(set).solve(float(goal), max_steps);
  return Smo<double>(set).solve(goal, max_steps);
}

}  // namespace wm::WM_ISA

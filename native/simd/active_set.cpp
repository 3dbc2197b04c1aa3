// A primal active-set method, whose cost does not depend on the conditioning of K.
//
// It keeps a basis of variables and takes Newton steps on them. A variable that meets a bound
// leaves; after a full step the worst violator enters. The factorised matrix is
// H = K + rho [same group], which equals K on every move that keeps the groups' sums. An entrant
// that makes H singular gets a tiny pivot, so the next step follows the direction of zero
// curvature to a bound in one move.
#include "cholesky.hpp"
#include "selection.hpp"
#include "working_rows.hpp"

namespace wm::WM_ISA {
namespace {

// Pivots as a share of the diagonal: the least for the first basis, and the least for an entrant.
constexpr double kSoundPivot = 1e-10, kLeastPivot = 4 * kEpsilon<double>;

// Steps in a row without a gain after which only rounding is left.
constexpr int kPatience = 24;

class ActiveSet {
 public:
  explicit ActiveSet(const WorkingSet& set)
      : row(set),
        v_(set.variables),
        n_(v_.size),
        factor_(n_),
        basis_(n_),
        basic_(n_),
        direction_(3 * n_),
        change_(round_up(n_, kLanes<double>)) {
    for (Index i = 0; i < n_; ++i) rho_ += magnitude(row.diagonal(i)) / n_;
    if (!(rho_ > 0)) rho_ = 1;
    enter_the_free();
  }

  Outcome solve(double goal, Index max_steps) {
    double gained = 0;
    for (int idle = 0; outcome_.steps < max_steps && idle < kPatience; ++outcome_.steps) {
      double gain = 0;
      if (newton_step(gain)) {
        if ((outcome_.reached = violation() <= goal)) break;
        const Index entrant = worst_outsider(goal / 4);
        if (entrant >= 0) enter(entrant);
      }
      gained += gain;
      idle = gain > kEpsilon<double> * kEpsilon<double> * gained ? 0 : idle + 1;
    }
    return outcome_;
  }

 private:
  int group(Index i) const { return v_.group ? v_.group[i] : 0; }

  double scale(Index i) const { return magnitude(row.diagonal(i)) + rho_; }

  void enter_the_free() {
    const Buffer<Index> free(n_);
    Index count = 0;
    for (Index i = 0; i < n_; ++i) {
      basic_[i] = false;
      if (v_.lower[i] < v_.x[i] && v_.x[i] < v_.upper[i]) free[count++] = i;
    }
    const auto fill = [&](Index a, Index first, double* to) {
      write_row(free[a], free, first, count, to);
    };
    const auto sound = [&](Index a, double pivot) { return pivot > kSoundPivot * scale(free[a]); };
    size_ = factor_.factor(count, fill, sound, basis_);
    for (Index b = 0; b < size_; ++b) {
      basis_[b] = free[basis_[b]];
      basic_[basis_[b]] = true;
      ++members_[group(basis_[b])];
    }
  }

  // to[b] = H[i, others[b]], from `first` to `end`.
  void write_row(Index i, const Index* others, Index first, Index end, double* to) const {
    const double* values = row(i);
    for (Index b = first; b < end; ++b) {
      to[b] = values[others[b]] + (group(others[b]) == group(i) ? rho_ : 0);
    }
  }

  void enter(Index i) {
    double* column = direction_;
    write_row(i, basis_, 0, size_, column);
    factor_.forward<1>(column, n_);
    const double pivot = row.diagonal(i) + rho_ - dot(column, column, size_);
    factor_.append(column, greater(pivot, kLeastPivot * scale(i)));
    basis_[size_++] = i;
    basic_[i] = true;
    ++members_[group(i)];
  }

  void leave(Index b) {
    basic_[basis_[b]] = false;
    --members_[group(basis_[b])];
    factor_.remove(b);
    std::memmove(basis_ + b, basis_ + b + 1, sizeof(Index) * (--size_ - b));
  }

  // The mean gradient of each group's basic variables: minus its multiplier, after a full step.
  void find_levels() {
    level_[0] = level_[1] = 0;
    for (Index b = 0; b < size_; ++b) level_[group(basis_[b])] += v_.gradient[basis_[b]];
    for (int g = 0; g < 2; ++g) level_[g] /= greater<Index>(members_[g], 1);
  }

  double residual(Index i) const { return v_.gradient[i] - level_[group(i)]; }

  void project_out(double* vector, const double* axis) const {
    const double squared = dot(axis, axis, size_);
    if (squared > 0) add_scaled(vector, -dot(vector, axis, size_) / squared, axis, size_);
  }

  void find_direction() {
    find_levels();
    double *d = direction_, *first = d + n_, *second = first + n_;
    for (Index b = 0; b < size_; ++b) {
      d[b] = -residual(basis_[b]);
      first[b] = group(basis_[b]) == 0;
      second[b] = group(basis_[b]) == 1;
    }
    v_.group ? factor_.forward<3>(d, n_) : factor_.forward<2>(d, n_);
    project_out(second, first);
    project_out(d, first);
    project_out(d, second);
    factor_.backward(d);
    double drift[2] = {};
    for (Index b = 0; b < size_; ++b) drift[group(basis_[b])] += d[b];
    for (Index b = 0; b < size_; ++b) d[b] -= drift[group(basis_[b])] / members_[group(basis_[b])];
  }

  // change = K[:, basis] direction
  void find_change() {
    constexpr int L = kLanes<double>, kRows = 8;
    double* change = change_;
    const Index end = round_up(n_, L);
    std::memset(change, 0, sizeof(double) * end);
    for (Index first = 0; first < size_; first += kRows) {
      const double* rows[kRows];
      double weights[kRows];
      for (int r = 0; r < kRows; ++r) {
        rows[r] = row(basis_[lesser(first + r, size_ - 1)]);
        weights[r] = first + r < size_ ? direction_[first + r] : 0;
      }
      for (Index j = 0; j < end; j += L) {
        Vec<double> sum = load(change + j);
        WM_UNROLL for (int r = 0; r < kRows; ++r) sum += weights[r] * load(rows[r] + j);
        store(change + j, sum);
      }
    }
  }

  // Returns whether the step was full, rather than cut short by a bound.
  bool newton_step(double& gain) {
    find_direction();
    const double* d = direction_;
    find_change();
    double slope = 0, curvature = 0, size = 0, room = kInfinity<double>;
    Index blocker = -1;
    for (Index b = 0; b < size_; ++b) {
      const Index i = basis_[b];
      slope += d[b] * residual(i);
      curvature += d[b] * change_[i];
      size += d[b] * d[b] * magnitude(row.diagonal(i));
      const double own = d[b] == 0 ? room : (bound(i, d[b]) - v_.x[i]) / d[b];
      if (own < room) room = own, blocker = b;
    }
    outcome_.negative_curvature |= curvature < -kNegativeCurvature * size;
    if (!(slope < 0)) return true;
    const double best = curvature > 0 ? -slope / curvature : kInfinity<double>;
    const double step = lesser(best, room);
    if (!(step < kInfinity<double>)) return true;
    for (Index b = 0; b < size_; ++b) advance(basis_[b], step * d[b]);
    add_scaled(v_.gradient, step, change_.get(), n_);
    gain = -step * (slope + step * curvature / 2);
    if (best < room) return true;
    v_.x[basis_[blocker]] = bound(basis_[blocker], d[blocker]);
    leave(blocker);
    return false;
  }

  double bound(Index i, double heading) const { return heading > 0 ? v_.upper[i] : v_.lower[i]; }

  // Variables that reach their bounds together must all land on them, whatever the rounding.
  void advance(Index i, double move) {
    const double end = bound(i, move);
    const bool arrives = magnitude(move) * (1 + 64 * kEpsilon<double>) >= magnitude(end - v_.x[i]);
    if (move != 0) v_.x[i] = arrives ? end : v_.x[i] + move;
  }

  double violation() {
    find_levels();
    double worst = 0;
    for (int g = 0; g < (v_.group ? 2 : 1); ++g) {
      double extremes[2];
      find_extremes(v_, g, extremes);
      if (members_[g] == 0) level_[g] = (extremes[0] + extremes[1]) / 2;
      worst = greater(worst, extremes[1] - extremes[0]);
    }
    return worst;
  }

  Index worst_outsider(double least) const {
    Index worst = -1;
    for (Index i = 0; i < n_; ++i) {
      const double r = residual(i);
      const bool can_move =
          ((r < 0) & (v_.x[i] < v_.upper[i])) | ((r > 0) & (v_.x[i] > v_.lower[i]));
      const bool worse = magnitude(r) > least;
      if (!basic_[i] & can_move & worse) worst = i, least = magnitude(r);
    }
    return worst;
  }

  const WorkingRows<double> row;
  const Variables v_;
  const Index n_;
  Cholesky factor_;
  Buffer<Index> basis_;
  Buffer<bool> basic_;
  Buffer<double> direction_, change_;
  Index size_ = 0, members_[2] = {};
  double rho_ = 0, level_[2] = {};
  Outcome outcome_;
};

}  // namespace

Outcome active_set(const WorkingSet& set, double goal, Index max_steps) {
  return ActiveSet(set).solve(goal, max_steps);
}

}  // namespace wm::WM_ISA

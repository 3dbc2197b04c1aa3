// A round chooses a working set, solves it by SMO or the active-set method, and brings the whole
// gradient up to date. SMO may run in float32, and its rounding lasts only where the caller allows.
#include "small.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <limits>
#include <memory>
#include <new>

#include "selection.hpp"

namespace wm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Up to this many variables, the working set is all of them.
constexpr Index kWhole = 64;

// Up to this many, SMO need only lower the violation by this factor before the last digits are
// found by the active-set method.
constexpr Index kTiny = 48;
constexpr double kTinyGain = 0.1;

// A variable at a bound stays while its KKT slack is within this many violations: under SMO, and
// under the active-set method, which moves the gradient more.
constexpr double kKeep = 0.5, kActiveSetKeep = 1;

// Shrinking pays once at most this share of the variables is left.
constexpr double kShrunkShare = 0.6;

// While more than this share is left, a first round tries so many iterations per variable on all.
// Most problems end there, and folds then share the rows that it copies.
constexpr double kTrialShare = 0.3, kTrialSteps = 3;

// Where each column costs much, a working set has the free variables and this many violators.
constexpr Index kViolators = 224;

// With more free variables, the large solver's neighbourhoods and conjugate steps are faster.
constexpr Index kMostFree = 1200;
static_assert(kMostFree + kViolators <= kMostComputed);

// A round lowers the violation by this factor: as a rule, on a set that holds all that are near to
// violating, and by the active-set method.
constexpr double kGain = 0.1, kShrunkGain = 0.002, kActiveSetGain = 0.01;

// A working set aims this far inside the goal, since the other variables are not in its measure.
constexpr double kShrunkGoal = 0.7;

// SMO iterations per variable of a working set after which the active-set method is tried.
constexpr double kFirstSteps = 20;

// On f free variables, that method costs about f^3 / (this x the working set) SMO iterations.
constexpr double kActiveSetSpeed = 20;

// float32 is used only while gradients, bounds and kernel values stay this far inside its range.
constexpr double kSingleRange = 1e10;

// The bound on the gradient's float32 rounding may reach this share of the violation aimed at.
constexpr double kDriftShare = 0.25;

// Rounds in a row without a new lowest violation or objective, after which rounding is blamed.
constexpr int kPatience = 6;

// Multiply-adds, or rounds, after which a problem pauses: a fraction of a second.
constexpr double kTurnWork = 1e9;
constexpr int kTurnRounds = 1000;

// What a round aimed at, whether it got there, and whether SMO is too slow to go on with.
struct Round {
  double aim;
  bool reached, slow;
};

// One thread's memory, which it keeps from problem to problem.
class SmallSolver {
 public:
  SmallSolver(const Problems& problems, const Many& many, double* scratch)
      : problems_(problems), many_(many), matrix_(many.values, scratch, many.scratch_size) {}

  void solve(Index number) {
    open(number);
    const Variables& v = problem_.variables;
    double* anchor = many_.anchor + problems_.first(number);
    fresh_ = false;
    single_ = many_.single && v.size > kWhole && fits_single();
    update_gradient(anchor, many_.stale[number], many_.recompute ? 0 : many_.goals[number]);
    const bool exact = v.size <= many_.exact_rows * problem_.copies;
    double goal = many_.goals[number];
    if (exact && v.size <= kTiny && many_.single && steps_ == 0) {
      goal = std::max(goal, kTinyGain * violation_of(extremes_of(v, problem_.constraints == 0)));
    }
    const End end = descend(goal, anchor);
    if (end == End::done && exact && steps_ < many_.max_steps) {
      choose_all();
      solve_working_set(false, problem_.measure().noise, 10 * v.size + 100);
    }
    settle(v);
    const bool current = fresh_ && std::equal(v.x, v.x + v.size, anchor);
    if (!current) update_gradient(anchor, many_.recompute, 0);
    many_.table[number] = problem_.measure();
    many_.stale[number] = false;
    many_.steps[number] = steps_;
    many_.negative_curvature[number] |= negative_curvature_;
    many_.ends[number] = end;
  }

 private:
  void open(Index number) {
    problem_.open(problems_, number, many_.x, many_.gradient);
    matrix_.open(problem_);
    steps_ = many_.steps[number], work_ = drift_ = 0, negative_curvature_ = false;
  }

  // Adds K (x - anchor) to the gradient, or computes it `afresh`, and moves the anchor to x.
  // Returns by how much the objective fell. Float32 values serve if they resolve `aim`:
  // those that SMO has summed already, if it has `searched` all the variables.
  double update_gradient(double* anchor, bool afresh, double aim, bool searched = false) {
    const Variables& v = problem_.variables;
    double earlier = 0;
    if ((fresh_ = afresh)) {
      for (Index i = 0; i < v.size; ++i) {
        earlier += anchor[i] * (v.gradient[i] + problem_.linear[i]) / 2;
        anchor[i] = 0, v.gradient[i] = problem_.linear[i];
      }
    }
    const Index n_rows = v.size / problem_.copies, twice = problem_.copies - 1;
    moved_.resize(n_rows + 1), moves_.resize(n_rows + 1);
    Index count = 0;
    for (Index r = 0, i = 0; r < n_rows; ++r, i += 1 + twice) {
      moved_[count] = r;
      moves_[count] = v.x[i] - anchor[i] + (twice ? v.x[i + 1] - anchor[i + 1] : 0);
      count += moves_[count] != 0;
    }
    if (afresh) drift_ = 0;
    const bool single = !afresh && (searched || matrix_.computed()) && may_drift(count, aim);
    change_.resize(n_rows);
    if (single && searched) {
      const double* found = values_.data() + values_.size() / 4;
      for (Index r = 0; r < n_rows; ++r) change_[r] = found[r << twice] - before_[r << twice];
    } else {
      matrix_.multiply(moved_.data(), moves_.data(), count, single, change_.data());
    }
    work_ += double(count) * n_rows;
    return earlier + WM_CHOSEN(apply_change)(v, change_.data(), twice, anchor);
  }

  // Tells whether the first `count` moves may be summed in float32, and if so counts their error.
  bool may_drift(Index count, double aim) {
    double length = 0;
    for (Index k = 0; k < count; ++k) length += std::abs(moves_[k]);
    const double error = std::numeric_limits<float>::epsilon() * matrix_.largest() * length;
    if (!single_ || !many_.single_sums || !(drift_ + error < kDriftShare * aim)) return false;
    drift_ += error;
    return true;
  }

  // It is done at the goal, or for want of progress.
  End descend(double goal, double* anchor) {
    const Variables& v = problem_.variables;
    double lowest = kInfinity, lost = 0;
    bool first = true, slow = false;
    for (int rounds = 0, idle = 0; idle < kPatience; first = false, ++rounds) {
      const Extremes ends = extremes_of(v, problem_.constraints == 0);
      const double violation = violation_of(ends);
      if (!(violation > goal)) {
        if (!many_.recompute || drift_ == 0) break;
        update_gradient(anchor, true, 0);
        continue;
      }
      if (steps_ >= many_.max_steps || work_ > kTurnWork || rounds > kTurnRounds)
        return End::paused;
      shrink(ends, (slow ? kActiveSetKeep : kKeep) * violation);
      const bool long_rows = matrix_.computed() && v.size > kMostComputed;
      if (long_rows && Index(free_.size()) > kMostFree) return End::large;
      // A fit that is kept has no folds to share computed rows with.
      const bool shares = !matrix_.computed() || !(long_rows || many_.recompute);
      const bool trial = first && single_ && shares && chosen_.size() > kTrialShare * v.size;
      const Round round = slow    ? active_set_round(ends, goal)
                          : trial ? trial_round(goal)
                                  : smo_round(ends, goal);
      const double resolved = many_.recompute ? std::max(round.aim, kShrunkGain * violation) : goal;
      const bool afresh = many_.recompute && round.reached && round.aim <= goal && !slow;
      slow = slow || round.slow;
      const bool searched = single_ && Index(chosen_.size()) == v.size;
      const double gain = update_gradient(anchor, afresh, slow ? 0 : resolved, searched);
      // A gain found afresh is the difference of two long sums, whose rounding may lean one way.
      const double noise = (afresh ? v.size : 1) * objective_noise();
      const bool progress = violation < 0.9 * lowest || gain > noise + lost;
      // Rounding can make rounds undo each other, and winning back a loss is no progress.
      lost = progress ? 0 : gain < 0 ? lost + noise - gain : lost;
      single_ = single_ && gain > 0 && progress;
      idle = progress ? 0 : idle + 1;
      slow = slow || idle > 2;
      lowest = std::min(lowest, violation);
    }
    return End::done;
  }

  Round trial_round(double goal) {
    choose_all();
    return {goal, solve_working_set(true, goal, kTrialSteps * chosen_.size(), true), false};
  }

  Round smo_round(const Extremes& ends, double goal) {
    const bool cut = matrix_.computed() && cut_to_violators(ends, 0);
    const double size = chosen_.size(), all = problem_.variables.size;
    const double gain = size < all && !cut ? kShrunkGain : all > kWhole ? kGain : 0;
    const double aim = std::max(size < all ? kShrunkGoal * goal : goal, gain * violation_of(ends));
    const auto active_set_cost = [&] {
      return std::pow(free_.size(), 3) / (kActiveSetSpeed * size);
    };
    const double steps = kFirstSteps * size + active_set_cost();
    if (solve_working_set(true, aim, std::min(steps, kTurnWork / size), single_))
      return {aim, true, false};
    const bool had_free = !free_.empty();
    find_free();
    return {aim, false, had_free && 2 * steps > active_set_cost()};
  }

  Round active_set_round(const Extremes& ends, double goal) {
    const double violation = violation_of(ends);
    cut_to_violators(ends, kActiveSetKeep * violation);
    const double size = chosen_.size(), aim = std::max(goal / 2, kActiveSetGain * violation);
    const double steps = std::min(4 * size + 100, kTurnWork / (size * (3 * free_.size() + 100)));
    return {aim, solve_working_set(false, aim, steps), true};
  }

  // Both the gradient and x are rounded, and a move of x is worth about the violation.
  double objective_noise() const {
    const Figures figures = problem_.measure();
    const double epsilon = std::numeric_limits<double>::epsilon();
    return (figures.noise + epsilon * figures.violation) * figures.mass;
  }

  void find_free() {
    const Variables& v = problem_.variables;
    Index count = 0;
    free_.resize(chosen_.size() + 1);
    for (const Index i : chosen_)
      free_[count] = i, count += (v.lower[i] < v.x[i]) & (v.x[i] < v.upper[i]);
    free_.resize(count);
  }

  bool fits_single() const {
    const Variables& v = problem_.variables;
    double range = 0, gradient = 0, value = matrix_.largest();
    for (Index i = 0; i < v.size; ++i) {
      range = std::max(range, v.upper[i] - v.lower[i]);
      gradient = std::max(gradient, std::abs(v.gradient[i]));
    }
    return std::max({range, gradient, value}) < kSingleRange &&
           std::min({range, gradient, value}) > 1 / kSingleRange;
  }

  void choose_all() {
    chosen_.resize(problem_.variables.size);
    for (std::size_t i = 0; i < chosen_.size(); ++i) chosen_[i] = i;
  }

  // Chooses the variables that are free or within `reach` of violating, or else all.
  void shrink(const Extremes& ends, double reach) {
    const Variables& v = problem_.variables;
    const bool constrained = problem_.constraints > 0;
    const double first = constrained ? middle_of(ends[0]) : 0, second = middle_of(ends[1]);
    const double middles[] = {first, first, second, second};
    change_.resize(v.size), chosen_.resize(v.size + 1);
    WM_CHOSEN(find_kkt_slack)(v, middles, change_.data());
    Index count = 0;
    for (Index i = 0; i < v.size; ++i) chosen_[count] = i, count += change_[i] <= reach;
    chosen_.resize(count);
    find_free();
    if (v.size <= kWhole || count > kShrunkShare * v.size) choose_all();
  }

  // Keeps the free variables and the worst of the others. Returns whether any were left out.
  bool cut_to_violators(Extremes ends, double reach) {
    const Index free = free_.size();
    if (Index(chosen_.size()) <= free + kViolators) return false;
    for (auto& [low, high] : ends) low -= reach, high += reach;
    chosen_ = select_working_set(problem_.variables, ends, free_.data(), free, free + kViolators);
    return true;
  }

  // Runs SMO or the active-set method on the chosen variables, and returns whether it met `goal`.
  // Without a constraint they gain an unbounded slack variable with a zero kernel row, which takes
  // up every change of their sum.
  bool solve_working_set(bool smo, double goal, double max_steps, bool single = false) {
    const Variables& v = problem_.variables;
    const Index count = chosen_.size(), size = count + (problem_.constraints == 0);
    values_.assign(4 * size, 0.0), group_.resize(size);
    double *x = values_.data(), *gradient = x + size, *lower = gradient + size;
    double* upper = lower + size;
    lower[size - 1] = -kInfinity, upper[size - 1] = kInfinity;
    // Only differences of gradients matter, and small numbers round less.
    const Extremes ends = extremes_of(v, false);
    const double levels[] = {size > count ? 0 : middle_of(ends[0]), middle_of(ends[1])};
    for (Index c = 0; c < count; ++c) {
      const Index i = chosen_[c];
      group_[c] = v.group ? v.group[i] : 0;
      x[c] = v.x[i], lower[c] = v.lower[i], upper[c] = v.upper[i];
      gradient[c] = v.gradient[i] - levels[group_[c]];
    }
    before_.assign(gradient, gradient + count);
    WorkingSet set = matrix_.among(chosen_, single);
    set.variables = {size, x, gradient, lower, upper, v.group ? group_.data() : nullptr};
    const Index allowed = std::min<Index>(Index(max_steps) + 1, many_.max_steps - steps_);
    const Outcome outcome = (smo ? WM_CHOSEN(smo) : WM_CHOSEN(active_set))(set, goal, allowed);
    for (Index c = 0; c < count; ++c) v.x[chosen_[c]] = x[c];
    steps_ += outcome.steps, negative_curvature_ |= outcome.negative_curvature && !single;
    work_ += double(outcome.steps + 1) * size * (smo ? 2 : 10 + free_.size());
    return outcome.reached;
  }

  const Problems& problems_;
  const Many& many_;
  Problem problem_;
  ProblemMatrix matrix_;
  std::vector<Index> moved_, chosen_, free_;
  std::vector<double> before_, moves_, change_, values_;
  std::vector<std::uint8_t> group_;
  Index steps_ = 0;
  double work_ = 0;
  double drift_ = 0;  // a bound on the float32 rounding in the gradient
  bool negative_curvature_ = false, fresh_ = false, single_ = false;
};

}  // namespace

void solve_many(const Problems& problems, const Many& many, int threads) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  // Tiny problems are claimed several at a time, or threads would fight over cache lines.
  const Index claim =
      std::clamp<Index>(512 / problems.size(many.which[0]), 1, 1 + many.count / (4 * threads));
  const Index claims = (many.count + claim - 1) / claim;
  std::vector<std::unique_ptr<SmallSolver>> solvers(std::min<Index>(threads, claims));
  std::atomic<bool> out_of_memory{false};
  for (Index k = 0; k < many.count; ++k) many.ends[many.which[k]] = End::waiting;
  parallel_for(claims, threads, [&](Index chunk, int seat) {
    const std::chrono::duration<double> spent = Clock::now() - start;
    if (chunk > 0 && spent.count() > many.seconds) return;
    try {
      if (!solvers[seat])
        solvers[seat] =
            std::make_unique<SmallSolver>(problems, many, many.scratch + seat * many.scratch_size);
      for (Index k = chunk * claim; k < std::min(many.count, (chunk + 1) * claim); ++k) {
        solvers[seat]->solve(many.which[k]);
      }
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  });
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace wm

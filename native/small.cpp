// A round copies a working set's matrix as its rows are asked for, solves it, and brings the whole
// gradient up to date in float64. So SMO may run in float32, and no rounding of its own lasts.
#include "small.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <limits>
#include <memory>
#include <new>

#include "selection.hpp"
#include "stored.hpp"

double TUNE(int);
#include <cstdio>
struct St {
  double a[10] = {};
  ~St() {
    if (getenv("ST"))
      fprintf(stderr,
              "n %.0f rounds %.1f as %.2f | per problem k: fetch %.0f gather %.0f comb %.0f smo "
              "%.0f steps %.0f as-work %.0f\n",
              a[0], a[1] / a[0], a[7] / a[0], a[2] / a[0] / 1e3, a[3] / a[0] / 1e3,
              a[4] / a[0] / 1e3, a[5] / a[0] / 1e3, a[6] / a[0], a[8] / a[0] / 1e3);
  }
} ST;

namespace wm {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Up to this many variables, the working set is all of them.
#define kWhole TUNE(0)

// A variable at a bound stays while its KKT slack is within this many violations.
#define kKeep TUNE(1)

// Shrinking pays once at most this share of the variables is left.
#define kShrunkShare TUNE(2)

// A round lowers the violation by this factor: on all variables, and on fewer.
#define kWholeGain TUNE(3)
#define kShrunkGain TUNE(4)

// SMO iterations per variable of a working set after which the active-set method is tried.
#define kFirstSteps TUNE(5)

// Factoring f free variables costs about f^3 / (this x the working set) SMO iterations.
#define kFactoringSpeed TUNE(6)

// float32 is used only while gradients, bounds and kernel values stay this far inside its range.
constexpr double kSingleRange = 1e10;

// The bound on the gradient's float32 rounding may reach this share of the violation aimed at.
constexpr double kDriftShare = 0.25;

// Rounds in a row without a new lowest violation or objective, after which rounding is blamed.
constexpr int kPatience = 6;

// Multiply-adds after which a problem pauses: a fraction of a second.
constexpr double kTurnWork = 1e9;

// One thread's memory, which it keeps from problem to problem.
class SmallSolver {
 public:
  SmallSolver(const Problems& problems, const Many& many, double* scratch)
      : problems_(problems), many_(many), matrix_(many.values, scratch, many.scratch_size) {}

  void solve(Index number) {
    open(number);
    ST.a[0]++;
    const Variables& v = problem_.variables;
    double* anchor = many_.anchor + problems_.first(number);
    fresh_ = false;
    single_ = many_.single && v.size > kWhole && fits_single();
    update_gradient(anchor, many_.stale[number], many_.recompute ? 0 : many_.goals[number]);
    const bool exact = v.size <= many_.exact_rows * problem_.copies;
    bool done = descend(many_.goals[number], anchor);
    if (done && exact && steps_ < many_.max_steps) {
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
    many_.ends[number] = done ? End::done : End::paused;
  }

 private:
  void open(Index number) {
    problem_.open(problems_, number, many_.x, many_.gradient);
    matrix_.open(problem_);
    steps_ = many_.steps[number], work_ = drift_ = 0, negative_curvature_ = false;
  }

  // Adds K (x - anchor) to the gradient, or computes it `afresh`, and moves the anchor to x.
  // Returns by how much the objective fell. Float32 values serve if they cannot blur `aim`.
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
    ST.a[4] += double(count) * n_rows;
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

  // Returns whether it ended by its own rule: at the goal, or for want of progress.
  bool descend(double goal, double* anchor) {
    const Variables& v = problem_.variables;
    const double eager = TUNE(11) * v.size;
    double lowest = kInfinity;
    for (int idle = 0, round = 0, slow = false; idle < kPatience; ++round) {
      const Extremes ends = extremes_of(v, problem_.constraints == 0);
      const double violation = violation_of(ends);
      if (!(violation > goal) && many_.recompute && drift_ > 0) {
        update_gradient(anchor, true, 0);
        continue;
      }
      if (!(violation > goal)) return true;
      if (steps_ >= many_.max_steps || work_ > kTurnWork) return false;
      double free = choose(ends, violation, slow ? TUNE(7) : kKeep), aim = goal;
      const double most = matrix_.computed() ? TUNE(15) : TUNE(17);
      const bool trial = round == 0 && single_ && (!matrix_.computed() || (!many_.recompute && v.size < TUNE(19))) && chosen_.size() > TUNE(12) * v.size;
      const bool capped = !trial && !slow && chosen_.size() > free + most;
      if (capped) {
        moved_.clear();
        for (const Index i : chosen_) if (v.lower[i] < v.x[i] && v.x[i] < v.upper[i]) moved_.push_back(i);
        Extremes wide = ends;
        for (auto& end : wide) end[0] -= TUNE(18) * violation, end[1] += TUNE(18) * violation;
        chosen_ = select_working_set(v, wide, moved_.data(), free, free + most);
      }
      if (trial) choose_all();
      const double size = chosen_.size();
      bool reached = false;
      if (slow) {
        solve_working_set(false, std::max(goal / 2, TUNE(9) * violation),
                          std::min(4 * size + 100, kTurnWork / (size * (3 * free + 100))));
      } else if (trial) {
        reached = solve_working_set(true, aim, eager, true);
      } else {
        const double share = capped ? TUNE(16) : size < v.size ? kShrunkGain : v.size > kWhole ? kWholeGain : 0;
        aim = std::max(size < v.size ? goal * TUNE(8) : goal, share * violation);
        const double steps = kFirstSteps * size + free * free * free / (kFactoringSpeed * size);
        reached = solve_working_set(true, aim, std::min(steps, kTurnWork / size), single_);
        slow = !reached && free > 0 &&
               steps > TUNE(10) * std::pow(count_free(), 3) / (kFactoringSpeed * size);
      }
      const bool afresh = many_.recompute && reached && aim <= goal;
      const double blur = slow ? 0 : many_.recompute ? std::max(aim, TUNE(13) * violation) : goal;
      const double gain = update_gradient(anchor, afresh, blur, single_ && size == v.size && !slow);
      const bool progress = violation < 0.9 * lowest || gain > objective_noise();
      single_ = single_ && gain > 0 && progress;
      idle = progress ? 0 : idle + 1;
      slow = slow || idle > 2;
      lowest = std::min(lowest, violation);
    }
    return true;
  }

  double objective_noise() const {
    const Figures figures = problem_.measure();
    return figures.noise * figures.mass;
  }

  double count_free() const {
    const Variables& v = problem_.variables;
    Index free = 0;
    for (const Index i : chosen_) free += (v.lower[i] < v.x[i]) & (v.x[i] < v.upper[i]);
    return free;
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

  // Shrinks to the variables that are free or near to violating. Returns how many are free.
  double choose(const Extremes& ends, double violation, double keep) {
    const Variables& v = problem_.variables;
    const bool constrained = problem_.constraints > 0;
    const double first = constrained ? middle_of(ends[0]) : 0, second = middle_of(ends[1]);
    const double middles[] = {first, first, second, second};
    change_.resize(v.size), chosen_.resize(v.size + 1);
    WM_CHOSEN(find_kkt_slack)(v, middles, change_.data());
    Index count = 0;
    for (Index i = 0; i < v.size; ++i) chosen_[count] = i, count += change_[i] <= keep * violation;
    chosen_.resize(count);
    if (v.size <= kWhole || count > kShrunkShare * v.size) choose_all();
    return count_free();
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
    Source& source = *set.source;
    const Index allowed = std::min<Index>(Index(max_steps) + 1, many_.max_steps - steps_);
    const Outcome outcome = (smo ? WM_CHOSEN(smo) : WM_CHOSEN(active_set))(set, goal, allowed);
    for (Index c = 0; c < count; ++c) v.x[chosen_[c]] = x[c];
    ST.a[smo ? 1 : 7]++;
    ST.a[smo ? 5 : 8] += double(outcome.steps) * size * (smo ? 1 : source.fetched);
    ST.a[6] += outcome.steps;
    steps_ += outcome.steps, negative_curvature_ |= outcome.negative_curvature && !single;
    work_ += double(outcome.steps + 1) * size * (smo ? 2 : 10 + count_free());
    return outcome.reached;
  }

  const Problems& problems_;
  const Many& many_;
  Problem problem_;
  ProblemMatrix matrix_;
  std::vector<Index> moved_, chosen_;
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

#include <cstdlib>
#include <string>
double TT[24] = {64, 0.5, 0.6, 0.1, 0.002, 3, 20, 1, 0.7, 0.01, 0.5, 1, 0.1, 0.001, 1e6, 192, 0.1, 1e9, 0, 2048};
double TUNE(int i) { return TT[i]; }
extern "C" __attribute__((visibility("default"))) double* tunes() { return TT; }

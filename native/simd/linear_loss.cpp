// Loops over the losses of rows, and passes of coordinate descent.
#include "linear.hpp"
#include "row.hpp"

namespace wm::WM_ISA {
namespace {

using V = Vec<double>;
constexpr int L = kLanes<double>;
constexpr double kHuge = kInfinity<double>;

// Calls body(i, count, get) for each vector of rows. get(array) pads the last one with zeros.
template <class Body>
WM_INLINE void each_vector(Index first, Index last, const Body& body) {
  Index i = first;
  for (; i + L <= last; i += L) body(i, L, [=](const double* from) { return load(from + i); });
  if (i == last) return;
  body(i, last - i, [=](const double* from) {
    V vector{};
    std::memcpy(&vector, from + i, (last - i) * sizeof(double));
    return vector;
  });
}

template <class T>
WM_INLINE T shrunk(T value, T amount) {
  return value - lesser(greater(value, -amount), amount);
}

struct Bounds {
  V lower, upper;
  WM_INLINE Bounds(const Loss& loss, V targets) : lower(splat(-loss.cap)), upper(splat(loss.cap)) {
    if (!loss.one_sided) return;
    lower = targets > 0 ? V{} : lower;
    upper = targets > 0 ? upper : V{};
  }
  WM_INLINE V clip(V value) const { return lesser(greater(value, lower), upper); }
};

// A multiplier per unit of cost, and its derivative in the residual.
struct Response {
  V share, slope;
  WM_INLINE Response(const Loss& loss, V targets, V residuals) {
    const Bounds bounds(loss, targets);
    const V free = loss.slope * shrunk(residuals, splat(loss.epsilon));
    share = bounds.clip(free);
    slope = magnitude(residuals) >= loss.epsilon ? splat(loss.slope) : V{};
    slope = free > bounds.lower ? slope : V{};
    slope = free < bounds.upper ? slope : V{};
  }
};

void shuffle(Index* items, Index size, std::uint64_t& state) {
  for (Index i = size - 1; i > 0; --i) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    const Index j = static_cast<Index>((static_cast<unsigned __int128>(state) * (i + 1)) >> 64);
    const Index item = items[i];
    items[i] = items[j], items[j] = item;
  }
}

// Passes over the active rows in random order. visit(i) returns the violation that row i had,
// which is negative for a row that is held at a bound.
template <class Row, class Begin, class Visit>
Index sweep(const Design& design, const Row& row, const Descent& job, const Begin& begin_pass,
            const Visit& visit) {
  std::uint64_t state = job.seed;
  Index size = job.active_size, visits = 0;
  double threshold = kHuge;
  while (size > 0 && visits < job.visits) {
    shuffle(job.active, size, state);
    begin_pass();
    double worst = 0;
    Index kept = 0;
    for (Index a = 0; a < size; ++a) {
      if (a + 2 < size) row(design.rows[job.active[a + 2]]).prefetch();
      const double violation = visit(job.active[a]);
      if (violation >= -threshold) job.active[kept++] = job.active[a];
      worst = greater(worst, violation);
    }
    visits += size;
    size = kept;
    threshold = job.slack * worst;
    if (worst <= job.goal) break;
  }
  return visits;
}

template <class Row>
Index descend_over(const Design& design, const Row& row, const Loss& loss, const Descent& job) {
  double *weights = job.weights, &intercept = weights[design.matrix.width];
  const bool squared = loss.cap == kHuge;
  // A free intercept moves as a penalised one of this size would, and is pulled on each pass.
  const double coupling = job.rho > 0 ? job.rho : design.bias;
  double imbalance = 0;
  for (Index i = 0; job.rho > 0 && i < loss.size; ++i) imbalance += job.multipliers[i];
  const auto visit = [&](Index i) {
    const auto x = row(design.rows[i]);
    const double old = job.multipliers[i], target = loss.targets[i];
    const double ridge = squared ? 0.5 / loss.costs[i] : 0, cap = loss.cap * loss.costs[i];
    const double lower = loss.one_sided && target > 0 ? 0 : -cap;
    const double upper = loss.one_sided && target < 0 ? 0 : cap;
    const double gain = target - x.times(weights) - design.bias * intercept - ridge * old;
    const double rise = old < upper ? gain - (old >= 0 ? loss.epsilon : -loss.epsilon) : -kHuge;
    const double fall = old > lower ? (old > 0 ? loss.epsilon : -loss.epsilon) - gain : -kHuge;
    const double violation = greater(rise, fall);
    if (violation <= 0) return violation;
    const double curvature = greater(job.norms[i] + ridge, 1e-300);
    const double free = shrunk(old + gain / curvature, loss.epsilon / curvature);
    job.multipliers[i] = lesser(greater(free, lower), upper);
    const double step = job.multipliers[i] - old;
    x.add_to(weights, step);
    intercept += coupling * step;
    imbalance += step;
    return violation;
  };
  return sweep(design, row, job, [&] { intercept += job.rho * imbalance; }, visit);
}

// Projects on the simplex by Michelot's method: raise the level until no value drops below it.
void project(double* values, Index size) {
  double level = -kHuge;
  for (Index before = size + 1;;) {
    double total = 0;
    Index count = 0;
    for (Index k = 0; k < size; ++k) {
      if (values[k] > level) total += values[k], ++count;
    }
    if (count == 0 || count >= before) break;
    level = (total - 1) / count, before = count;
  }
  for (Index k = 0; k < size; ++k) values[k] = greater(values[k] - level, 0.0);
}

// Solves for the shares of one row. Returns their violation, or minus the lead of a sole class.
template <class Row>
double move_shares(const Row& x, const Design& design, const Loss& loss, const Descent& job,
                   Index i, Index classes, double* __restrict gains) {
  double *shares = job.multipliers + i * classes,
         *last = job.weights + design.matrix.width * classes;
  for (Index k = 0; k < classes; ++k) gains[k] = (k != loss.targets[i]) + design.bias * last[k];
  for (Index e = 0; e < x.size; ++e) {
    add_scaled(gains, double(x.values[e]), job.weights + x.column(e) * classes, classes);
  }
  Index poorest = 0;
  for (Index k = 0; k < classes; ++k) {
    if (shares[k] > 0 && (shares[poorest] == 0 || gains[k] < gains[poorest])) poorest = k;
  }
  double best = -kHuge;
  for (Index k = 0; k < classes; ++k) best = k == poorest ? best : greater(best, gains[k]);
  const double violation = best - gains[poorest];
  if (!(violation > 0)) return violation;
  const double curvature = greater(job.norms[i] * loss.costs[i], 1e-300);
  for (Index k = 0; k < classes; ++k) gains[k] = shares[k] + (gains[k] - best) / curvature;
  project(gains, classes);
  for (Index k = 0; k < classes; ++k) {
    const double step = loss.costs[i] * (shares[k] - gains[k]);
    shares[k] = gains[k];
    if (step == 0) continue;
    for (Index e = 0; e < x.size; ++e) job.weights[x.column(e) * classes + k] += step * x.values[e];
    last[k] += step * design.bias;
  }
  return violation;
}

}  // namespace

void multipliers_at(const Loss& loss, const double* residuals, double* multipliers, bool* curved,
                    int threads) {
  constexpr Index kChunk = 1 << 15;
  parallel_for(ceil_div(loss.size, kChunk), threads, [&](Index chunk, int) {
    const Loss local = loss;
    const Index first = chunk * kChunk, last = lesser(loss.size, first + kChunk);
    each_vector(first, last, [&](Index i, Index count, auto get) {
      const Response response(local, get(local.targets), get(residuals));
      const V values = response.share * get(local.costs);
      const auto flags = __builtin_convertvector((response.slope > 0) & 1, Vec<char, L>);
      std::memcpy(multipliers + i, &values, count * sizeof(double));
      std::memcpy(curved + i, &flags, count);
    });
  });
}

Slope slope_at(const Loss& loss, const double* residuals, const double* change, double step) {
  V pull{}, curvature{};
  each_vector(0, loss.size, [&](Index, Index, auto get) {
    const V moved = get(change), weighted = moved * get(loss.costs);
    const Response response(loss, get(loss.targets), get(residuals) - step * moved);
    pull += response.share * weighted;
    curvature += response.slope * weighted * moved;
  });
  return {lane_sum(pull), lane_sum(curvature)};
}

Gaps row_gaps(const Loss& loss, const double* scores, const double* multipliers) {
  const bool squared = loss.cap == kHuge;
  const V epsilon = splat(loss.epsilon), none = splat(-kHuge);
  V total{}, gap{}, rise = none, fall = none;
  each_vector(0, loss.size, [&](Index, Index, auto get) {
    const V targets = get(loss.targets), costs = get(loss.costs), beta = get(multipliers);
    const V residuals = targets - get(scores);
    const V excess =
        greater(loss.one_sided ? targets * residuals : magnitude(residuals) - epsilon, V{});
    const V value = costs * (squared ? excess * excess : excess);
    const V ridge = squared ? 0.5 * beta / (costs > 0 ? costs : splat(1.0)) : V{};
    total += value;
    gap += value - beta * (residuals - 0.5 * ridge) + epsilon * magnitude(beta);
    const Bounds bounds(loss, targets);
    const V gain = residuals - ridge;
    const V up = beta < bounds.upper * costs ? gain - (beta >= 0 ? epsilon : -epsilon) : none;
    const V down = beta > bounds.lower * costs ? (beta > 0 ? epsilon : -epsilon) - gain : none;
    rise = greater(rise, up), fall = greater(fall, down);
  });
  return {lane_sum(total), lane_sum(gap), lane_max(rise), lane_max(fall)};
}

Index descend(const Design& design, const Loss& loss, const Descent& descent) {
  Index visits = 0;
  with_rows(design.matrix, [&](auto row) { visits = descend_over(design, row, loss, descent); });
  return visits;
}

Index descend_joint(const Design& design, const Loss& loss, const Descent& job, Index classes) {
  const Buffer<double> gains(classes);
  Index visits = 0;
  with_rows(design.matrix, [&](auto row) {
    const auto visit = [&](Index i) {
      return move_shares(row(design.rows[i]), design, loss, job, i, classes, gains);
    };
    visits = sweep(design, row, job, [] {}, visit);
  });
  return visits;
}

void descend_l1(const Matrix& columns, const double* factors, const double* gradient,
                const double* penalties, double* weights, double* change, int passes) {
  const Buffer<double> curvatures(columns.rows), pulls(columns.width);
  const Buffer<Index> order(columns.rows);
  std::memset(pulls, 0, columns.width * sizeof(double));
  with_rows(columns, [&](auto column) {
    for (Index j = 0; j < columns.rows; ++j) {
      const auto x = column(j);
      double total = 0;
      for (Index k = 0; k < x.size; ++k) total += factors[x.column(k)] * x.values[k] * x.values[k];
      curvatures[j] = total, order[j] = j;
    }
    std::uint64_t state = 0;
    for (int pass = 0; pass < passes; ++pass) {
      shuffle(order, columns.rows, state);
      for (Index a = 0; a < columns.rows; ++a) {
        const Index j = order[a];
        const auto x = column(j);
        const double h = curvatures[j], pull = h * weights[j] - gradient[j] - x.times(pulls);
        const double next = h > 0 ? shrunk(pull, penalties[j]) / h : penalties[j] ? 0 : weights[j];
        const double step = next - weights[j];
        if (step == 0) continue;
        weights[j] = next;
        x.add_to(change, step);
        for (Index k = 0; k < x.size; ++k) {
          pulls[x.column(k)] += step * factors[x.column(k)] * x.values[k];
        }
      }
    }
  });
}

}  // namespace wm::WM_ISA
